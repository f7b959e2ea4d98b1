"""The models fitted to simulated optimal play, in the conditions of the user's data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cuebandit.inference.bandit import density, estimates
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.density import from_free
from cuebandit.inference.bandit.describe import agreement, average
from cuebandit.inference.bandit.posterior import integrated
from cuebandit.inference.bandit.predictive import Pairs, predictions
from cuebandit.inference.common import TAILS, generator
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.play import play
from cuebandit.models.bandit.schedule import draw_schedule
from cuebandit.models.bandit.task import Task
from cuebandit.models.bandit.terms import one_hot

GAMES = 10_000  # with 500, one run in five gets the order of the models wrong
MAX_TRIALS = 160_000
SETS, PAPER_GAMES = 500, 50


type Ranges = dict[str, np.ndarray]  # each parameter's median estimate, and the ends of its range


@dataclass(frozen=True)
class Benchmark:
    """What is kept of one condition's optimal play."""

    tables: dict[str, dict[str, pd.DataFrame]]  # by model
    as_in_paper: dict[str, Ranges]  # by model
    of_rule: dict[int, Ranges]  # by the number of games


def benchmark(
    task: Task,
    seed: int,
    fitted: Sequence[Heuristic],
    published: Sequence[Heuristic],
    rule_sizes: Sequence[tuple[Heuristic, int]],
) -> Benchmark:
    games = OptimalPlay(task, seed)
    ranges = cache(games.estimates_from)
    return Benchmark(
        {model.name: games.fit(model) for model in fitted},
        {model.name: ranges(model, PAPER_GAMES) for model in published},
        {size: ranges(rule, size) for rule, size in rule_sizes},
    )


@dataclass(frozen=True)
class OptimalPlay:
    """The optimal player often repeats a whole game, so each is kept once, with its count."""

    task: Task
    seed: int
    _batches: dict[Heuristic, Batch] = field(default_factory=dict)

    @cached_property
    def _games(self) -> tuple[History, np.ndarray]:
        task = self.task
        rng = generator(self.seed, "optimal", task.horizon, task.environment)
        schedule = draw_schedule(task, min(GAMES, MAX_TRIALS // task.horizon), rng)
        played = play(optimal.optimal_policy, task, schedule, rng)
        # Its choices follow from its rewards, and the last reward changes none.
        outcomes = np.packbits(played.rewarded[:, :-1], axis=1)
        codes = pd.factorize(np.array([row.tobytes() for row in outcomes], object))[0]
        _, kept, times = np.unique(codes, return_index=True, return_counts=True)
        return History.of(task, played.record.only(kept)), times

    def _batch(self, model: Heuristic) -> Batch:
        if model not in self._batches:
            history, times = self._games
            rows = np.arange(len(history.trial))
            self._batches[model] = Batch(
                np.zeros(1, int), rows, 0 * rows, history, model, times=times[history.game]
            )
        return self._batches[model]

    def fit(self, model: Heuristic) -> dict[str, pd.DataFrame]:
        batch, rng, times = self._batch(model), generator(self.seed), self._games[1]
        grid = density.integrate(batch, batch.packed, rng)
        if not grid.exact:
            return {}
        posterior, (averages, _) = (
            integrated(batch, grid, 1, rng),
            average(batch, grid, Pairs.of(batch)),
        )
        margins, horizon = dict(averages.margins()), self.task.horizon
        summary = ["parameter", "mean", "sd", "lower", "upper"]
        tables = {
            "parameters": estimates.parameter_table(batch, posterior, margins)[summary],
            "scores": pd.DataFrame(
                {"games": times.sum(), "agreement": agreement(batch, averages.by_row()["p"])}
            ),
        }
        if model.says_when_exploiting:
            by_trial = estimates.exploiting_by_trial(model, margins, horizon, 1)[0]
            tables["exploiting"] = pd.DataFrame(
                {"trial": range(1, horizon + 1), "probability": by_trial}
            )
        return tables

    def estimates_from(self, model: Heuristic, games: int) -> Ranges:
        """Median and 95% range of each posterior mean, over sets of this many optimal games.

        For models with one continuous parameter. The sets are resampled from the pool of games.
        """
        batch, (history, times) = self._batch(model), self._games
        rng = generator(self.seed, "sets", games)
        picks = np.arange(len(times)).repeat(times)[rng.integers(times.sum(), size=SETS * games)]
        place = (np.arange(SETS).repeat(games), picks)
        sets = csr_array((np.ones(len(picks)), place), (SETS, len(times)))
        packed = batch.regrouped(sets @ one_hot(history.game))
        grid = density.integrate(batch, packed, rng, intervals=False)
        points, levels = from_free(model, grid.free), batch.terms.levels
        smooth = estimates.with_derived(model, points, self.task.arms)
        means = {name: (grid.weights * x).sum(axis=1) for name, x in smooth.items()}
        if levels.priors:
            chunks = predictions(batch, packed, points, grid.weights.shape)
            mass = sum((x.level_mass * grid.weights[:, None, x.chunk]).sum(axis=-1) for x in chunks)
            means |= {name: mass @ values for name, values in levels.values.items()}
        return {name: np.quantile(x, (0.5, *TAILS)) for name, x in means.items()}
