"""A bandit model fitted to everyone at once, with partial pooling."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.batches import Batch, group_cells
from cuebandit.inference.bandit.describe import Described, Kept, describe
from cuebandit.inference.bandit.fit import Fit, assemble
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.bandit.predictive import Averages, Pairs, predictions
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import CHAINS, Progress, generator, quiet
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.population import DRAWS, HIERARCHICAL, Pooled, PooledSampler
from cuebandit.inference.population_tables import describe_population
from cuebandit.inference.sampler import BY_PERSON, UNRELIABLE
from cuebandit.models.bandit.graphs import pooled_model, population_of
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


def can_pool(model: Heuristic) -> bool:
    return len(model.continuous) + len(model.discrete) > len(model.per_trial)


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


def as_data(packed: Packed) -> Packed:
    return {f"{name} data": x for name, x in packed.items()}


def fit_pooled(
    model: Heuristic,
    data: BanditData,
    settings: Settings,
    held_out: np.ndarray | None = None,
    progress: Progress = quiet,
) -> PooledFit:
    """With rows that are `held_out`, the model is fitted a second time without them."""
    stream, stage = (
        partial(generator, settings.seed, model.name, HIERARCHICAL),
        f"pooling {model.name}",
    )
    progress(stage, 0)
    sampler = pooled_sampler(model, data, everyone_packed(model, data, settings.untried))
    pooled = sampler.fit(stream(), None, settings.method, partial(progress, stage))
    needed, kept = tasks(data, settings.untried), Kept.of(data, CHAINS * DRAWS)
    groups = group_cells(data, needed, model)

    def described(cells: np.ndarray) -> Described:
        batch = Batch.for_model(model, data, needed[cells[0]], cells)
        return describe(batch, _posterior(batch, pooled), kept, False, stream(cells[0]))

    nodes = {name: x.astype(np.float32) for name, x in pooled.nodes.items()}
    cells = assemble(model, data, kept, list(in_threads(described, groups)), nodes)
    tables, means = describe_population(pooled, data.conditions)
    progress(stage, 1)

    predicted = None
    if held_out is not None and pooled.converged:
        stage, counted = f"testing {model.name}", (~held_out).astype(float)
        training = as_data(everyone_packed(model, data, settings.untried, counted))
        trained = sampler.fit(
            stream("held out"), training, settings.method, partial(progress, stage)
        )

        def predict(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            batch = Batch.for_model(model, data, needed[cells[0]], cells)
            return batch.rows, _predicted(replace(batch, times=counted[batch.rows]), trained)

        if trained.converged:
            predicted = np.zeros((len(counted), len(data.arms)))
            for rows, p in in_threads(predict, groups):
                predicted[rows] = p.T
        progress(stage, 1)
    return PooledFit(
        cells,
        tables | {"pooling": pd.DataFrame([pooled.convergence])},
        xr.DataTree.from_dict({"posterior": means.assign_attrs(data.source.attrs)}),
        pooled.draws.get(BY_PERSON) if pooled.converged else None,
        predicted,
    )


def _posterior(batch: Batch, pooled: Pooled) -> Posterior:
    cells, levels = batch.cells, batch.terms.levels
    with np.errstate(divide="ignore"):
        logs = [np.log(pooled.level_probability(n, cells))[x] for n, x in levels.indices.items()]
    checks = pooled.checks[FREE]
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
        np.sum(logs, axis=0).swapaxes(0, 1) if logs else None,
    )


def _predicted(batch: Batch, pooled: Pooled) -> np.ndarray:
    """(arm, row): the posterior mean of each probability."""
    posterior, averages = _posterior(batch, pooled), Averages(batch, Pairs.of(batch))
    given = posterior.draws | (
        {} if posterior.level_prior is None else {LEVEL_PRIOR: posterior.level_prior}
    )
    few = {name: x[..., :: posterior.count // PREDICTING_DRAWS] for name, x in given.items()}
    for found in predictions(batch, batch.packed, few, (len(batch.cells), PREDICTING_DRAWS)):
        averages.add(found, np.full(found.p.shape[-2:], 1 / PREDICTING_DRAWS))
    return averages.by_row()["p"]
