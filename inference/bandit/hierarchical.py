"""A bandit model fitted to everyone at once, with partial pooling."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.batches import Batch, group_cells
from cuebandit.inference.bandit.describe import Described, Kept, describe
from cuebandit.inference.bandit.fit import Fit, assemble
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import CHAINS, DRAWS, generator, summarise_draws
from cuebandit.inference.guide import GuidedPopulation
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.population import (
    HIERARCHICAL,
    Mean,
    Pooled,
    PooledSampler,
    describe_population,
    over_sample,
)
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.models.bandit.graphs import pooled_model
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import histories
from cuebandit.models.bandit.likelihood import pack, side_by_side
from cuebandit.models.bandit.task import tasks
from cuebandit.models.bandit.terms import arrange, one_hot


@dataclass(frozen=True)
class PooledFit:
    cells: Fit
    tables: dict[str, pd.DataFrame]
    tree: xr.DataTree  # of the population's means


def can_pool(model: Heuristic) -> bool:
    return len(model.continuous) + len(model.discrete) > len(model.per_trial)


def fit_pooled(model: Heuristic, data: BanditData, settings: Settings) -> PooledFit:
    population, kept = GuidedPopulation(data.cells, data.traits), Kept.of(data, CHAINS * DRAWS)
    terms = (arrange(model, own, kept.longest) for own in histories(data, settings.untried))
    packs = [pack(own, own.count(one_hot(np.zeros_like(own.choice)))) for own in terms]
    graph = pooled_model(model, side_by_side(model, packs), population)
    sampler = PooledSampler(graph, population, model.continuous)
    pooled = sampler.fit(generator(settings.seed, model.name, HIERARCHICAL))
    needed = tasks(data, settings.untried)

    def described(cells: np.ndarray) -> Described:
        batch = Batch.for_model(model, data, needed[cells[0]], cells)
        rng = generator(settings.seed, model.name, HIERARCHICAL, cells[0])
        return describe(batch, _posterior(batch, pooled, kept.count), kept, False, rng)

    parts = list(in_threads(described, group_cells(data, needed, model)))
    nodes = {name: x.astype(np.float32) for name, x in pooled.draws.items() if name != "free"}
    tables, means = _population(model, pooled, kept.longest)
    return PooledFit(
        assemble(model, data, kept, parts, nodes),
        (tables if pooled.converged else {}) | {"pooling": pd.DataFrame([pooled.convergence])},
        xr.DataTree.from_dict({"posterior": means.assign_attrs(data.source.attrs)}),
    )


def _posterior(batch: Batch, pooled: Pooled, count: int) -> Posterior:
    cells, levels = batch.cells, batch.terms.levels
    with np.errstate(divide="ignore"):
        logs = [np.log(pooled.level_probability(n, cells))[x] for n, x in levels.indices.items()]
    return Posterior(
        pooled.of_cells(cells),
        count,
        np.full(len(cells), HIERARCHICAL if pooled.converged else UNRELIABLE),
        None,
        np.ones(len(cells), bool),
        stats=dict(pooled.stats) if cells[0] == 0 else {},  # one run, to be counted once
        level_prior=np.sum(logs, axis=0).swapaxes(0, 1) if logs else None,
    )


def _population(
    model: Heuristic, pooled: Pooled, longest: int
) -> tuple[dict[str, pd.DataFrame], xr.Dataset]:
    means: dict[str, Mean] = {}
    rows = []
    for name, prior in model.discrete.items():
        if prior.per_trial:
            continue
        levels, distribution = prior.levels(longest), partial(pooled.level_distribution, name)
        means[name] = partial(_mean_level, levels, distribution)
        shares = over_sample(pooled.population, distribution)
        rows += [
            {**condition, "parameter": name, "parameter_value": float(level), **summarise_draws(x)}
            for index, condition in pooled.population.conditions.iterrows()
            for level, x in zip(levels, shares[:, index], strict=True)
            if x.any()
        ]
    means |= {name: partial(pooled.mean, name) for name in model.continuous}
    tables, draws = describe_population(pooled.population, means, {})
    return tables | {"population_levels": pd.DataFrame(rows)}, draws


def _mean_level(levels: np.ndarray, distribution: Mean, covariates: np.ndarray) -> np.ndarray:
    return np.tensordot(levels, distribution(covariates), 1)
