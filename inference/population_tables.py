"""What a pooled fit says of the population: means, differences and correlations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.formulas import GAME
from cuebandit.datasets.regression import place
from cuebandit.datasets.source import cell_labels, condition_labels
from cuebandit.inference.common import CHAINS, summarise_draws
from cuebandit.inference.effects import difference, effects, typical_rows
from cuebandit.inference.population import Pooled
from cuebandit.models.pooling import Population

CURVE_POINTS = 8

type Rows = Iterator[dict[str, Any]]


def describe_population(
    pooled: Pooled, conditions: pd.DataFrame, applies: Mapping[str, np.ndarray] | None = None
) -> tuple[dict[str, pd.DataFrame], xr.Dataset]:
    """Tables, and draws of the means. `conditions` has a row per cell, and `applies` marks the
    cells of a parameter that is not in all of them. A fit that failed gives no tables."""
    population, regression = pooled.population, pooled.population.regression
    rows, shares = typical_rows(regression)
    of_cell = place(conditions, conditions)
    of_row = place(regression.frame[regression.conditions], rows[regression.conditions])
    distinct = conditions.drop_duplicates(ignore_index=True)
    labels, tables, variables = cell_labels(distinct), defaultdict[str, list](list), {}
    words = condition_labels(distinct)
    weights = (of_row == np.arange(len(labels))[:, None]) * shares
    weights /= weights.sum(axis=1, keepdims=True)
    cells = {name: (applies or {}).get(name, slice(None)) for name in population.names}
    had = {name: _had(population, own) for name, own in cells.items()}
    for name in population.names:
        held = np.unique(of_cell[cells[name]])
        by_row = pooled.mean(name, rows)
        draws = np.where(np.isin(range(len(labels)), held)[:, None], weights @ by_row, np.nan)
        variables[name] = (("chain", "draw", "condition"), draws.T.reshape(CHAINS, -1, len(labels)))
        tables["population"] += [
            {**distinct.iloc[i], "parameter": name, **summarise_draws(draws[i])} for i in held
        ]
        tables["contrasts"] += [
            {"parameter": name, "contrast": f"{words[j]} − {words[i]}"}
            | difference(draws[j] - draws[i])
            for i, j in combinations(held, 2)
        ]
        tables["effects"] += effects(pooled, name, np.isin(of_row, held))
        groups = [x for x in regression.factors if (x,) in population.terms(name)]
        if groups := [x for x in groups if x not in regression.conditions]:
            for (i, *group), own in rows.groupby([of_row, *groups]).indices.items():
                mean = summarise_draws(shares[own] @ by_row[own] / shares[own].sum())
                named = {"parameter": name, "group": " / ".join(group)}
                tables["group_means"] += [{**distinct.iloc[i], **named, **mean}] * (i in held)
        if (GAME,) in population.terms(name):
            last = regression.frame[GAME].groupby(of_cell).max()
            for game in np.unique(np.linspace(1, last.max(), CURVE_POINTS).round()):
                tables["practice"] += [
                    {**distinct.iloc[i], "parameter": name, GAME: int(game), **summarise_draws(x)}
                    for i, x in enumerate(weights @ pooled.mean(name, rows, {GAME: game}))
                    if game <= last[i]
                ]
        if name in population.ordinal:
            by_level = weights @ pooled.level_distribution(name, rows)
            tables["population_levels"] += [
                {**distinct.iloc[i], "parameter": name, "parameter_value": float(level)}
                | summarise_draws(x[i])
                for i in held
                for level, x in zip(population.ordinal[name].levels, by_level, strict=True)
                if x[i].any()
            ]
        tables["reliability"] += _reliability(pooled, name, had[name])
    tables["correlations"] += _correlations(pooled, had)
    dataset = xr.Dataset(variables, {"condition": labels})
    numbered = {dim: np.arange(dataset.sizes[dim]) for dim in ("chain", "draw")}
    kept = {name: pd.DataFrame(x) for name, x in tables.items() if x and pooled.converged}
    return kept, dataset.assign_coords(numbered)


def _had(population: Population, cells: np.ndarray | slice) -> np.ndarray:
    """(person, occasion): whether it is among these cells."""
    occasion = place(population.occasions, population.frame[list(population.occasions)])
    had = np.zeros((population.people, len(population.occasions)), bool)
    had[population.person[cells], occasion[cells]] = True
    return had


def _reliability(pooled: Pooled, name: str, had: np.ndarray) -> Rows:
    """For each pair of occasions that some people had both of."""
    population, variances = pooled.population, pooled.variances(name)
    labels = condition_labels(population.occasions)
    covariance = pooled.covariance(name, name)
    for i, j in combinations(range(len(labels)), 2):
        if (both := int((had[:, i] & had[:, j]).sum())) > 1:
            draws = covariance[i, j] / np.sqrt(variances[i] * variances[j])
            contrast = f"{labels[i]} and {labels[j]}"
            yield {
                "parameter": name,
                "contrast": contrast,
                **summarise_draws(draws),
                "people": both,
            }


def _correlations(pooled: Pooled, had: Mapping[str, np.ndarray]) -> Rows:
    """Between parameters on one occasion, averaged over the occasions that have both."""
    varying = [name for name in pooled.population.names if pooled.covariance(name, name).any()]
    variances = {name: pooled.variances(name) for name in varying}
    for first, second in combinations(varying, 2):
        if len(both := np.flatnonzero((had[first] & had[second]).any(axis=0))):
            together = np.diagonal(pooled.covariance(first, second)).T[both]
            draws = together / np.sqrt(variances[first] * variances[second])[both]
            yield {"parameter": first, "other": second, **difference(draws.mean(axis=0))}
