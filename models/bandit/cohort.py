"""Simulated cohorts: the built-in one, optimal play, and any model in any design."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError, require_between, require_one_of
from cuebandit.datasets.source import simulated_ids
from cuebandit.models.bandit import MODELS, optimal
from cuebandit.models.bandit.design import Design
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.play import (
    as_rows,
    draw_luck,
    draw_parameters,
    play,
    played_in_turn,
)
from cuebandit.models.bandit.schedule import Schedule
from cuebandit.models.bandit.task import Task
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


class Cell(NamedTuple):
    """All that is drawn for a cell before its games are played."""

    number: int
    labels: dict[str, Any]
    parameters: dict[str, Any]
    schedule: Schedule
    luck: np.ndarray


def simulate_players(
    players: Sequence[tuple[Heuristic, Mapping[str, Any]]],
    design: Design,
    seed: int = 0,
    untried: float | None = None,
    first: int = 0,
) -> pd.DataFrame:
    """Parameters that aren't given are drawn from the prior, per cell, and kept as `true_*`.

    `first` is how many of the design's people come before these.
    """
    rng, alike = np.random.default_rng(seed), defaultdict[tuple[Heuristic, Task], list[Cell]](list)
    ready = {model: model.for_task(design.tasks()[0][1]) for model, _ in players}
    numbers = count()
    for index, (person, (player, given)) in enumerate(
        zip(simulated_ids(len(players)), players, strict=True)
    ):
        model = ready[player]
        for labels, task, schedule in design.cells(first + index, untried, rng):
            _check(model, given, task)
            parameters = draw_parameters(model, task.horizon, rng) | model.held | dict(given)
            named, luck = {"participant": person, **labels}, draw_luck(schedule, rng)
            alike[model, task].append(Cell(next(numbers), named, parameters, schedule, luck))
    rows = dict(pair for key, cells in alike.items() for pair in _played_together(*key, cells))
    return pd.concat([rows[number] for number in sorted(rows)], ignore_index=True)


def _played_together(
    model: Heuristic, task: Task, cells: Sequence[Cell]
) -> Iterator[tuple[int, pd.DataFrame]]:
    games = [len(cell.schedule.lengths) for cell in cells]
    by_game = {
        name: np.repeat([cell.parameters[name] for cell in cells], games, axis=0)
        for name in cells[0].parameters
    }
    schedule, luck = (
        Schedule.joined([x.schedule for x in cells]),
        np.hstack([x.luck for x in cells]),
    )
    record = played_in_turn(model, by_game, task, schedule, luck, games)
    for cell, size, stop in zip(cells, games, np.cumsum(games), strict=True):
        history = History.of(task, record.only(slice(stop - size, stop)))
        truth = {
            f"true_{name}": np.asarray(value)[history.trial - 1] if np.ndim(value) else value
            for name, value in cell.parameters.items()
        }
        if cell.schedule.best is not None:
            truth["best_arm"] = cell.schedule.best[history.game, history.trial - 1] + 1
        yield cell.number, as_rows(history, cell.labels).assign(true_model=model.name, **truth)


def _check(model: Heuristic, given: Mapping[str, Any], task: Task) -> None:
    if reason := model.why_not(task):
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
    for index, person in enumerate(people):
        for labels, task, schedule in design.cells(index, None, rng):
            if reason := optimal.obstacle(task):
                raise InputError(f"There is no optimal player for this design: {reason}.")
            history = play(optimal.optimal_policy, task, schedule, rng)
            cells.append(as_rows(history, {"participant": person, **labels}))
    return pd.concat(cells, ignore_index=True)
