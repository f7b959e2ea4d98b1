"""Fit a pooled model, and read the population off its draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from cuebandit.datasets.formulas import GAME
from cuebandit.datasets.regression import place
from cuebandit.inference.common import new_seed
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.sampler import (
    BY_CLASS,
    BY_PERSON,
    NUTS,
    Effort,
    Plan,
    Sampler,
    Trace,
    converged,
    diagnose,
    persevere,
)
from cuebandit.models.pooling import FREE, MEMBERSHIP, ROOT, Population, Z, shifted, upward_odds
from cuebandit.models.symbolic import building

HIERARCHICAL, GUIDED, HANDED_OVER = "hierarchical", "guided HMC", "NUTS (guided HMC failed)"
DRAWS = 500  # kept from each chain
NUTS_PLAN = Plan(Effort(500, 0.9, draws=DRAWS), (2, 6, 18))
# Going on costs far less than NUTS does, however poor the first draws look.
GUIDED_PLAN = Plan(
    Effort(200, 0.8, draws=DRAWS),
    (1, 1.4, 2, 3, 5, 8, 12),
    1.5,
    ((200, 0.92), (200, 0.98)),
)
LOGISTIC_VARIANCE = np.pi**2 / 3  # of the latent number behind an ordered parameter's level
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(31)

type Numbers = Mapping[str, Any]  # other values for some of the formulas' numeric columns


@dataclass(frozen=True)
class Pooled:
    """Draws of a graph built by `Population`. Where methods take rows `at`, those are like the
    rows of the regression's frame."""

    population: Population
    trace: Trace
    sampler: str

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """With chains and draws merged on the last axis."""
        merged = {name: x.reshape(-1, *x.shape[2:]) for name, x in self.trace.draws.items()}
        return {name: np.moveaxis(x, 0, -1) for name, x in merged.items()}

    @property
    def nodes(self) -> dict[str, np.ndarray]:
        """Those of the PyMC model."""
        others = (FREE, ROOT, BY_PERSON, BY_CLASS)
        return {name: x for name, x in self.draws.items() if name not in others}

    @cached_property
    def checks(self) -> dict[str, dict[str, np.ndarray]]:
        """R-hat and ESS of every cell's parameters, and of the population's."""
        # A rare class has too few visits for an R-hat, so its odds are checked in their place.
        unchecked = (Z, ROOT, BY_PERSON, MEMBERSHIP, *[BY_CLASS] * (self.population.classes == 1))
        found = {name: x for name, x in self.trace.draws.items() if name not in unchecked}
        if GAME in self.population.frame:  # each cell's first game stands for the rest
            found[FREE] = found[FREE][..., self.population.frame[GAME] == 1]
        for name in self.population.ordinal:  # the odds matter only as shares
            odds = np.exp(found[f"{name}_odds"])
            found[f"{name}_odds"] = odds / odds.sum(axis=2, keepdims=True)
        return dict(zip(found, in_threads(diagnose, found.values()), strict=True))

    @cached_property
    def convergence(self) -> dict[str, Any]:
        """The worst of the checks, and what it took. A value that never varies has none."""
        r_hat, ess = (
            np.concatenate([own[key].ravel() for own in self.checks.values()])
            for key in ("r_hat", "ess")
        )
        worst = np.fmax.reduce(r_hat), np.fmin.reduce(ess)
        effort, divergences = self.trace.effort, self.trace.divergences
        return {
            "sampler": self.sampler,
            "r_hat": worst[0],
            "ess": worst[1],
            "divergences": divergences,
            "retries": self.trace.retries,
            "converged": bool(converged(*worst, divergences)),
            "tune": effort.tune,
            "target_accept": effort.target_accept,
            "draws": effort.iterations,
        }

    @property
    def converged(self) -> bool:
        return bool(self.convergence["converged"])

    @property
    def class_probabilities(self) -> np.ndarray:
        """(class, person)"""
        return softmax(self.draws[BY_CLASS].astype(float), axis=0).mean(axis=-1)

    def of_cells(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        priors = enumerate(self.population.priors.items())
        return {name: prior.from_free(self.draws[FREE][i, cells]) for i, (name, prior) in priors}

    def level_probability(self, name: str, cells: np.ndarray, step: int = 1) -> np.ndarray:
        """(level, cell, draw) at every `step`th draw, before the cells' own choices are seen."""
        shift = self.draws[FREE][self.population.names.index(name), cells, ::step]
        shares = self._shares(name, self.population.frame.iloc[cells], step)
        lean = upward_odds(shares, self.population.ordinal[name].allowed[:, cells, None])
        return shifted(shares, lean * np.exp(-shift))

    def covariance(self, first: str, second: str) -> np.ndarray:
        """(shift, shift, draw): between a person's shifts in two parameters."""
        names, root = self.population.names, self.draws[ROOT]
        rows = root.reshape(len(names), -1, *root.shape[1:])
        return np.einsum("asd,bsd->abd", rows[names.index(first)], rows[names.index(second)])

    def variances(self, name: str) -> np.ndarray:
        """(occasion, draw): between people, on the free scale."""
        own = np.diagonal(self.covariance(name, name)).T[: len(self.population.occasions)]
        return own + LOGISTIC_VARIANCE * (name in self.population.ordinal)

    def mean(self, name: str, at: pd.DataFrame, numbers: Numbers | None = None) -> np.ndarray:
        """(row, draw): the mean over people, on the parameter's own scale."""
        if name in self.population.ordinal:
            levels = self.population.ordinal[name].levels
            return np.tensordot(levels, self.level_distribution(name, at, numbers), 1)
        prior, terms = self.population.priors[name], self.population.terms(name)
        baseline = self.population.regression.baseline(terms, at)
        typical = prior.to_free(self.draws[f"{name}_typical"][baseline])
        return self._over_people(name, at, numbers, lambda x: prior.from_free(typical + x))

    def level_distribution(
        self, name: str, at: pd.DataFrame, numbers: Numbers | None = None
    ) -> np.ndarray:
        """(level, row, draw): the share of people at each level."""
        shares = self._shares(name, at)
        return self._over_people(name, at, numbers, lambda x: shifted(shares, np.exp(-x)))

    def _shares(self, name: str, at: pd.DataFrame, step: int = 1) -> np.ndarray:
        population = self.population
        horizons = population.frame[["horizon"]]
        example = horizons.drop_duplicates().index[place(horizons, at[["horizon"]])]
        baseline = population.regression.baseline(population.terms(name), at)
        odds = np.exp(self.draws[f"{name}_odds"][:, baseline, ::step])[
            population.ordinal[name].kind
        ]
        odds *= population.ordinal[name].allowed[:, example, None]
        return odds / odds.sum(axis=0)

    def _over_people(
        self, name: str, at: pd.DataFrame, numbers: Numbers | None, value: Callable
    ) -> np.ndarray:
        population, centre, moved = self.population, 0, at.assign(**numbers or {})
        if terms := population.terms(name):
            columns = population.regression.columns(terms, moved)
            centre = columns @ self.draws[f"{name}_effects"]
        loadings = population.loadings(at.assign(**moved.filter([GAME])))
        spread = np.sqrt(
            np.einsum("ra,abd,rb->rd", loadings, self.covariance(name, name), loadings)
        )
        weighted = (w * value(centre + spread * z) for z, w in zip(NODES, WEIGHTS, strict=True))
        return np.asarray(sum(weighted)) / WEIGHTS.sum()


class PooledSampler:
    """For one graph, whose data may be swapped for others of the same shape."""

    def __init__(self, graph: Any, population: Population) -> None:
        self.graph, self.population = graph, population

    @cached_property
    def _guided(self) -> Any:
        from cuebandit.inference.guide import Density
        from cuebandit.inference.guided import Guided

        return Guided(Density(self.graph, self.population))

    @cached_property
    def _nuts(self) -> Sampler:
        with building():
            return Sampler(self.graph, [*(node.name for node in self.graph.free_RVs), FREE, ROOT])

    def fit(
        self,
        rng: np.random.Generator,
        data: Mapping[str, np.ndarray] | None = None,
        method: str = "",
        progress: Callable[[float], None] = lambda done: None,
    ) -> Pooled:
        """By the fast sampler, unless `method` asks for NUTS or the fast one fails its checks.
        NUTS can't move people between classes."""
        seed, data = new_seed(rng), data or {}
        if method != NUTS:
            run = self._guided.runs(seed, data, progress, GUIDED_PLAN.caution[-1][1])
            fast = self._checked(run, GUIDED, GUIDED_PLAN)
            if fast.converged or self.population.classes > 1:
                return fast
        run, sampler = (
            partial(self._nuts.sample, seed=seed, data=data),
            "NUTS" if method == NUTS else HANDED_OVER,
        )
        return self._checked(run, sampler, NUTS_PLAN)

    def _checked(self, run: Callable[[Effort], Trace], sampler: str, plan: Plan) -> Pooled:
        latest: list[Pooled] = []

        def noted(effort: Effort) -> Trace:
            latest[:] = [Pooled(self.population, run(effort), sampler)]
            return latest[0].trace

        def worst(_: Trace) -> tuple[float, float]:
            return latest[0].convergence["r_hat"], latest[0].convergence["ess"]

        persevere(noted, plan, worst)
        return latest[0]
