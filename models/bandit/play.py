"""Play games forward. Everything made here is simulated."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History, Task
from cuebandit.models.symbolic import Tensor, Values, run

type Policy = Callable[[Any], np.ndarray]


def policy_of(model: Heuristic, parameters: Mapping[str, Any]) -> Policy:
    """Each arm's probability, as `play` asks for it: trial by trial, with a row per game."""
    state: dict[str, np.ndarray] = {}
    before: dict[str, np.ndarray] = {}

    def policy(history: History) -> np.ndarray:
        values = {name: np.atleast_1d(value) for name, value in parameters.items()}
        values |= {name: values[name][history.trial - 1] for name in model.per_trial}
        values |= model.features(history)
        if model.learn and history.trial[0] == 1:
            state.update(run(_stage(model, _begin), values | {"chosen": history.arm}))
        elif model.learn:
            last = replace(history, trial=history.trial - 1).outcome
            tagged = {f"state {name}": x for name, x in state.items()}
            state.update(run(_stage(model, _update), before | last | tagged))
        before.update({name: np.copy(x) for name, x in values.items()})
        return np.broadcast_to(run(_stage(model, _choose), values | state), history.arm.shape)

    return policy


@lru_cache(maxsize=256)
def _stage(model: Heuristic, stage: Callable[[Heuristic, Values], Any]) -> Callable[[Values], Any]:
    return lambda values: stage(model, model.completed(values, 1))


def _begin(model: Heuristic, values: Values) -> Values:
    return model.begin(values, values["chosen"])


def _update(model: Heuristic, values: Values) -> Values:
    state = {name[6:]: x for name, x in values.items() if name.startswith("state ")}
    return model.update(values, state)


def _choose(model: Heuristic, values: Values) -> Tensor:
    return model.choose(values)


def draw_parameters(model: Heuristic, horizon: int, rng: np.random.Generator) -> dict[str, Any]:
    drawn: dict[str, Any] = {
        name: float(prior.quantile(rng.random(1))[0]) for name, prior in model.continuous.items()
    }
    for name, prior in model.discrete.items():
        size = horizon if prior.per_trial else None
        drawn[name] = rng.choice(prior.levels(horizon), size, p=prior.chances(horizon))
    return drawn


def play(policy: Policy, task: Task, games: int, rng: np.random.Generator) -> History:
    """Games on arms whose rates are drawn afresh from the task's environment."""
    assert task.environment is not None
    rates = rng.beta(*task.environment, size=(task.arms, games))
    chosen = np.zeros((task.arms, games, task.horizon), bool)
    rewarded = np.zeros((games, task.horizon), bool)
    counts = np.zeros((2, task.arms, games), np.int32)
    game = np.arange(games)
    for trial in range(1, task.horizon + 1):
        history = History(task, np.full(games, trial), counts[0], counts[1], game, chosen, rewarded)
        arm = (rng.random(games) >= np.cumsum(policy(history), axis=0)[:-1]).sum(axis=0)
        won = rng.random(games) < rates[arm, game]
        chosen[arm, game, trial - 1], rewarded[:, trial - 1] = True, won
        counts[1 - won, arm, game] += 1
    every_game, every_trial = np.indices(rewarded.shape).reshape(2, -1)
    return History.before(task, chosen, rewarded, every_game, every_trial + 1)


def as_rows(history: History, participant: str, environment: str) -> pd.DataFrame:
    """Played games in the layout that `read_bandit` takes."""
    return pd.DataFrame(
        {
            "participant": participant,
            "environment": environment,
            "horizon": history.task.horizon,
            "game": history.game + 1,
            "trial": history.trial,
            "choice": history.choice + 1,
            "reward": history.rewarded.ravel().astype(np.int8),
        }
    )
