"""Play games forward. Everything made here is simulated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History, Record
from cuebandit.models.bandit.schedule import Schedule
from cuebandit.models.bandit.task import Task
from cuebandit.models.symbolic import Tensor, Values, bound, run

type Policy = Callable[[Any], np.ndarray]


def policy_of(model: Heuristic, parameters: Mapping[str, Any], carried: Any = None) -> Policy:
    """Each arm's probability, as `play` asks for it: trial by trial, with a row per game. A
    parameter may have a value for each game, on its first axis."""
    state: dict[str, np.ndarray] = {}
    before: dict[str, np.ndarray] = {}

    def policy(history: History) -> np.ndarray:
        values = {name: np.atleast_1d(value) for name, value in parameters.items()}
        values |= {n: np.atleast_1d(values[n][..., history.trial[0] - 1]) for n in model.per_trial}
        values |= model.read(replace(history, carried=carried)) | history.offer
        if model.learn and history.trial[0] == 1:
            state.update(run(bound(_begin, model), values | {"chosen": history.arm}))
        elif model.learn:
            last = replace(history, trial=history.trial - 1).outcome
            tagged = {f"state {name}": x for name, x in state.items()}
            state.update(run(bound(_update, model), before | last | tagged))
        before.update({name: np.copy(x) for name, x in values.items()})
        return np.broadcast_to(run(bound(_choose, model), values | state), history.arm.shape)

    return policy


def _begin(model: Heuristic, values: Values) -> Values:
    return model.begin(model.completed(values, 1), values["chosen"])


def _update(model: Heuristic, values: Values) -> Values:
    state = {name[6:]: x for name, x in values.items() if name.startswith("state ")}
    return model.update(model.completed(values, 1), state)


def _choose(model: Heuristic, values: Values) -> Tensor:
    return model.choose(model.completed(values, 1))


def draw_parameters(model: Heuristic, horizon: int, rng: np.random.Generator) -> dict[str, Any]:
    drawn: dict[str, Any] = {
        name: float(prior.quantile(rng.random(1))[0]) for name, prior in model.continuous.items()
    }
    for name, prior in model.discrete.items():
        size = horizon if prior.per_trial else None
        drawn[name] = rng.choice(prior.levels(horizon), size, p=prior.chances(horizon))
    return drawn


def play(policy: Policy, task: Task, schedule: Schedule, rng: np.random.Generator) -> History:
    return History.of(task, played(policy, task, schedule, draw_luck(schedule, rng)))


def played_in_turn(
    model: Heuristic,
    parameters: Mapping[str, np.ndarray],
    task: Task,
    schedule: Schedule,
    luck: np.ndarray,
    games: Sequence[int],
) -> Record:
    """Several cells, with so many `games` each and `parameters` by game. All the games are played
    at once, unless the model carries something from one to the next."""
    if not model.carry:
        return played(policy_of(model, parameters), task, schedule, luck)
    cell, firsts = np.arange(len(games)).repeat(games), np.cumsum([0, *games[:-1]])
    waves = [firsts[np.array(games) > number] + number for number in range(max(games))]
    records, totals = [], None
    for wave in waves:
        own = {name: x[wave] for name, x in parameters.items()}
        policy = policy_of(model, own, None if totals is None else totals[..., cell[wave]])
        records.append(played(policy, task, schedule.only(wave), luck[:, wave]))
        added = model.carry(records[-1].totals(task))
        totals = 0 * added if totals is None else totals
        totals[..., cell[wave]] += added
    return Record.joined(records).only(np.concatenate(waves).argsort())


def draw_luck(schedule: Schedule, rng: np.random.Generator) -> np.ndarray:
    """(trial, game): the uniform numbers that turn a policy's probabilities into choices."""
    return rng.random(schedule.forced.shape[::-1])


def played(policy: Policy, task: Task, schedule: Schedule, luck: np.ndarray) -> Record:
    shape, game = schedule.forced.shape, np.arange(len(schedule.forced))
    record = Record(
        np.zeros((task.arms, *shape), bool),
        np.zeros(shape, schedule.payoffs.dtype),
        schedule.forced < 0,
        None if schedule.losses is None else np.zeros(shape),
        None if schedule.forgone is None else np.full(shape, np.nan),
        schedule.offered,
    )
    counts = np.zeros((2, task.arms, len(game)), np.int32)
    for step in range(task.horizon):
        last = np.full(len(game), step)
        history = History(task, last + 1, counts[0], counts[1], game, record, last)
        below = np.cumsum(policy(history), axis=0)
        arm = (luck[step] * below[-1] >= below[:-1]).sum(axis=0)
        arm = np.where(record.scored[:, step], arm, schedule.forced[:, step])
        record.chosen[arm, game, step] = True
        record.reward[:, step] = reward = schedule.payoffs[arm, game, step]
        counts[1 - (reward > task.rewards.centre), arm, game] += 1
        if record.loss is not None and schedule.losses is not None:
            record.loss[:, step] = schedule.losses[arm, game, step]
        if record.forgone is not None and schedule.forgone is not None:
            other = (history.offer.get("offered", True) & ~record.chosen[..., step]).argmax(axis=0)
            paid = schedule.payoffs[other, game, step]
            record.forgone[:, step] = np.where(schedule.forgone[:, step], paid, np.nan)
    record.chosen[:, np.arange(task.horizon) >= schedule.lengths[:, None]] = False
    return record


def as_rows(history: History, labels: Mapping[str, Any]) -> pd.DataFrame:
    """Played games in the layout that `read_bandit` takes."""
    record, now = history.record, (history.game, history.trial - 1)
    outcomes = {"reward": record.reward, "loss": record.loss, "forgone": record.forgone}
    columns = {"game": history.game + 1, "trial": history.trial, "choice": history.choice + 1}
    columns |= {name: x[now] for name, x in outcomes.items() if x is not None}
    if history.task.rewards.binary:
        columns["reward"] = columns["reward"].astype(np.int8)
    if history.task.forced:
        columns["forced"] = (~history.scored).astype(np.int8)
    for name, offered in history.offer.items():
        columns[name] = np.array([" ".join(map(str, np.flatnonzero(x) + 1)) for x in offered.T])
    return pd.DataFrame({**labels, **columns})
