"""What a pooled fit says of the population, on each parameter's own scale."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.source import cell_labels
from cuebandit.inference.common import CHAINS, new_seed, summarise_draws
from cuebandit.inference.guide import SAMPLER_ONLY
from cuebandit.inference.sampler import Effort, Sampler, Trace, converged, diagnose, persevere
from cuebandit.models.pooling import Population, shifted
from cuebandit.models.priors import Continuous

PILOT = Effort(150, 0.7, draws=50, max_depth=5)
EFFORT = Effort(300, 0.92)
HIERARCHICAL = "hierarchical"
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


@dataclass(frozen=True)
class Pooled:
    """Draws of a graph built by `Population`, with chains and draws merged on the last axis."""

    population: Population
    priors: Mapping[str, Continuous]
    draws: dict[str, np.ndarray]
    divergences: int
    effort: Effort = EFFORT
    stats: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def convergence(self) -> dict[str, Any]:
        """The worst over every cell's parameters and the population's, and what it took."""
        reported = (x for name, x in self.draws.items() if not name.endswith(("_z", "_odds")))
        series = np.vstack([x.reshape(-1, x.shape[-1]) for x in reported])
        series = series[np.ptp(series, axis=1) != 0]  # levels that a horizon rules out are constant
        found = diagnose(series.T.reshape(CHAINS, -1, len(series)))
        r_hat, ess = found["r_hat"].max(), found["ess"].min()
        return {
            "r_hat": r_hat,
            "ess": ess,
            "divergences": self.divergences,
            "converged": bool(converged(r_hat, ess, self.divergences)),
            "tune": self.effort.tune,
            "target_accept": self.effort.target_accept,
            "draws": self.effort.draws * self.effort.thin,
        }

    @property
    def converged(self) -> bool:
        return bool(self.convergence["converged"])

    @cached_property
    def guide(self) -> dict[str, np.ndarray]:
        """Each (parameter, cell)'s rough likelihood: what its data add to the population."""
        if not self.priors:
            return {}
        free, between = self.draws["free"], self._variance("").mean(axis=-1, keepdims=True)
        return {"precision": (1 / free.var(axis=-1) - 1 / between).clip(0), "peak": free.mean(-1)}

    def _variance(self, prefix: str) -> np.ndarray:
        """(parameter, draw): between cells, on the free scale."""
        spreads = (self.draws.get(f"{prefix}{unit}_spread", [[0]]) for unit in ("person", "cell"))
        return np.asarray(sum(map(np.square, spreads)))

    def of_cells(self, cells: np.ndarray | int) -> dict[str, np.ndarray]:
        priors = enumerate(self.priors.items())
        return {name: prior.from_free(self.draws["free"][i, cells]) for i, (name, prior) in priors}

    def level_probability(self, name: str, cells: np.ndarray) -> np.ndarray:
        """(level, cell, draw), before the cells' own choices are seen."""
        share = self.draws[f"{name}_share"][:, self.population.condition[cells]]
        return shifted(share, np.exp(-self.draws[f"{name}_shift"][:, cells]))

    def mean(self, name: str, covariates: np.ndarray) -> np.ndarray:
        """(condition, draw): a continuous parameter's mean over people with these covariates."""
        index = list(self.priors).index(name)
        typical = self.draws["typical"][index]
        return self._over_people(
            "", index, covariates, lambda shift: self.priors[name].from_free(typical + shift)
        )

    def level_distribution(self, name: str, covariates: np.ndarray) -> np.ndarray:
        """(level, condition, draw): the same for the share of people at each level."""
        share = self.draws[f"{name}_share"]
        return self._over_people(f"{name}_", 0, covariates, lambda x: shifted(share, np.exp(-x)))

    def _over_people(
        self, prefix: str, index: int, covariates: np.ndarray, value: Callable[[Any], np.ndarray]
    ) -> np.ndarray:
        centre = covariates @ self.draws[f"{prefix}effect"][index] if len(covariates) else 0
        spread = np.sqrt(self._variance(prefix)[index])
        weighted = (w * value(centre + spread * z) for z, w in zip(NODES, WEIGHTS, strict=True))
        return np.asarray(sum(weighted)) / WEIGHTS.sum()


