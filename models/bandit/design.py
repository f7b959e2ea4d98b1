"""A study to simulate: one described by a few numbers, or one like a real data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import (
    ENVIRONMENTS,
    BanditData,
    BetaShape,
    known_environments,
    read_bandit,
)
from cuebandit.datasets.errors import InputError, require_between, require_one_of
from cuebandit.datasets.limits import MAX_ARMS, MAX_HORIZON, MAX_ROWS
from cuebandit.datasets.rewards import Rewards
from cuebandit.models.bandit.schedule import FIXED, RATES, Schedule, draw_schedule, schedule_like
from cuebandit.models.bandit.task import Task, tasks

POINTS = Rewards(binary=False, centre=50, span=40, noise=64)


@dataclass(frozen=True)
class Design:
    """Every person plays `games` games in each environment × horizon.

    By default that is the 2011 paper's design or, with `rates` of `reversal` or `drift`, one game
    of 200 trials. `forced` is how many trials at the start of each game are forced, and `offered`
    how many of the arms are on offer on each trial. `losses` implies `points`. With `like`, people
    take turns at the games of a data set's participants, and only `people` may be given beside it.
    """

    environments: Mapping[str, BetaShape] = field(default_factory=dict)
    horizons: Sequence[int] = ()
    games: int | None = None
    people: int = 10
    arms: int = 2
    rates: str = FIXED
    points: bool = False
    forced: int = 0
    forgone: bool = False
    losses: bool = False
    offered: int | None = None
    like: BanditData | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_between("The number of people", self.people, 1, MAX_ROWS)
        require_one_of("kind of rates", self.rates, RATES)
        if not isinstance(self.like, BanditData | None):
            raise InputError("`like` takes data that were read: like=bandit_data('study.csv').")
        fixed = self.rates == FIXED
        if self.environments and not fixed:
            raise InputError(
                f"With {self.rates} there is no environment to draw rates from. Drop it."
            )
        usual = {
            "environments": self.environments or (dict(ENVIRONMENTS) if fixed else {}),
            "horizons": tuple(self.horizons) or ((8, 16) if fixed else (200,)),
            "games": (50 if fixed else 1) if self.games is None else self.games,
        }
        for name, value in usual.items():
            object.__setattr__(self, name, value)
        if self.like and replace(self, like=None) != Design(people=self.people):
            raise InputError("--like gives the whole design. Beside it, give only --people.")
        known_environments(list(self.environments), self.environments)
        require_between("The number of arms", self.arms, 2, MAX_ARMS)
        require_between("The number of games", self.games or 0, 1, MAX_ROWS)
        require_between("The number of arms on offer", self.offered or self.arms, 2, self.arms)
        for horizon in self.horizons:
            require_between("The horizon", horizon, 1, MAX_HORIZON)
            require_between("The number of forced trials", self.forced, 0, horizon - 1)
        if self.forgone and ((self.offered or self.arms) > 2 or self.losses):
            raise InputError("A forgone outcome needs two arms on offer, and no losses.")
        require_between(
            "The number of trials in this design", self.people * self.trials, 1, MAX_ROWS
        )

    @property
    def trials(self) -> int:
        """Per person."""
        if self.like:
            return len(self.like.game_of_row) // len(self.like.people)
        return (self.games or 0) * sum(task.horizon for _, task in self.tasks())

    @property
    def recipe(self) -> str:
        """Differs between designs that do."""
        return repr((self, self.like and (self.like.source.checksum, self.like.source.options)))

    def tasks(self, untried: float | None = None) -> list[tuple[str, Task]]:
        if self.like:
            return list(zip(self.like.cells["environment"], tasks(self.like, untried), strict=True))
        shared: dict[str, Any] = {
            "rewards": POINTS if self.points or self.losses else Rewards(),
            "fixed_rates": self.rates == FIXED,
            "forced": self.forced > 0,
            "forgone": self.forgone,
            "losses": self.losses,
            "all_offered": (self.offered or self.arms) == self.arms,
        }
        shapes: Mapping[str, Any] = self.environments or {self.rates: None}
        return [
            (name, Task(horizon, self.arms, shape, untried or 0.0, **shared))
            for name, shape in shapes.items()
            for horizon in sorted(set(self.horizons))
        ]

    def cells(
        self, person: int, untried: float | None, rng: np.random.Generator
    ) -> Iterator[tuple[dict[str, Any], Task, Schedule]]:
        """One person's conditions, each with its labels and its games."""
        if not self.like:
            for name, task in self.tasks(untried):
                games = draw_schedule(
                    task, self.games or 0, rng, self.rates, self.forced, self.offered or 0
                )
                yield {"environment": name, "horizon": task.horizon}, task, games
            return
        real, needed = self.like, tasks(self.like, untried)
        model = real.people[person % len(real.people)]
        for cell in np.flatnonzero(real.cells["participant"] == model).tolist():
            labels = real.conditions.iloc[cell].drop([] if real.known_horizon else ["horizon"])
            yield labels.to_dict(), needed[cell], schedule_like(real, cell, needed[cell], rng)

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which its rows are read as they were meant."""
        task = self.tasks()[0][1]
        shapes = self.like.environments if self.like else self.environments
        return {
            "environments": shapes,
            "arms": [str(arm + 1) for arm in range(task.arms)],
            "rates": "fixed" if task.fixed_rates else "changing",
            "rewards": "binary" if task.rewards.binary else "points",
            "horizon": None if task.known_horizon else "none",
            "by": list(self.like.conditions)[2:] if self.like else [],
        }

    def read(self, rows: pd.DataFrame, name: str, notes: Sequence[str] = ()) -> BanditData:
        present = {
            name: x
            for name, x in self.reading["environments"].items()
            if name in set(rows["environment"].unique())
        }
        known = rows.loc[:, ~rows.columns.str.startswith("true_")]
        reading: dict[str, Any] = self.reading | {"environments": present}
        data = read_bandit(known, **reading)
        source = replace(data.source, name=name, notes=list(notes))
        # The players' priors were on this scale, which the rows would only estimate.
        return replace(data, source=source, rewards=self.tasks()[0][1].rewards)


def require_distinct(designs: Sequence[Design]) -> None:
    if not designs or len({design.recipe for design in designs}) < len(designs):
        raise InputError("Give one or more designs, each once.")
