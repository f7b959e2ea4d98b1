"""What a player knows before a choice. Arrays are (arm, row) or (row,), a row per choice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cuebandit.datasets.bandit import BanditData
from cuebandit.models.bandit.task import Task, tasks


@dataclass(frozen=True)
class Record:
    """Whole games. Arrays are (game, trial), or (arm, game, trial)."""

    chosen: np.ndarray  # all False on a missed trial
    reward: np.ndarray
    scored: np.ndarray
    loss: np.ndarray | None = None
    forgone: np.ndarray | None = None  # NaN where none was shown
    offered: np.ndarray | None = None

    @property
    def shown(self) -> np.ndarray:
        """True for the arm that a forgone outcome belongs to."""
        assert self.forgone is not None
        passed_over = ~self.chosen if self.offered is None else self.offered & ~self.chosen
        return passed_over & self.chosen.any(axis=0) & ~np.isnan(self.forgone)

    def totals(self, task: Task) -> "Tally":
        """A row per game, at its end."""
        won = self.reward > task.rewards.centre
        counts = ((self.chosen & outcome).sum(axis=-1) for outcome in (won, ~won))
        return Tally(task, np.full(len(won), task.horizon + 1), *counts)

    @classmethod
    def joined(cls, parts: Sequence["Record"]) -> "Record":
        names = (name for name, x in vars(parts[0]).items() if x is not None)
        return cls(**{n: np.concatenate([getattr(x, n) for x in parts], -2) for n in names})

    def only(self, games: np.ndarray | slice) -> "Record":
        return Record(**{n: x[..., games, :] for n, x in vars(self).items() if x is not None})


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
    """Where rewards are points, a success is a reward above their average."""

    game: np.ndarray
    record: Record
    last_answered: np.ndarray  # that trial's number, or 0 before the first
    opens: np.ndarray | None = None  # whether each game is its cell's first; by default, all are
    carried: Any = None  # (..., game): the sum of a model's `carry` over the cell's earlier games

    @classmethod
    def of(cls, task: Task, record: Record, opens: np.ndarray | None = None) -> "History":
        """Before each answered trial."""
        answered, won = record.chosen.any(axis=0), record.reward > task.rewards.centre
        game, step = np.nonzero(answered)

        def earlier(events: np.ndarray) -> np.ndarray:
            total = np.cumsum(events, axis=-1, dtype=np.int32) - events
            return total.reshape(task.arms, -1).take(game * events.shape[-1] + step, axis=1)

        successes, failures = earlier(record.chosen & won), earlier(record.chosen & ~won)
        last = np.where(np.diff(game, prepend=-1) == 0, np.roll(step, 1) + 1, 0)
        return cls(task, step + 1, successes, failures, game, record, last, opens)

    def carrying(self, carry: Callable[[Tally], np.ndarray]) -> "History":
        if self.carried is not None:
            return self
        added = carry(self.record.totals(self.task))
        before, games = added.cumsum(axis=-1) - added, np.arange(added.shape[-1])
        first = games if self.opens is None else np.maximum.accumulate(games * self.opens)
        return replace(self, carried=before - before[..., first])

    @property
    def chosen(self) -> np.ndarray:
        return self.record.chosen

    @property
    def rewarded(self) -> np.ndarray:
        return self.record.reward > self.task.rewards.centre

    def _now(self, grid: np.ndarray) -> np.ndarray:
        return grid[..., self.game, self.trial - 1]

    @cached_property
    def choice(self) -> np.ndarray:
        """The arm that was then chosen. For scoring: a model's features must not read it."""
        return self._now(self.chosen).argmax(axis=0)

    @property
    def scored(self) -> np.ndarray:
        return self._now(self.record.scored)

    @property
    def offer(self) -> dict[str, np.ndarray]:
        """The arms on offer, unless all always are."""
        return {} if self.record.offered is None else {"offered": self._now(self.record.offered)}

    @property
    def outcome(self) -> dict[str, np.ndarray]:
        """What the trial then taught. For `learn` alone."""
        record = self.record
        taught = {"chosen": self._now(record.chosen), "reward": self._now(record.reward)}
        if record.loss is not None:
            taught["loss"] = self._now(record.loss)
        if record.forgone is not None:
            forgone = self._now(record.forgone)
            shown = self.offer.get("offered", True) & ~taught["chosen"] & ~np.isnan(forgone)
            taught |= {"forgone": np.nan_to_num(forgone), "shown": shown}
        return taught

    @cached_property
    def last_choice(self) -> np.ndarray:
        """True for the arm of the last answered trial; all False before the first."""
        last = self.last_answered
        return np.ascontiguousarray(self.chosen[:, self.game, last - 1]) & (last > 0)

    @property
    def last_reward(self) -> np.ndarray:
        reward = self.record.reward[self.game, self.last_answered - 1]
        return (reward > self.task.rewards.centre) & (self.last_answered > 0)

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


def history_of(data: BanditData, task: Task, rows: np.ndarray | slice) -> History:
    """The history before each of these answered trials, which make up whole games."""
    game = np.cumsum(np.diff(data.game_of_row[rows], prepend=-1) != 0) - 1
    step = data.trials["trial"].values[rows].astype(int) - 1

    def grid(values: np.ndarray) -> np.ndarray:
        whole = np.zeros((*values.shape[:-1], game[-1] + 1, task.horizon), values.dtype)
        whole[..., game, step] = values
        return whole

    names = ("reward", "scored", "loss", "forgone", "offered")
    parts = {
        name: grid(data.trials[name].values[..., rows]) for name in names if name in data.trials
    }
    chosen = data.trials["choice"].values[rows] == np.arange(task.arms)[:, None]
    opens = data.trials["game_number"].values[rows][np.diff(game, prepend=-1) > 0] == 0
    return History.of(task, Record(grid(chosen), **parts), opens)


def histories(data: BanditData, untried: float | None = None) -> Iterator[History]:
    """Cell by cell."""
    for task, rows in zip(tasks(data, untried), data.cell_rows(), strict=True):
        yield history_of(data, task, rows)
