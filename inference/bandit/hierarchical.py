"""Bandit models fitted to everyone at once, with partial pooling."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.exact import Weighted
from cuebandit.inference.bandit.fit import Fit, Settings, describe_cells
from cuebandit.inference.bandit.gathering import by_model, gather
from cuebandit.inference.bandit.nuts import CellPosterior
from cuebandit.inference.common import CHAINS, Progress, generator, summarise_draws
from cuebandit.inference.population import (
    HIERARCHICAL,
    Mean,
    Pooled,
    PooledSampler,
    describe,
    over_sample,
)
from cuebandit.inference.sampler import UNRELIABLE, diagnose
from cuebandit.models.bandit.collapse import Collapsed, collapse
from cuebandit.models.bandit.graphs import pack, pooled_model
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import histories
from cuebandit.models.pooling import Population


@dataclass(frozen=True)
class PooledFit:
    cells: Fit
    tables: dict[str, pd.DataFrame]
    tree: xr.DataTree  # of the population


def pool(
    data: BanditData,
    models: Sequence[Heuristic],
    settings: Settings,
    separate: Mapping[str, pd.DataFrame],
    progress: Progress,
) -> tuple[dict[str, Fit], dict[str, pd.DataFrame], dict[str, xr.DataTree]]:
    """Estimates become the pooled ones. Models are still compared on each person's own data."""
    population, pooled = Population(data.cells, data.traits), {}
    trees: dict[str, xr.DataTree] = {}
    for model in models:
        progress(f"pooling {model.name}", 0)
        pooled[model.name] = fit = fit_pooled(model, data, population, settings)
        trees |= {model.name: fit.cells.tree, f"{model.name}-population": fit.tree}
        progress(f"pooling {model.name}", 1)
    fits = {name: fit.cells for name, fit in pooled.items()}
    tables = {**separate, **gather(data, fits), "separate_parameters": separate["parameters"]}
    tables["scores"] = separate["scores"].assign(agreement_pooled=tables["scores"]["agreement"])
    for name in dict.fromkeys(name for fit in pooled.values() for name in fit.tables):
        parts = {model: fit.tables[name] for model, fit in pooled.items() if name in fit.tables}
        tables[name] = by_model(parts)
    return fits, tables, trees


def fit_pooled(
    model: Heuristic, data: BanditData, population: Population, settings: Settings
) -> PooledFit:
    cells = [collapse(model, history) for history in histories(data, settings.untried)]
    graph = pooled_model(model, pack(cells), population)
    rng = generator(settings.seed, model.name, HIERARCHICAL)
    pooled = PooledSampler(graph, population, model.continuous).fit(rng)

    means: dict[str, Mean] = {name: partial(pooled.mean, name) for name in model.continuous}
    tables = {}
    if model.discrete and not model.per_trial:
        name, levels = model.discrete[0], max((cell.levels for cell in cells), key=len)
        means = {name: lambda x: np.tensordot(levels, pooled.level_distribution(x), 1)} | means
        tables["population_levels"] = _level_table(pooled, name, levels)
    described, draws = describe(population, means, {})
    found = zip(histories(data, settings.untried), cells, _posteriors(pooled, cells), strict=True)
    return PooledFit(
        describe_cells(model, data, replace(settings, loo=False), found),
        (described | tables if pooled.converged else {})
        | {"pooling": pd.DataFrame([pooled.convergence])},
        xr.DataTree.from_dict({"posterior": draws.assign_attrs(data.source.attrs)}),
    )


def _posteriors(pooled: Pooled, cells: list[Collapsed]) -> Iterator[CellPosterior]:
    method = HIERARCHICAL if pooled.converged else UNRELIABLE
    for index, cell in enumerate(cells):
        draws, count = pooled.of_cell(index), pooled.draws["unit"].shape[-1]
        level_prior = None
        if "level_share" in pooled.draws:
            level_prior = np.log(pooled.level_probability(index)[: len(cell.levels)])
        diagnostics = {name: diagnose(x.reshape(CHAINS, -1)) for name, x in draws.items()}
        sample = Weighted(draws, np.full(count, 1 / count), np.nan, np.nan)
        yield CellPosterior(draws, sample, method, diagnostics, level_prior)


def _level_table(pooled: Pooled, name: str, levels: np.ndarray) -> pd.DataFrame:
    shares = over_sample(pooled.population, pooled.level_distribution)
    return pd.DataFrame(
        {**condition, "parameter": name, "parameter_value": float(level), **summarise_draws(share)}
        for index, condition in pooled.population.conditions.iterrows()
        for level, share in zip(levels, shares[:, index], strict=True)
        if share.any()
    )
