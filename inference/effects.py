"""Each term of a formula as a difference between population means, on the parameter's own scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from math import floor, log10, prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from cuebandit.datasets.formulas import Term
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.values import number
from cuebandit.inference.common import summarise_draws
from cuebandit.inference.population import Pooled


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of the means at some values of one column."""

    column: str
    weights: dict[Any, float]
    words: str  # when it comes first
    then: str  # when it follows another


def typical_rows(regression: Regression) -> tuple[pd.DataFrame, np.ndarray]:
    """The sample's combinations of conditions and groups, with their shares of its cells. Other
    numbers are at their means."""
    keys = list(dict.fromkeys([*regression.conditions, *regression.factors]))
    means = {name: regression.frame[name].mean() for name in regression.slopes if name not in keys}
    counts = regression.frame.groupby(keys, sort=False).size()
    return counts.index.to_frame(index=False).assign(**means), counts.to_numpy() / counts.sum()


def difference(draws: np.ndarray) -> dict[str, float]:
    return summarise_draws(draws) | {"p_positive": (draws > 0).mean()}


def effects(
    pooled: Pooled, name: str, applies: np.ndarray | slice = slice(None)
) -> Iterator[dict[str, Any]]:
    """Rows for one parameter, averaged over the typical rows that it `applies` to. Within an
    interaction, each simpler term is also given at each value of the column that it lacks."""
    regression, terms = pooled.population.regression, pooled.population.terms(name)
    rows, shares = typical_rows(regression)
    rows, shares = rows[applies], shares[applies]
    known: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

    def at(values: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """The mean's draws, and the regression's columns."""
        if (key := tuple(sorted(values.items()))) not in known:
            groups = {column: x for column, x in values.items() if column in regression.factors}
            numbers = {column: x for column, x in values.items() if column not in groups}
            own = rows.assign(**groups)
            found = (
                pooled.mean(name, own, numbers),
                regression.columns(terms, own.assign(**numbers)),
            )
            known[key] = tuple(shares @ x / shares.sum() for x in found)
        return known[key]

    for term in terms:
        others = [c for x in terms if set(x) > set(term) and len(x) == len(term) + 1 for c in x]
        given = [level for c in others if c not in term for level in _levels(regression, c)]
        for level in ([], *([x] for x in given)):
            for parts in product(*(_contrasts(regression, column) for column in term)):
                draws, columns = _combined([*parts, *level], at)
                yield {
                    "parameter": name,
                    "term": ":".join(term),
                    "contrast": ", ".join(
                        [parts[0].words, *(x.then for x in (*parts[1:], *level))]
                    ),
                    "at": "".join(x.words for x in level),
                    **difference(draws),
                    "bayes_factor_null": _no_effect(pooled, name, term, columns),
                }


def _combined(parts: list[Contrast], at: Any) -> tuple[np.ndarray, np.ndarray]:
    draws = columns = 0
    for picks in product(*(part.weights.items() for part in parts)):
        found = at({part.column: value for part, (value, _) in zip(parts, picks, strict=True)})
        weight = prod(weight for _, weight in picks)
        draws, columns = draws + weight * found[0], columns + weight * found[1]
    return np.asarray(draws), np.asarray(columns)


def _contrasts(regression: Regression, name: str) -> Iterator[Contrast]:
    column = regression.frame[name]
    if name in regression.slopes:
        mean, sd = column.mean(), column.std()
        weights = {mean + sd / 2: 1 / sd, mean - sd / 2: -1 / sd}
        yield Contrast(name, weights, f"per unit of {name}", f"change per unit of {name}")
        return
    for first, second in combinations(column.cat.categories, 2):
        words = f"{name}: {second} − {first}", f"change from {name} {first} to {second}"
        yield Contrast(name, {second: 1, first: -1}, *words)
    numbers = pd.Series(map(number, column.cat.categories), column.cat.categories)
    if len(numbers) > 2 and numbers.notna().all():  # the least-squares slope through their means
        weights = dict((numbers - numbers.mean()) / (numbers.var() * (len(numbers) - 1)))
        yield Contrast(name, weights, f"per unit of {name}", f"change per unit of {name}")


def _levels(regression: Regression, name: str) -> Iterator[Contrast]:
    """Each group, or a standard deviation either side of a number's mean."""
    column = regression.frame[name]
    if name in regression.slopes:
        labels = {
            x: f"{round(x, 1 - floor(log10(column.std()))):.15g}"
            for x in column.mean() + np.array([-1, 1]) * column.std()
        }
    else:
        labels = {x: x for x in column.cat.categories}
    for value, label in labels.items():
        yield Contrast(name, {value: 1}, f"{name} {label}", f"at {name} {label}")


def _no_effect(pooled: Pooled, name: str, term: Term, columns: np.ndarray) -> float:
    """For this contrast on the free scale. Horizons that allow other levels of a parameter differ
    even with no such effect."""
    population = pooled.population
    ordinal = population.ordinal.get(name)
    if ordinal and "horizon" in term and not ordinal.allowed.all():
        return np.nan
    fitted, size = population.scale(name) ** 2, np.square(columns).sum()
    # The fit's prior is often far wider than any real effect, and would favour none unfairly.
    tested = np.minimum(pooled.variances(name).mean(axis=0) / 2, fitted)
    return null_bayes_factor(
        columns @ pooled.draws[f"{name}_effects"], size * fitted, size * tested
    )


def null_bayes_factor(draws: np.ndarray, fitted: float, tested: np.ndarray) -> float:
    """Of an effect of 0 against a normal one whose variance is any of `tested`. The `draws` are
    taken as normal, and came from a prior with the variance `fitted`."""
    slope, precision = draws.mean() / draws.var(), max(1 / draws.var() - 1 / fitted, 0)
    widened = 1 + precision * tested
    logs = (slope**2 * tested / widened - np.log(widened)) / 2
    return float(np.exp(np.log(len(logs)) - logsumexp(logs)))
