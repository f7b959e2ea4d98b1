"""Rules that learn nothing about cues. Each scores the cues on each trial; ties fall at random."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

BASELINE = "baseline"
FLOOR = "floor"  # the tau of a perfect prediction, which still has to order the unopened cues


def random(sequence: xr.Dataset) -> np.ndarray:
    return np.zeros(sequence["position"].shape)


def repeat_last(sequence: xr.Dataset) -> np.ndarray:
    """The previous trial's order, even if it was empty."""
    position = sequence["position"].values
    previous = np.vstack([np.full_like(position[:1], np.nan), position[:-1]])
    return -np.nan_to_num(previous, nan=position.shape[1] + 1)


def most_searched(sequence: xr.Dataset) -> np.ndarray:
    opened = np.isfinite(sequence["position"].values)
    return np.cumsum(opened, axis=0) - opened


def true_validity(sequence: xr.Dataset) -> np.ndarray:
    return random(sequence) + sequence["v"].values


BASELINES = {rule.__name__: rule for rule in (random, repeat_last, most_searched, true_validity)}


def baselines_for(sequences: Iterable[xr.Dataset]) -> list[str]:
    """Those that can score every cue."""
    own = list(sequences)
    return [
        name for name, rule in BASELINES.items() if all(np.isfinite(rule(x)).all() for x in own)
    ]
