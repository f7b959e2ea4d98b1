"""What a player knows before a choice. Arrays are (arm, row) or (row,), a row per choice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuebandit.datasets.bandit import BanditData, BetaShape


@dataclass(frozen=True)
class Task:
    horizon: int
    arms: int = 2
    environment: BetaShape | None = None
    untried: float = 0.0  # the success rate that an untried arm is taken to have


@dataclass(frozen=True)
class Tally:
    """Counts alone, without the order in which they came."""

    task: Task
    trial: np.ndarray
    successes: np.ndarray
    failures: np.ndarray

    @property
    def pulls(self) -> np.ndarray:
        return self.successes + self.failures

    @property
    def rates(self) -> np.ndarray:
        return np.where(
            self.pulls > 0, self.successes / np.maximum(self.pulls, 1), self.task.untried
        )

    @property
    def belief(self) -> tuple[np.ndarray, np.ndarray]:
        """Each arm's Beta posterior, starting from the environment, or flat if that is unknown."""
        a, b = self.task.environment or (1, 1)
        return a + self.successes, b + self.failures


@dataclass(frozen=True)
class History(Tally):
    game: np.ndarray
    chosen: np.ndarray  # (arm, game, trial), all False on a missed trial
    rewarded: np.ndarray  # (game, trial)

    @classmethod
    def before(
        cls,
        task: Task,
        chosen: np.ndarray,
        rewarded: np.ndarray,
        game: np.ndarray,
        trial: np.ndarray,
    ) -> "History":
        def earlier(events: np.ndarray) -> np.ndarray:
            total = np.cumsum(events, axis=-1, dtype=np.int32) - events
            return np.take(
                total.reshape(task.arms, -1), game * events.shape[-1] + trial - 1, axis=1
            )

        successes, failures = earlier(chosen & rewarded), earlier(chosen & ~rewarded)
        return cls(task, trial, successes, failures, game, chosen, rewarded)

    @property
    def choice(self) -> np.ndarray:
        """The arm that was then chosen. For scoring: a model's features must not read it."""
        return self.chosen[:, self.game, self.trial - 1].argmax(axis=0)

    @cached_property
    def _last_answered(self) -> np.ndarray:
        numbers = np.arange(1, self.rewarded.shape[1] + 1)
        latest = np.maximum.accumulate(self.chosen.any(axis=0) * numbers, axis=1)
        return np.where(self.trial > 1, latest[self.game, self.trial - 2], 0)

    @cached_property
    def last_choice(self) -> np.ndarray:
        """True for the arm of the last answered trial; all False before the first."""
        last = self._last_answered
        return np.ascontiguousarray(self.chosen[:, self.game, last - 1]) & (last > 0)

    @property
    def last_reward(self) -> np.ndarray:
        return self.rewarded[self.game, self._last_answered - 1] & (self._last_answered > 0)

    @property
    def outcomes(self) -> np.ndarray:
        """(lag, arm, row): each arm's outcomes, latest first. +1 won, −1 lost, 0 no such pull."""
        by_pull = np.zeros(self.chosen.shape, np.int8)
        arm, game, trial = np.nonzero(self.chosen)
        pull = np.cumsum(self.chosen, axis=-1)[arm, game, trial] - 1
        by_pull[arm, game, pull] = np.where(self.rewarded[game, trial], 1, -1)
        lag = np.arange(max(self.pulls.max(), 1), dtype=np.int32)[:, None, None]
        wanted = self.pulls - 1 - lag
        return by_pull[np.arange(self.task.arms)[:, None], self.game, wanted] * (wanted >= 0)


def tasks(data: BanditData, untried: float = 0.0) -> list[Task]:
    return [
        Task(int(horizon), len(data.arms), data.environments.get(environment), untried)
        for environment, horizon in zip(
            data.cells["environment"], data.cells["horizon"], strict=True
        )
    ]


def histories(data: BanditData, untried: float = 0.0) -> Iterator[History]:
    """The history before each answered trial, cell by cell."""
    columns = [data.trials[name].values for name in ("game_number", "trial", "choice", "reward")]
    for task, rows in zip(tasks(data, untried), data.cell_rows(), strict=True):
        game, trial, choice, reward = (column[rows].astype(np.int64) for column in columns)
        chosen = np.zeros((task.arms, game[-1] + 1, task.horizon), bool)
        rewarded = np.zeros(chosen.shape[1:], bool)
        chosen[choice, game, trial - 1] = True
        rewarded[game, trial - 1] = reward
        yield History.before(task, chosen, rewarded, game, trial)
