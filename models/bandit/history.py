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
    untried: float = 0.0  # the success rate that `Tally.rates` gives an untried arm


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
    def arm(self) -> np.ndarray:
        """Each arm's own number, from 0."""
        return np.broadcast_to(np.arange(self.task.arms)[:, None], self.successes.shape)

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

    @property
    def outcome(self) -> dict[str, np.ndarray]:
        """What the trial then taught. For `learn` alone."""
        now = (self.game, self.trial - 1)
        return {"chosen": self.chosen[:, *now], "reward": self.rewarded[now]}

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


def tasks(data: BanditData, untried: float | None = None) -> list[Task]:
    return [
        Task(int(horizon), len(data.arms), data.environments.get(environment), untried or 0.0)
        for environment, horizon in zip(
            data.cells["environment"], data.cells["horizon"], strict=True
        )
    ]


def history_of(data: BanditData, task: Task, rows: np.ndarray | slice) -> History:
    """The history before each of these answered trials, which make up whole games."""
    trial, choice, reward = (
        data.trials[name].values[rows] for name in ("trial", "choice", "reward")
    )
    trial, game = trial.astype(int), np.cumsum(np.diff(data.game_of_row[rows], prepend=-1) != 0) - 1
    chosen = np.zeros((task.arms, game[-1] + 1, task.horizon), bool)
    rewarded = np.zeros(chosen.shape[1:], bool)
    chosen[choice, game, trial - 1] = True
    rewarded[game, trial - 1] = reward
    return History.before(task, chosen, rewarded, game, trial)


def histories(data: BanditData, untried: float | None = None) -> Iterator[History]:
    """Cell by cell."""
    for task, rows in zip(tasks(data, untried), data.cell_rows(), strict=True):
        yield history_of(data, task, rows)
