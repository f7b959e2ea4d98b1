"""Scores on choices that a fit has not seen: each game left out, or a lone game's later half.

Leaving a game out reweights the posterior: exactly on a grid, and otherwise by ArviZ's
Pareto-smoothed importance sampling. Wherever that is doubtful, the model is fitted again.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from cuebandit.inference.bandit import density
from cuebandit.inference.bandit.batches import Batch, takes_many
from cuebandit.inference.bandit.density import Points, from_free, in_chunks
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.common import CHAINS
from cuebandit.inference.weighted import effective_size
from cuebandit.models.bandit import likelihood
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.likelihood import COUNTS, LEVEL_PRIOR, STATE_PRIOR, Packed
from cuebandit.models.bandit.terms import one_hot
from cuebandit.models.symbolic import Values

MAX_PARETO_K = 0.66  # ArviZ's limit for 1,000 draws
COUNTS_AT_A_TIME = 200_000


def leave_one_game_out(
    batch: Batch, posterior: Posterior, log_likelihood: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A row per game. `log_likelihood` is (game, draw), given the drawn discrete parameters."""
    model, cell, reference = batch.model, batch.cell_of_game, posterior.reference
    assert reference
    alone, pareto_k = np.bincount(cell)[cell] == 1, np.full(len(cell), np.nan)
    if alone.all():
        elpd, doubtful = np.zeros(len(cell)), ~alone
    elif reference.exact and not model.learn:
        # The grid was refined until every second point would do.
        weights = reference.weights[:, ::2] / reference.weights[:, ::2].sum(axis=1, keepdims=True)
        pointwise = _given_the_rest(batch, from_free(model, reference.free[..., ::2]))
        with np.errstate(divide="ignore"):
            without = np.log(weights)[cell] - pointwise
        elpd = -logsumexp(without, axis=1)
        change = effective_size(softmax(without, axis=1)) / effective_size(weights)[cell]
        doubtful = (change < 0.5) | (change > 1.5)
    else:
        elpd, pareto_k = smoothed(log_likelihood)
        # One game can settle a discrete parameter, and no reweighting of draws undoes that.
        doubtful = ~(pareto_k <= MAX_PARETO_K) | bool(model.discrete)
    evidence, game = reference.log_evidence[cell], batch.history.game
    refit = np.flatnonzero(doubtful & ~alone)
    rest = [(batch.cell_of_row == cell[left]) & (game != left) for left in refit]
    elpd[refit] = evidence[refit] - _log_evidence(batch, rest, rng)
    elpd[alone] = evidence[alone]  # with nothing else to learn from, the prior predicts it

    later, trial = np.full(len(cell), np.nan), batch.history.trial
    halves = [
        (game == own) & (trial <= trial[game == own].max() / 2) for own in np.flatnonzero(alone)
    ]
    later[alone] = evidence[alone] - _log_evidence(batch, halves, rng)
    columns = {"elpd": elpd, "pareto_k": pareto_k, "refitted": doubtful & ~alone, "later": later}
    return pd.DataFrame({"cell": batch.cells[cell], **columns})


def _given_the_rest(batch: Batch, points: Points) -> np.ndarray:
    """(game, point): log p(game | continuous parameters, the cell's other games)."""
    cell, by_game, whole = batch.cell_of_game, one_hot(batch.history.game), batch.packed

    def marginal(packed: Packed, cells: np.ndarray | slice) -> np.ndarray:
        own = {name: x if len(x) == 1 else x[cells] for name, x in points.items()}
        chunks = in_chunks(batch, _marginal, packed, own or {LEVEL_PRIOR: whole[LEVEL_PRIOR]})
        return np.hstack([found["choices"] for _, found in chunks])

    step, rest = max(COUNTS_AT_A_TIME // whole[COUNTS][0].size, 1), []
    for games in (slice(start, start + step) for start in range(0, len(cell), step)):
        counts = whole[COUNTS][cell[games]] - batch.terms.count(by_game[games])
        rest.append(marginal(whole | {COUNTS: counts}, cell[games]))
    return marginal(whole, slice(None))[cell] - np.vstack(rest)


def _marginal(model: Heuristic, values: Values) -> Values:
    priors = values[STATE_PRIOR], values[LEVEL_PRIOR]
    return {"choices": likelihood.marginal(likelihood.by_level(model, values), *priors)}


def smoothed(pointwise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leave-one-out scores and Pareto k, from log likelihoods (unit, draw)."""
    from arviz_stats.base import array_stats

    pointwise = pointwise.astype(float)
    # Weights that keep most of the draws' worth have no tail to smooth.
    varies = effective_size(softmax(-pointwise, axis=1)) < 0.7 * pointwise.shape[1]
    elpd = np.log(pointwise.shape[1]) - logsumexp(-pointwise, axis=1)
    pareto_k = np.zeros(len(pointwise))
    if varies.any():
        found = array_stats.loo(pointwise[varies].reshape(varies.sum(), CHAINS, -1))
        elpd[varies], pareto_k[varies] = found[:2]
    return elpd, pareto_k


def _log_evidence(batch: Batch, subsets: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Of each subset of the batch's rows, or NaN if its fit fails."""
    step, found = len(batch.cells) if takes_many(batch.model) else 1, [np.zeros(0)]
    for start in range(0, len(subsets), step):
        packed = batch.regrouped(csr_array(np.array(subsets[start : start + step], float)))
        fit = density.integrate(batch, packed, rng, intervals=False)
        found.append(np.where(fit.settled, fit.log_evidence, np.nan))
    return np.concatenate(found)
