"""Whether the arms' rewards change within a game."""

import numpy as np
import pandas as pd

from cuebandit.datasets import design

RATE_KINDS = ("fixed", "changing")
EARLIER, RECENT = 8, 3  # pulls
LEAST_Z, LEAST_CORRELATION = 3.5, 0.1


def seem_to_change(outcome: np.ndarray, game: np.ndarray, arm: np.ndarray) -> bool:
    z, correlation = recency(outcome, game, arm)
    return z > LEAST_Z and correlation > LEAST_CORRELATION


def recency(outcome: np.ndarray, game: np.ndarray, arm: np.ndarray) -> tuple[float, float]:
    """How well an arm's last few outcomes predict its next, beyond the mean of all so far.

    At a fixed rate the order of its outcomes says nothing, however the person chose.
    """
    order = np.lexsort((arm, game))
    run = np.cumsum(design.starts(game[order]) | design.starts(arm[order]))
    paid = pd.Series((outcome[order] - outcome.mean()) / (outcome.std() or 1))
    pulls = paid.groupby(run).cumcount()
    total = paid.groupby(run).cumsum() - paid
    mean, recent = total / pulls, total.diff(RECENT) / RECENT
    # Rounded, or an arm that always pays the same would show a pattern in its rounding errors.
    lead, error = ((x - mean)[pulls >= EARLIER].to_numpy().round(8) for x in (recent, paid))
    products = lead * error
    if not products.any():
        return 0.0, 0.0
    norm = np.linalg.norm
    return float(products.sum() / norm(products)), float(products.sum() / norm(lead) / norm(error))
