"""What a pooled fit says of the population, on each parameter's own scale."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logit

from cuebandit.datasets.source import cell_labels
from cuebandit.inference.common import CHAINS, summarise_draws
from cuebandit.inference.sampler import MAX_R_HAT, MIN_POOLED_ESS, Effort, Sampler, diagnose
from cuebandit.models.pooling import Population, shifted
from cuebandit.models.priors import Beta

PILOT = Effort(150, 0.7, draws=50, max_depth=5)
EFFORTS = (Effort(300, 0.92), Effort(500, 0.98), Effort(1000, 0.997))
MAX_RUNS = 6
HIERARCHICAL = "hierarchical"
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


@dataclass(frozen=True)
class Pooled:
    """Draws of a graph built by `Population`, with chains and draws merged on the last axis."""

    population: Population
    priors: Mapping[str, Beta]
    draws: dict[str, np.ndarray]
    divergences: int
    effort: Effort = EFFORTS[0]
    runs: int = 1

    @cached_property
    def convergence(self) -> dict[str, Any]:
        """The worst over every cell's parameters and the population's, and what it took."""
        series = np.vstack([x.reshape(-1, x.shape[-1]) for x in self.draws.values()])
        found = pd.DataFrame(diagnose(x.reshape(CHAINS, -1)) for x in series)
        r_hat, ess = found["r_hat"].max(), found["ess"].min()
        return {
            "r_hat": r_hat,
            "ess": ess,
            "divergences": self.divergences,
            "converged": bool(
                r_hat <= MAX_R_HAT and ess >= MIN_POOLED_ESS and not self.divergences
            ),
            "tune": self.effort.tune,
            "target_accept": self.effort.target_accept,
            "draws": self.effort.draws * self.effort.thin * self.runs,
        }

    @property
    def guide(self) -> dict[str, np.ndarray]:
        """Each (parameter, cell)'s rough likelihood: what its data add to the population."""
        logits = logit(self.draws["unit"].clip(1e-12, 1 - 1e-12))
        between = self._variance("").mean(axis=-1, keepdims=True)
        return {
            "precision": (1 / logits.var(axis=-1) - 1 / between).clip(0),
            "peak": logits.mean(axis=-1),
        }

    def _variance(self, prefix: str) -> np.ndarray:
        """(parameter, draw): between cells, on the logit scale."""
        spreads = (self.draws.get(f"{prefix}{unit}_spread", [[0]]) for unit in ("person", "cell"))
        return np.asarray(sum(map(np.square, spreads)))

    def of_cell(self, cell: int) -> dict[str, np.ndarray]:
        units = zip(self.priors.items(), self.draws["unit"][:, cell], strict=True)
        return {name: prior.stretch(unit) for (name, prior), unit in units}

    def level_probability(self, cell: int) -> np.ndarray:
        """(level, draw), before the cell's own choices are seen."""
        share = self.draws["level_share"][:, self.population.condition[cell]]
        return shifted(share, np.exp(-self.draws["level_shift"][:, cell]))

    def mean(self, name: str, covariates: np.ndarray) -> np.ndarray:
        """(condition, draw): a continuous parameter's mean over people with these covariates."""
        index = list(self.priors).index(name)
        typical = logit(self.draws["typical"][index])
        return self._over_people(
            "", index, covariates, lambda shift: self.priors[name].from_logit(typical + shift)
        )

    def level_distribution(self, covariates: np.ndarray) -> np.ndarray:
        """(level, condition, draw): the same for the share of people at each level."""
        share = self.draws["level_share"]
        return self._over_people("level_", 0, covariates, lambda x: shifted(share, np.exp(-x)))

    def _over_people(
        self, prefix: str, index: int, covariates: np.ndarray, value: Callable[[Any], np.ndarray]
    ) -> np.ndarray:
        centre = covariates @ self.draws[f"{prefix}effect"][index] if len(covariates) else 0
        spread = np.sqrt(self._variance(prefix)[index])
        weighted = (w * value(centre + spread * z) for z, w in zip(NODES, WEIGHTS, strict=True))
        return np.asarray(sum(weighted)) / WEIGHTS.sum()


class PooledSampler:
    def __init__(self, graph: Any, population: Population, priors: Mapping[str, Beta]) -> None:
        nodes = [node.name for node in (*graph.free_RVs, *graph.deterministics)]
        self.sampler = Sampler(
            graph, [n for n in nodes if not n.endswith(("_z", "_odds", "_signed"))]
        )
        self.population, self.priors = population, priors

    def sample(self, effort: Effort, rng: np.random.Generator, **data: np.ndarray) -> Pooled:
        trace = self.sampler.sample(effort, rng, data)
        draws = {
            name: np.moveaxis(x.reshape(-1, *x.shape[2:]), 0, -1) for name, x in trace.draws.items()
        }
        return Pooled(self.population, self.priors, draws, trace.divergences, effort)

    def fit(self, rng: np.random.Generator, pilot: Pooled | None = None) -> Pooled:
        """Adds runs until the chains agree, and starts over with smaller steps on a divergence."""
        pooled = pilot or self.sample(PILOT, rng)
        for effort in EFFORTS:
            runs = []
            for _ in range(MAX_RUNS):
                runs.append(self.sample(effort, rng, **pooled.guide))
                pooled = _joined(runs)
                if pooled.divergences or pooled.convergence["converged"]:
                    break
            if not pooled.divergences:
                break
        return pooled


def _joined(runs: list[Pooled]) -> Pooled:
    """Each chain's runs end to end, thinned to the length of one."""

    def join(name: str) -> np.ndarray:
        shape = runs[0].draws[name].shape
        chains = [run.draws[name].reshape(*shape[:-1], CHAINS, -1) for run in runs]
        return np.concatenate(chains, axis=-1)[..., :: len(runs)].reshape(shape)

    draws = {name: join(name) for name in runs[0].draws}
    return replace(
        runs[0], draws=draws, divergences=sum(run.divergences for run in runs), runs=len(runs)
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


def describe(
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
