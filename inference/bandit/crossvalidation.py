"""Leave-one-game-out cross-validation, by ArviZ's Pareto-smoothed importance sampling."""

import numpy as np

from cuebandit.inference.bandit.likelihood import Points, by_level, marginal, probabilities
from cuebandit.inference.common import CHAINS, DRAWS, log_sum_exp
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic

THIN = 4
MAX_PARETO_K = min(0.7, 1 - 1 / np.log10(CHAINS * DRAWS // THIN))


def game_log_likelihood(
    model: Heuristic, cell: Collapsed, game: np.ndarray, draws: Points
) -> np.ndarray:
    """(game, draw): log p(game | continuous parameters, the other games).

    The discrete parameter is summed out, not conditioned on: one game can settle it, and
    importance weights could never undo that.
    """
    counts, parts = cell.counts_of(cell.patterns_by(game)), []
    for _, p in probabilities(model, cell, draws, width=counts[..., 0].size):
        whole = by_level(cell.counts, p)
        parts.append(marginal(whole) - marginal(whole - by_level(counts, p)))
    return np.concatenate(parts, axis=1)


def leave_one_game_out(
    model: Heuristic, cell: Collapsed, game: np.ndarray, draws: Points
) -> tuple[np.ndarray, np.ndarray]:
    """Each game's expected log predictive density, and its Pareto k."""
    from arviz_stats.base import array_stats

    pointwise = game_log_likelihood(model, cell, game, {n: x[::THIN] for n, x in draws.items()})
    # Where the largest weights are all alike, ArviZ has no tail to fit, and none is needed.
    varies = np.quantile(pointwise, 0.05, axis=1) - pointwise.min(axis=1) > 1e-9
    elpd = np.log(pointwise.shape[1]) - log_sum_exp(-pointwise, axis=1)
    pareto_k = np.zeros(len(pointwise))
    if varies.any():
        smoothed = array_stats.loo(pointwise[varies].reshape(varies.sum(), CHAINS, -1))
        elpd[varies], pareto_k[varies] = smoothed[:2]
    return elpd, pareto_k