class PooledSampler:
    def __init__(
        self, graph: Any, population: Population, priors: Mapping[str, Continuous]
    ) -> None:
        nodes = [node.name for node in (*graph.free_RVs, *graph.deterministics)]
        self.sampler = Sampler(graph, [name for name in nodes if not name.endswith(SAMPLER_ONLY)])
        self.population, self.priors = population, priors

    def fit(
        self, rng: np.random.Generator, guide: Mapping[str, np.ndarray] | None = None, **data: Any
    ) -> Pooled:
        """Without a `guide` from an earlier fit, a pilot run gives one."""
        guide = guide or self._pooled(self.sampler.sample(PILOT, new_seed(rng), data)).guide
        run = partial(self.sampler.sample, seed=new_seed(rng), data={**guide, **data})
        worst = itemgetter("r_hat", "ess")
        trace = persevere(run, EFFORT, lambda trace: worst(self._pooled(trace).convergence))
        return self._pooled(trace)

    def _pooled(self, trace: Trace) -> Pooled:
        draws = {
            name: np.moveaxis(x.reshape(-1, *x.shape[2:]), 0, -1) for name, x in trace.draws.items()
        }
        return Pooled(
            self.population, self.priors, draws, trace.divergences, trace.effort, trace.stats
        )


type Mean = Callable[[np.ndarray], np.ndarray]  # from covariates to (condition, draw)


def over_sample(population: Population, mean: Mean) -> np.ndarray:
    """With groups in the sample's proportions, or a numeric predictor at its mean."""
    if population.predictor is None or population.is_numeric:
        return mean(np.zeros(population.covariates.shape[1]))
    shares = population.covariates.value_counts(normalize=True)
    return np.sum([share * mean(np.array(group)) for group, share in shares.items()], axis=0)


def _effects(population: Population, mean: Mean) -> Iterator[tuple[str, np.ndarray]]:
    predictor = population.predictor
    if predictor is None:
        return
    if population.is_numeric:
        rise = mean(np.array([0.5])) - mean(np.array([-0.5]))
        yield f"per unit of {predictor.name}", rise / predictor.std()
        return
    groups = population.covariates.groupby(predictor).first()
    means = {group: mean(row.to_numpy()) for group, row in groups.iterrows()}
    for first, second in combinations(means, 2):
        yield f"{predictor.name}: {second} − {first}", means[second] - means[first]


def describe_population(
    population: Population, means: Mapping[str, Mean], applies: Mapping[str, np.ndarray]
) -> tuple[dict[str, pd.DataFrame], xr.Dataset]:
    """Tables of population means, contrasts between conditions and the predictor's effects, and
    their draws. `applies` marks the conditions of a parameter that is not in all of them."""

    def difference(name: str, label: str, draws: np.ndarray) -> dict[str, Any]:
        positive = {"p_positive": (draws > 0).mean()}
        return {"parameter": name, "contrast": label, **summarise_draws(draws), **positive}

    conditions, labels = population.conditions, cell_labels(population.conditions)
    rows: dict[str, list] = {"population": [], "contrasts": [], "effects": []}
    variables = {}
    for name, mean in means.items():
        held = np.flatnonzero(applies.get(name, np.ones(len(labels))))
        draws = np.full_like(overall := over_sample(population, mean), np.nan)
        draws[held] = overall[held]
        variables[name] = (("chain", "draw", "condition"), draws.T.reshape(CHAINS, -1, len(labels)))
        rows["population"] += [
            {**conditions.iloc[i], "parameter": name, **summarise_draws(draws[i])} for i in held
        ]
        rows["contrasts"] += [
            difference(name, f"{labels[j]} − {labels[i]}", draws[j] - draws[i])
            for i, j in combinations(held, 2)
        ]
        rows["effects"] += [
            difference(name, label, effect[held].mean(axis=0))
            for label, effect in _effects(population, mean)
        ]
    dataset = xr.Dataset(variables, {"condition": labels})
    numbered = {dim: np.arange(dataset.sizes[dim]) for dim in ("chain", "draw")}
    return {name: pd.DataFrame(x) for name, x in rows.items()}, dataset.assign_coords(numbered)
