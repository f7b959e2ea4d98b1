"""Mistakes in a model that would otherwise give a traceback, or wrong numbers in silence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError
from cuebandit.models.bandit.heuristic import TAUGHT, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.likelihood import pack, probabilities
from cuebandit.models.bandit.play import draw_parameters, play, policy_of
from cuebandit.models.bandit.schedule import draw_schedule
from cuebandit.models.bandit.task import Task
from cuebandit.models.bandit.terms import arrange, one_hot
from cuebandit.models.symbolic import Values, arguments, run

GAMES, TRIALS = 30, 8
RESERVED = {"participant", "environment", "horizon", "cell", "chain", "draw", "method", "agreement"}
RESERVED |= {"choice", "trial", "game", "row", "arm", "offered", "free", "typical", "effect"}
FAR_OUT = 1e-4  # the share of a prior that lies beyond the most extreme value tried


def check_model(model: Heuristic, task: Task) -> None:
    try:
        fault = next(_faults(model, _shortened(task)), None)
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip().splitlines()[0][:200]}"
        fault = (
            f"it fails to run ({cause}). Check its array shapes, and that it uses pytensor.tensor"
        )
    if fault:
        raise InputError(f"Model {model.name}: {fault}.")


def fingerprint(model: Heuristic, task: Task) -> bytes:
    """Changes if the model's priors or its predictions do."""
    task, rng = _shortened(task), np.random.default_rng(0)
    drawn = (draw_parameters(model, task.horizon, rng) for _ in range(3))
    predictions = [_watched(policy_of(model, parameters), task)[1] for parameters in drawn]
    priors = {name: str(prior) for name, prior in model.priors.items()}
    return repr((model.name, priors, model.ranked)).encode() + np.round(predictions, 9).tobytes()


def _shortened(task: Task) -> Task:
    return replace(task, horizon=min(task.horizon, TRIALS))


def _watched(watcher: Callable[[History], Any], task: Task) -> tuple[History, list[Any]]:
    """Random games, and what `watcher` made of them before each trial."""
    seen = []

    def at_random(history: History) -> np.ndarray:
        seen.append(watcher(history))
        return np.ones(history.arm.shape) * history.offer.get("offered", 1)

    rng = np.random.default_rng(0)
    return play(at_random, task, draw_schedule(task, GAMES, rng), rng), seen


def _faults(model: Heuristic, task: Task) -> Iterator[str]:
    history, seen = _watched(lambda now: {n: np.copy(x) for n, x in model.read(now).items()}, task)
    features = model.read(history)
    for name, feature in features.items():
        if np.shape(feature)[-2:] not in (history.arm.shape, history.trial.shape):
            yield f"the feature {name!r} must have the shape (arm, row) or (row,)"
        for trial, before in enumerate(seen, start=1):
            known = feature[(*map(slice, before[name].shape[:-1]), history.trial == trial)]
            if not np.allclose(known, before[name], equal_nan=True):
                yield "`features` reads the trial being predicted, or later ones"
    yield from _naming_faults(model, set(features), TAUGHT | set(history.outcome))

    for name, prior in model.continuous.items():
        inside = np.r_[prior.lower, prior.quantile(np.linspace(0.001, 0.999, 200)), prior.upper]
        if (np.diff(inside) <= 0).any():
            yield (
                f"the prior of {name} piles up on a single value, which can't be integrated. "
                "Choose a milder one"
            )

    rng = np.random.default_rng(0)
    usual = [draw_parameters(model, task.horizon, rng) for _ in range(3)]
    extreme = [
        usual[0] | {name: float(prior.quantile(np.array(share)))}
        for (name, prior), share in product(model.continuous.items(), (FAR_OUT, 1 - FAR_OUT))
    ]
    for parameters in usual + extreme:
        p = np.array(_watched(policy_of(model, parameters), task)[1])
        if not (np.allclose(p.sum(axis=1), 1) and p.min() >= -1e-12):
            values = ", ".join(
                f"{n} = {x:.3g}" for n, x in (model.held | parameters).items() if not np.ndim(x)
            )
            yield (
                "`probability` must give each arm, on axis 0, a probability, and they must sum to "
                f"1. They don't{values and ' at '}{values}: mend the model, or narrow its priors"
            )

    if not model.per_trial and _mixes_games(model, task, history, *usual[:2]):
        yield "one choice depends on other games. Sum, or take a maximum, over axis 0 alone"


def _mixes_games(
    model: Heuristic, task: Task, history: History, parameters: Values, other: Values
) -> bool:
    """Fitting puts games, cells and points on further axes, which must make no difference.
    The least and the most lucky games are fitted apart, so a maximum over games can't hide."""
    played = np.transpose(_watched(policy_of(model, parameters), task)[1], (1, 2, 0))
    points = {name: np.array([[parameters[name], other[name]]]) for name in model.continuous}
    by_luck, graph = history.record.reward.sum(axis=-1).argsort(), partial(probabilities, model)
    for games in (by_luck[:2], by_luck[-2:]):
        few = History.of(task, history.record.only(games))
        terms = arrange(model, few)
        p = run(graph, pack(terms, terms.count(one_hot(0 * few.game))) | points)["p"]
        matches = (x == parameters[name] for name, x in terms.levels.values.items())
        term = terms.term_of_pattern[np.all([*matches], axis=0).argmax(), 0, terms.pattern_of_row]
        if not np.allclose(p[:, term, 0, 0], played[:, games].reshape(task.arms, -1)):
            return True
    return False


def _naming_faults(model: Heuristic, features: set[str], outcome: set[str]) -> Iterator[str]:
    parameters = {*model.priors, *model.per_arm}
    start = model.start or {}
    if callable(start) and not set(arguments(start)) - parameters - features:
        start = start(**dict.fromkeys(arguments(start), pt.scalar()))
    state = set(start) if isinstance(start, Mapping) else set()
    groups = [parameters, features, state, outcome if model.learn else set()]
    for name in set().union(*groups):
        if sum(name in group for group in groups) > 1:
            yield f"{name!r} names two things. Rename one"
    if reserved := parameters.union(model.derived) & RESERVED:
        yield f"results use the name {min(reserved)!r} already. Rename that parameter"
    for name, function in model.derived.items():
        if unknown := set(arguments(function)) - {*model.continuous, *model.held, "arms"}:
            yield f"the derived {name} names {min(unknown)!r}, which is not a continuous parameter"
    known = parameters | features | {"offered"}
    readable = {
        "start": known - {"offered"},
        "target": known,
        "probability": known | state | ({"target"} if model.target else set()),
        "learn": known | state | outcome,
        "regressors": known | state | outcome,
    }
    for role, names in readable.items():
        function = getattr(model, role)
        if callable(function) and (unknown := set(arguments(function)) - names):
            yield f"`{role}` names {min(unknown)!r}. It may name: {', '.join(sorted(names))}"
    if unused := set(model.priors) - model.needs(*(getattr(model, role) for role in readable)):
        yield f"nothing uses its parameter {min(unused)!r}. Use it, or drop its prior"
