"""Rules that learn nothing about cues. Each scores the cues on each trial; ties fall at random."""

import numpy as np

BASELINE = "baseline"
FLOOR = "floor"  # the tau of a perfect prediction, which still has to order the unopened cues


def random(position: np.ndarray) -> np.ndarray:
    return np.zeros_like(position)


def repeat_last(position: np.ndarray) -> np.ndarray:
    """The previous trial's order, even if it was empty."""
    previous = np.vstack([np.full_like(position[:1], np.nan), position[:-1]])
    return -np.nan_to_num(previous, nan=position.shape[1] + 1)


def most_searched(position: np.ndarray) -> np.ndarray:
    opened = np.isfinite(position)
    return np.cumsum(opened, axis=0) - opened


BASELINES = {rule.__name__: rule for rule in (random, repeat_last, most_searched)}
