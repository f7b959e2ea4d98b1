"""Simulated cohorts: the built-in one, optimal play, and any model in any design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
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
from cuebandit.datasets.source import simulated_ids
from cuebandit.models.bandit import MODELS, optimal
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import Task
from cuebandit.models.bandit.play import as_rows, draw_parameters, play, policy_of
from cuebandit.models.priors import Continuous, Discrete

KNOWN_PLAYERS: list[tuple[str, dict[str, float]]] = [
    ("tau_switch", {"tau": 2, "gamma": 0.95}),
    ("tau_switch", {"tau": 5, "gamma": 0.95}),
    ("tau_switch", {"tau": 6, "gamma": 0.85}),
    ("tau_switch", {"tau": 8, "gamma": 0.9}),
    ("wsls", {"gamma": 0.9}),
    ("wsls", {"gamma": 0.7}),
    ("epsilon_greedy", {"epsilon": 0.1, "untried": 0}),
    ("epsilon_greedy", {"epsilon": 0.3, "untried": 0}),
    ("epsilon_decreasing", {"epsilon0": 0.8, "untried": 0}),
    ("pi_first", {"pi": 3, "gamma": 0.92, "untried": 0}),
]


@dataclass(frozen=True)
class Design:
    """A study: every person plays `games` games in each environment × horizon."""

    environments: Mapping[str, BetaShape] = field(default_factory=lambda: dict(ENVIRONMENTS))
    horizons: Sequence[int] = (8, 16)
    games: int = 50
    people: int = 10
    arms: int = 2

    def __post_init__(self) -> None:
        known_environments(list(self.environments), self.environments)
        require_between("The number of arms", self.arms, 2, MAX_ARMS)
        require_between("The number of people", self.people, 1, MAX_ROWS)
        require_between("The number of games", self.games, 1, MAX_ROWS)
        for horizon in self.horizons:
            require_between("The horizon", horizon, 1, MAX_HORIZON)
        total = self.people * self.trials
        require_between("The number of trials in this design", total, 1, MAX_ROWS)

    @property
    def trials(self) -> int:
        """Per person."""
        return self.games * len(self.environments) * sum(set(self.horizons))

    def tasks(self, untried: float | None = None) -> list[tuple[str, Task]]:
        return [
            (name, Task(horizon, self.arms, shape, untried or 0.0))
            for name, shape in self.environments.items()
            for horizon in sorted(set(self.horizons))
        ]

    def read(self, rows: pd.DataFrame, name: str, notes: Sequence[str] = ()) -> BanditData:
        arms = [str(arm + 1) for arm in range(self.arms)]
        data = read_bandit(rows, environments=self.environments, arms=arms)
        return replace(data, source=replace(data.source, name=name, notes=list(notes)))


def simulate_players(
    players: Sequence[tuple[Heuristic, Mapping[str, Any]]],
    design: Design,
    seed: int = 0,
    untried: float | None = None,
) -> pd.DataFrame:
    """Parameters that aren't given are drawn from the prior, per cell, and kept as `true_*`."""
    rng, cells = np.random.default_rng(seed), []
    for person, (model, given) in zip(simulated_ids(len(players)), players, strict=True):
        model = model.for_arms(design.arms)
        for environment, task in design.tasks(untried):
            _check(model, given, task)
            parameters = draw_parameters(model, task.horizon, rng) | model.held | dict(given)
            history = play(policy_of(model, parameters), task, design.games, rng)
            truth = {
                f"true_{name}": np.asarray(value)[history.trial - 1] if np.ndim(value) else value
                for name, value in parameters.items()
            }
            cells.append(
                as_rows(history, person, environment).assign(true_model=model.name, **truth)
            )
    return pd.concat(cells, ignore_index=True)


def _check(model: Heuristic, given: Mapping[str, Any], task: Task) -> None:
    if reason := model.obstacle(task):
        raise InputError(f"{model.name} can't be played: {reason}.")
    for name, value in given.items():
        require_one_of(f"parameter of {model.name}", name, model.priors)
        prior = model.priors[name]
        if isinstance(prior, Continuous):
            require_between(name, value, prior.lower, prior.upper)
        elif isinstance(prior, Discrete) and (
            np.shape(value) != ((task.horizon,) if prior.per_trial else ())
            or not np.isin(value, prior.levels(task.horizon)).all()
        ):
            raise InputError(
                f"{name} is {value}, which a game of {task.horizon} trials doesn't allow. "
                f"Give a value from its prior: {prior}."
            )


def built_in_cohort(seed: int = 0) -> BanditData:
    design = Design()
    rows = simulate_players([(MODELS[name], given) for name, given in KNOWN_PLAYERS], design, seed)
    notes = [
        f"{person} plays {name} with " + ", ".join(f"{k} = {v}" for k, v in given.items()) + "."
        for person, (name, given) in zip(simulated_ids(design.people), KNOWN_PLAYERS, strict=True)
    ]
    return design.read(rows, "simulated-cohort", notes)


def optimal_rows(design: Design, seed: int = 0) -> pd.DataFrame:
    rng, cells = np.random.default_rng(seed), []
    people = simulated_ids(design.people) if design.people > 1 else ["simulated-optimal"]
    for person, (environment, task) in product(people, design.tasks()):
        if reason := optimal.obstacle(task):
            raise InputError(f"No optimal play: {reason}. Use a shorter horizon.")
        history = play(optimal.optimal_policy, task, design.games, rng)
        cells.append(as_rows(history, person, environment))
    return pd.concat(cells, ignore_index=True)
