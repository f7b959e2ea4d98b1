"""A bandit model fitted to everyone at once, with partial pooling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.formulas import GAME
from cuebandit.inference.bandit.batches import Batch, group_cells
from cuebandit.inference.bandit.describe import Kept, describe
from cuebandit.inference.bandit.fit import Fit, assemble, placed
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.bandit.predictive import Averages, Pairs, predictions
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import CHAINS, Progress, generator, quiet
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.population import DRAWS, HIERARCHICAL, Pooled, PooledSampler
from cuebandit.inference.population_tables import describe_population
from cuebandit.inference.sampler import BY_PERSON, UNRELIABLE
from cuebandit.models.bandit.graphs import as_data, pooled_model, population_of
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import histories
from cuebandit.models.bandit.likelihood import LEVEL_PRIOR, Packed, pack, side_by_side
from cuebandit.models.bandit.task import tasks
from cuebandit.models.bandit.terms import arrange, one_hot
from cuebandit.models.pooling import FREE

PREDICTING_DRAWS = 250


@dataclass(frozen=True)
class PooledFit:
    cells: Fit
    tables: dict[str, pd.DataFrame]
    tree: xr.DataTree  # of the population's means
    by_person: np.ndarray | None  # (person, draw) logs of p(their choices | the population)
    held_out: np.ndarray | None  # (row, arm) probabilities, from a fit without the held-out rows


def pooled_names(model: Heuristic) -> list[str]:
    return [name for name in (*model.continuous, *model.discrete) if name not in model.per_trial]


def everyone_packed(
    model: Heuristic, data: BanditData, untried: float | None, counted: np.ndarray | None = None
) -> Packed:
    """The choices of all the cells, or of the rows that are `counted`."""
    longest, packs = int(data.cells["horizon"].max()), []
    for history, rows in zip(histories(data, untried), data.cell_rows(), strict=True):
        terms, weights = (
            arrange(model, history, longest),
            None if counted is None else counted[rows],
        )
        packs.append(pack(terms, terms.count(one_hot(np.zeros_like(terms.choice), weights))))
    return side_by_side(model, packs)


def pooled_sampler(model: Heuristic, data: BanditData, packed: Packed) -> PooledSampler:
    population = population_of(model, data)
    return PooledSampler(pooled_model(model, packed, population), population)


def data_for(model: Heuristic, data: BanditData) -> BanditData:
    """Game by game, if a formula makes one of the model's parameters change with practice."""
    regression = data.game_regression
    terms = (
        (regression.terms(model.name, name) for name in pooled_names(model)) if regression else ()
    )
    return data.by_game() if any((GAME,) in own for own in terms) else data


def models_for_formulas(
    models: Sequence[Heuristic], left_out: Mapping[str, str], data: BanditData
) -> tuple[list[Heuristic], dict[str, str]]:
    reason = "it ties a cell's games together, so its parameters can't change with game"
    tied = [x for x in models if (x.carry or x.per_trial) and data_for(x, data) is not data]
    if len(tied) == len(models):
        raise InputError(f"{tied[0].name} can't be fitted: {reason}. Choose others with --models.")
    return [x for x in models if x not in tied], {**left_out, **{x.name: reason for x in tied}}


def fit_pooled(
    model: Heuristic,
    whole: BanditData,
    separate: Fit,
    settings: Settings,
    held_out: np.ndarray | None = None,
    progress: Progress = quiet,
) -> PooledFit:
    """With rows that are `held_out`, the model is fitted a second time without them. Parameters
    that change with practice have no one value in a cell, so its `separate` estimates stay."""
    data, stage = data_for(model, whole), f"pooling {model.name}"
    stream, needed = (
        partial(generator, settings.seed, model.name, HIERARCHICAL),
        tasks(data, settings.untried),
    )
    progress(stage, 0)
    sampler = pooled_sampler(model, data, everyone_packed(model, data, settings.untried))
    pooled = sampler.fit(stream(), None, settings.method, partial(progress, stage))

    def each_batch[T](work: Callable[[Batch], T]) -> list[T]:
        def run(cells: np.ndarray) -> T:
            return work(Batch.for_model(model, data, needed[cells[0]], cells))

        return list(in_threads(run, group_cells(data, needed, model)))

    def by_row(fit: Pooled, counted: np.ndarray) -> dict[str, np.ndarray]:
        parts = each_batch(lambda x: (x.rows, _predicted(replace(x, times=counted[x.rows]), fit)))
        rows, found = zip(*parts, strict=True)
        return {name: placed(rows, (own[name].T for own in found)) for name in found[0]}

    nodes = {name: x.astype(np.float32) for name, x in pooled.nodes.items()}
    if data is whole:
        kept = Kept.of(data, CHAINS * DRAWS)
        parts = each_batch(
            lambda x: describe(x, _posterior(x, pooled), kept, False, stream(x.cells[0]))
        )
        cells = assemble(model, data, kept, parts, nodes)
    else:
        cells = replace(
            separate, by_row=separate.by_row | by_row(pooled, np.ones(len(data.game_of_row)))
        )
    tables, means = describe_population(pooled, data.conditions)
    progress(stage, 1)

    predicted = None
    if held_out is not None and pooled.converged:
        stage, counted = f"testing {model.name}", (~held_out).astype(float)
        training = as_data(everyone_packed(model, data, settings.untried, counted))
        trained = sampler.fit(
            stream("held out"), training, settings.method, partial(progress, stage)
        )
        predicted = by_row(trained, counted)["p"] if trained.converged else None
        progress(stage, 1)
    return PooledFit(
        cells,
        tables | {"pooling": pd.DataFrame([pooled.convergence])},
        xr.DataTree.from_dict({"posterior": means.assign_attrs(data.source.attrs)}),
        pooled.draws.get(BY_PERSON) if pooled.converged else None,
        predicted,
    )


def _level_prior(batch: Batch, pooled: Pooled, step: int = 1) -> np.ndarray | None:
    """(cell, level, draw) logs, at every `step`th draw."""
    indices = batch.terms.levels.indices.items()
    with np.errstate(divide="ignore"):
        logs = [np.log(pooled.level_probability(n, batch.cells, step))[x] for n, x in indices]
    return np.sum(logs, axis=0).swapaxes(0, 1) if logs else None


def _posterior(batch: Batch, pooled: Pooled) -> Posterior:
    cells, checks = batch.cells, pooled.checks[FREE]
    return Posterior(
        pooled.of_cells(cells),
        CHAINS * DRAWS,
        np.full(len(cells), HIERARCHICAL if pooled.converged else UNRELIABLE),
        None,
        np.ones(len(cells), bool),
        {
            name: {key: x[index, cells] for key, x in checks.items()}
            for index, name in enumerate(batch.model.continuous)
        },
        dict(pooled.trace.stats) if cells[0] == 0 else {},  # one run, to be counted once
        _level_prior(batch, pooled),
    )


def _predicted(batch: Batch, pooled: Pooled) -> dict[str, np.ndarray]:
    """The posterior means of the probabilities (arm, row), and of any regressors."""
    step, averages = CHAINS * DRAWS // PREDICTING_DRAWS, Averages(batch, Pairs.of(batch))
    given = {name: x[:, ::step] for name, x in pooled.of_cells(batch.cells).items()}
    if (level_prior := _level_prior(batch, pooled, step)) is not None:
        given[LEVEL_PRIOR] = level_prior
    for found in predictions(batch, batch.packed, given, (len(batch.cells), PREDICTING_DRAWS)):
        averages.add(found, np.full(found.p.shape[-2:], 1 / PREDICTING_DRAWS))
    return averages.by_row()
