"""The models fitted to simulated optimal play, in the conditions of the user's data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cuebandit.inference.bandit import exact, predictive
from cuebandit.inference.bandit.estimates import exploiting_by_trial, parameter_rows, with_derived
from cuebandit.inference.bandit.likelihood import by_level, probabilities
from cuebandit.inference.common import TAILS, generator
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.collapse import Collapsed, collapse
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History, Task
from cuebandit.models.bandit.play import play

GAMES = 10_000  # with 500, one run in five gets the order of the models wrong
MAX_TRIALS = 160_000
SETS, GRID = 500, 200


@dataclass
class OptimalPlay:
    task: Task
    seed: int

    def __post_init__(self) -> None:
        self._cells: dict[str, Collapsed] = {}
        self._ranges: dict[tuple[str, int], dict[str, np.ndarray]] = {}

    @cached_property
    def history(self) -> History:
        task = self.task
        rng = generator(self.seed, "optimal", task.horizon, task.environment)
        return play(optimal.optimal_policy, task, min(GAMES, MAX_TRIALS // task.horizon), rng)

    def _cell(self, model: Heuristic) -> Collapsed:
        if model.name not in self._cells:
            self._cells[model.name] = collapse(model, self.history)
        return self._cells[model.name]

    def fit(self, model: Heuristic) -> dict[str, pd.DataFrame]:
        cell = self._cell(model)
        grid = exact.integrate(model, cell)
        averages = predictive.average(model, cell, grid.points, grid.weights)
        mass, horizon = averages.level_probability, self.task.horizon
        rows = parameter_rows(model, grid.points, grid.weights, cell.levels, mass, self.task.arms)
        score = {"games": len(self.history.rewarded), "agreement": averages.agreement}
        tables = {"parameters": pd.DataFrame(rows), "scores": pd.DataFrame([score])}
        if model.exploiting:
            by_trial = exploiting_by_trial(model, cell.levels, mass, horizon)
            tables["exploiting"] = pd.DataFrame(
                {"trial": range(1, horizon + 1), "probability": by_trial}
            )
        return tables

    def estimates_from(self, model: Heuristic, games: int) -> dict[str, np.ndarray]:
        """Median and 95% range of each posterior mean, over sets of this many optimal games.

        For models with one continuous parameter. The sets are resampled from the pool of games.
        """
        if (model.name, games) not in self._ranges:
            self._ranges[model.name, games] = self._resample(model, games)
        return self._ranges[model.name, games]

    def _resample(self, model: Heuristic, games: int) -> dict[str, np.ndarray]:
        cell, pool = self._cell(model), len(self.history.rewarded)
        picks = generator(self.seed, "sets", games).integers(pool, size=SETS * games)
        sets = csr_array(
            (np.ones(len(picks)), (np.arange(SETS).repeat(games), picks)), (SETS, pool)
        )
        counts = cell.counts_of(sets @ cell.patterns_by(self.history.game))[:, 0]
        ((name, prior),) = model.continuous.items()
        points = {name: prior.quantile((np.arange(GRID) + 0.5) / GRID)}
        p = np.concatenate([p for _, p in probabilities(model, cell, points)], axis=-1)
        mass = by_level(counts, p)  # (set, level, point)
        mass = np.exp(np.maximum(mass - mass.max(axis=(1, 2), keepdims=True), -50))
        total = mass.sum(axis=(1, 2))
        means = {
            n: mass.sum(axis=1) @ x for n, x in with_derived(model, points, self.task.arms).items()
        }
        if model.discrete:
            means[model.discrete[0]] = mass.sum(axis=2) @ cell.levels
        return {n: np.quantile(x / total, (0.5, *TAILS)) for n, x in means.items()}
