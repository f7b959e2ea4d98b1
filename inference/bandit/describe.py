"""Everything that is kept of one batch's posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit import estimates
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.crossvalidation import leave_one_game_out
from cuebandit.inference.bandit.density import from_free
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.bandit.predictive import Averages, Pairs, Replicates, predictions
from cuebandit.inference.bandit.stays import count_stays
from cuebandit.inference.common import CHAINS, TAILS
from cuebandit.inference.weighted import Weighted
from cuebandit.models.bandit.likelihood import LEVEL_PRIOR

REPLICATES = 200
# The most that a saved tree holds: draws of the log likelihood, and numbers in it and in the
# replicated choices. They are what makes a result large.
LIKELIHOOD_DRAWS, LIKELIHOOD_SIZE, CHOICES_SIZE = 500, 5_000_000, 20_000_000


@dataclass(frozen=True)
class Kept:
    """Which of the posterior's draws each costly group keeps, as indices over chain × draw."""

    count: int
    log_likelihood: np.ndarray
    replicated: np.ndarray
    choices: np.ndarray  # indices into `replicated`
    longest: int

    @classmethod
    def of(cls, data: BanditData, count: int) -> "Kept":
        def thinned(total: int, most: int) -> np.ndarray:
            each, length = int(np.clip(most // CHAINS, 1, total // CHAINS)), total // CHAINS
            return (np.arange(CHAINS)[:, None] * length + np.arange(each) * length // each).ravel()

        games, rows = data.game_of_row[-1] + 1, len(data.game_of_row)
        return cls(
            count,
            thinned(count, min(LIKELIHOOD_DRAWS, LIKELIHOOD_SIZE // games)),
            thinned(count, REPLICATES),
            thinned(REPLICATES, CHOICES_SIZE // rows),
            int(data.cells["horizon"].max()),
        )


@dataclass(frozen=True)
class Described:
    """Tables have a `cell` column. Arrays have the batch's cells, games or rows on axis 0."""

    cells: np.ndarray
    rows: np.ndarray
    tables: dict[str, pd.DataFrame]
    draws: dict[str, np.ndarray]  # by cell
    stays: np.ndarray
    log_likelihood: np.ndarray
    choices: np.ndarray
    by_row: dict[str, np.ndarray]
    stats: dict[str, np.ndarray]


def average(batch: Batch, grid: Weighted, pairs: Pairs) -> tuple[Averages, np.ndarray]:
    """Over the grid, so that sampling noise can't reorder close models. Also gives each level's
    probability at each point."""
    averages, points, masses = Averages(batch, pairs), from_free(batch.model, grid.free), []
    for found in predictions(batch, batch.packed, points, grid.weights.shape):
        averages.add(found, grid.weights[:, found.chunk])
        masses.append(found.level_mass)
    return averages, np.concatenate(masses, axis=-1)


def _predict(
    batch: Batch, posterior: Posterior, kept: Kept, rng: np.random.Generator
) -> tuple[Averages, Replicates]:
    model, pairs, grid = batch.model, Pairs.of(batch), posterior.reference
    averages, shape = Averages(batch, pairs), (len(batch.cells), kept.count)
    replicates = Replicates(batch, pairs, kept.count, kept.replicated, rng)
    if grid and grid.exact:
        averages, mass = average(batch, grid, pairs)
        if posterior.grid_point is not None:
            replicates.draw_levels(slice(None), mass, posterior.grid_point)
    given, levels_to_draw = dict(posterior.draws), posterior.grid_point is None
    if posterior.level_prior is not None:
        given[LEVEL_PRIOR] = posterior.level_prior
    width = 0 if batch.compiled else len(pairs.cell)
    masses = levels_to_draw or bool(model.per_trial)
    for found in predictions(batch, batch.packed, given, shape, width, masses):
        if levels_to_draw:
            replicates.draw_levels(found.chunk, found.level_mass, np.arange(found.p.shape[-1]))
        replicates.add(found)
        if not (grid and grid.exact):
            averages.add(found, np.full(found.p.shape[-2:], 1 / kept.count))
    return averages, replicates


def describe(
    batch: Batch, posterior: Posterior, kept: Kept, loo: bool, rng: np.random.Generator
) -> Described:
    model, task, count = batch.model, batch.history.task, kept.count
    averages, replicates = _predict(batch, posterior, kept, rng)
    choices = replicates.choices()
    log_likelihood = _untied(replicates.log_likelihood, rng)
    margins, by_row = dict(averages.margins()), averages.by_row()

    tables = {
        "parameters": estimates.parameter_table(batch, posterior, margins),
        "scores": _scores(batch, posterior, by_row["p"], replicates.agreement),
    }
    if model.says_when_exploiting:
        by_trial = estimates.exploiting_by_trial(model, margins, task.horizon, len(batch.cells))
        cell, trial = np.indices(by_trial.shape).reshape(2, -1)
        columns = {"cell": batch.cells[cell], "trial": trial + 1, "probability": by_trial.ravel()}
        tables["exploiting"] = pd.DataFrame(columns)
        by_row["p_exploit"] = by_trial[batch.cell_of_row, batch.history.trial - 1][None]
    if loo and model.ranked:
        tables["games"] = leave_one_game_out(batch, posterior, log_likelihood, rng)

    smooth = estimates.with_derived(model, posterior.draws, task.arms)
    # Single precision halves the memory and is far finer than Monte Carlo error.
    draws = {name: x.astype(np.float32) for name, x in smooth.items()}
    for name, level in replicates.discrete():
        if level.ndim == 3:  # states past the horizon keep their prior, as in the per-trial graph
            prior = model.discrete[name].chances(task.horizon)
            unplayed = (len(level), kept.longest - task.horizon, count)
            level = np.hstack(
                [level, rng.choice(len(prior), unplayed, p=prior).astype(level.dtype)]
            )
        draws[name] = level
    return Described(
        batch.cells,
        batch.rows,
        tables,
        draws | {"agreement": replicates.agreement},
        count_stays(batch, choices, kept.longest),
        log_likelihood[:, kept.log_likelihood],
        choices[:, kept.choices],
        {name: x.T.astype(np.float32) for name, x in by_row.items()},
        posterior.stats,
    )


def _untied(log_likelihood: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """ArviZ refuses a game whose lowest values are all the same, as a guesser's are. Those games
    get noise of one part in 100,000."""
    tied = (log_likelihood == log_likelihood.min(axis=1, keepdims=True)).mean(axis=1) > 0.02
    noise = 1e-5 * (rng.random(log_likelihood[tied].shape, np.float32) - 0.5)
    log_likelihood[tied] += noise * (1 - log_likelihood[tied])
    return log_likelihood


def agreement(batch: Batch, p: np.ndarray) -> np.ndarray:
    """Each cell's chance that a replicated choice is the real one: 1 less ArviZ's mean absolute
    error. `p` is the mean of endless replicates, so the saved ones differ only by their noise."""
    from arviz_stats.base import array_stats

    rows = np.arange(p.shape[1]).repeat(batch.terms.scored if batch.times is None else batch.times)
    chosen = p[batch.terms.choice[rows], rows]
    cells = np.split(chosen, np.flatnonzero(np.diff(batch.cell_of_row[rows])) + 1)
    # ArviZ also works out a standard error, for which a single trial has to count twice.
    cells = [x.repeat(2) if len(x) == 1 else x for x in cells]
    errors = [array_stats.metrics(np.ones(len(x)), x, "mae")[0] for x in cells]
    return 1 - np.array(errors)


def _scores(batch: Batch, posterior: Posterior, p: np.ndarray, drawn: np.ndarray) -> pd.DataFrame:
    reference, (lower, upper) = posterior.reference, np.quantile(drawn, TAILS, axis=1)
    return pd.DataFrame(
        {
            "cell": batch.cells,
            "agreement": agreement(batch, p),
            "agreement_sd": drawn.std(axis=1, dtype=float),
            "agreement_lower": lower,
            "agreement_upper": upper,
            "log_evidence": reference.log_evidence if reference else np.nan,
            "log_evidence_se": reference.log_evidence_se if reference else np.nan,
            "method": posterior.method,
        }
    )
