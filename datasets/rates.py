"""Whether the arms' rewards change within a game.

At a fixed rate, an arm's surprises (each outcome less the mean of its earlier ones) are
uncorrelated, however the person chose. If rates drift, a surprise predicts the same arm's next. If
they reverse, it also predicts the opposite of another arm, even if people soon switch.
"""

import numpy as np
import pandas as pd

RATE_KINDS = ("fixed", "changing")
EARLIER_PULLS, LAGS = 4, 12
# The weight of a surprise one trial older, and of one from another arm.
DRIFT, REVERSAL = (0.85, 0.0), (0.6, -1.0)
# People may share their reward sequences, which inflates z. So the effect must be real too.
LEAST_Z, LEAST_CORRELATION = 3.5, 0.08


def seem_to_change(outcome: np.ndarray, game: np.ndarray, arm: np.ndarray) -> bool | None:
    """From answered trials, in the order of play. It is None if they are too few to tell."""
    paid = pd.Series((outcome - outcome.mean()) / (outcome.std() or 1))
    by_arm = paid.groupby([game, arm])
    pulls = by_arm.cumcount()
    surprise = (paid - (by_arm.cumsum() - paid) / pulls) * np.sqrt(pulls / (pulls + 1))
    # Rounded, or an arm that always pays the same would show a pattern in its rounding errors.
    kept = surprise.where(pulls >= EARLIER_PULLS, 0).to_numpy().round(8)
    found = [_persists(kept, game, arm, *weights) for weights in (DRIFT, REVERSAL)]
    return True if any(found) else None if None in found else False


def _persists(
    surprise: np.ndarray, game: np.ndarray, arm: np.ndarray, decay: float, other: float
) -> bool | None:
    recent = np.zeros(len(surprise))
    for lag in range(1, LAGS + 1):
        weight = np.where(arm[lag:] == arm[:-lag], 1, other) * (game[lag:] == game[:-lag])
        recent[lag:] += decay**lag * weight * surprise[:-lag]
    products, norm = recent * surprise, np.linalg.norm
    spread = norm(recent[surprise != 0]) * norm(surprise)
    if products.sum() > max(LEAST_Z * norm(products), LEAST_CORRELATION * spread):
        return True
    return False if products.sum() + 2 * norm(products) < LEAST_CORRELATION * spread else None


def best_arm_changes(best: np.ndarray, game: np.ndarray) -> bool:
    """`best` is −1 where no arm was the best."""
    known = best >= 0
    return bool(((np.diff(best[known]) != 0) & (np.diff(game[known]) == 0)).any())
