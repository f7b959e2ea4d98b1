"""The one definition from which every graph, posterior and simulation of a model derives."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit.history import History, Tally
from cuebandit.models.bandit.task import BINARY, Obstacle, Task
from cuebandit.models.priors import Continuous, Discrete, Held, PerArm, as_prior
from cuebandit.models.symbolic import Expression, Tensor, Values, arguments, call

type Features = dict[str, np.ndarray]

ALL = np.float64(1)  # `offered`, where every arm always is
TAUGHT = {"chosen", "reward", "seen", "outcome"}


@dataclass(frozen=True, eq=False)
class Heuristic:
    """A way of choosing among arms.

    `features` turns a history into NumPy arrays: (arm, row) for a fact about each arm, (row,)
    for a fact about the trial. The other functions are PyTensor. Each names the features,
    parameters and state that it needs, and has arms on axis 0.

    `probability` returns each arm's probability. `start` gives the state that a game begins with,
    a value per arm, and `learn` returns the parts of it that a trial changes; it may also name
    `chosen` (1 for the arm taken, else 0) and `reward`, or `seen` (1 for each arm whose outcome
    was shown) and `outcome` (each arm's). Any function may name `offered`.

    A prior may be a function of the task, so that it scales with the rewards. If that gives None,
    the task has no use for the parameter.

    `target` is a function of discrete parameters and features, whose value `probability` receives
    as `target`. It lets the levels of those parameters share their arithmetic.

    `carry` turns the counts of finished games into an array (..., game). Its sum over a cell's
    earlier games reaches `features` as `history.carried`. Nothing else passes between games.
    """

    name: str
    priors: Mapping[str, Any]
    _: KW_ONLY
    probability: Expression
    features: Callable[[History], Features] = lambda history: {}
    start: Mapping[str, float] | Expression | None = None
    learn: Expression | None = None
    target: Expression | None = None
    carry: Callable[[Tally], np.ndarray] | None = None
    # What a learner saves trial by trial, for each arm. By default, a state called `value`.
    regressors: Expression | None = None
    label: str = ""
    description: str = ""
    equations: str = ""  # for the methods paragraph
    # Other quantities to report: NumPy functions of continuous parameters and `arms`.
    derived: Mapping[str, Expression] = field(default_factory=dict)
    # If a discrete parameter says when the player exploits: a function of it and `trial`.
    exploiting: Expression | None = None
    # Why the model can't apply to a task, if it can't. Without `learn`, points are one reason.
    obstacle: Obstacle | None = None
    # Descriptive models are fitted and shown, but not ranked.
    ranked: bool = True
    # Set by `for_task`: the parameters that make up each one that has a value per arm.
    per_arm: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*self.name.split("+"), *self.priors):
            if not (name.isidentifier() and name.isascii()):
                raise InputError(f"The name {name!r}: use letters, digits and underscores.")
        if (self.start is None) != (self.learn is None):
            raise InputError(f"Model {self.name}: give both `start` and `learn`, or neither.")
        object.__setattr__(self, "priors", {n: as_prior(p) for n, p in self.priors.items()})
        if self.learn and self.per_trial:
            raise InputError(
                f"Model {self.name}: a model with `learn` can't have a StatePerTrial(). "
                "Use AnyTrial() or OneOf(values)."
            )

    def _of_kind[P](self, kind: type[P]) -> dict[str, P]:
        return {name: prior for name, prior in self.priors.items() if isinstance(prior, kind)}

    @cached_property
    def continuous(self) -> dict[str, Continuous]:
        return self._of_kind(Continuous)

    @cached_property
    def discrete(self) -> dict[str, Discrete]:
        return self._of_kind(Discrete)

    @cached_property
    def held(self) -> dict[str, float]:
        return {name: prior.value for name, prior in self._of_kind(Held).items()}

    @property
    def per_trial(self) -> list[str]:
        return [name for name, prior in self.discrete.items() if prior.per_trial]

    @property
    def says_when_exploiting(self) -> bool:
        """A prior that makes the parameter continuous leaves no levels to say it by."""
        return bool(self.exploiting) and not self.needs(self.exploiting) & set(self.continuous)

    def with_priors(self, **priors: Any) -> "Heuristic":
        changed = dict(self.priors)
        for name, given in priors.items():
            require_one_of(f"parameter of {self.name}", name, self.priors)
            old, prior = changed[name], as_prior(given)
            each = isinstance(old, PerArm) and not isinstance(prior, PerArm)
            changed[name] = PerArm(prior, getattr(old, "relative", False)) if each else prior
        return replace(self, priors=changed)

    def why_not(self, task: Task) -> str | None:
        obstacle = self.obstacle or (None if self.learn else BINARY)
        return obstacle(task) if obstacle else None

    def for_task(self, task: Task) -> "Heuristic":
        """With priors on the task's scale, and a parameter for each arm where there is one."""
        if not any(callable(prior) or isinstance(prior, PerArm) for prior in self.priors.values()):
            return self
        priors, per_arm = dict[str, Any](), dict(self.per_arm)
        for name, given in self.priors.items():
            inner = given.prior if isinstance(given, PerArm) else given
            prior = inner(task) if callable(inner) else inner
            if isinstance(given, PerArm):
                alike = (prior,) * (task.arms - 1) + (0 if given.relative else prior,)
                each = prior if isinstance(prior, tuple) else alike
                if len(each) != task.arms:
                    raise InputError(
                        f"{self.name}.{name}: give one value, or {task.arms}: one per arm."
                    )
                per_arm[name] = tuple(f"{name}_{arm + 1}" for arm in range(task.arms))
                priors |= dict(zip(per_arm[name], each, strict=True))
            elif prior is not None:
                priors[name] = prior
        return replace(self, priors=priors, per_arm=per_arm)

    def read(self, history: History) -> Features:
        return self.features(history.carrying(self.carry) if self.carry else history)

    def needs(self, *functions: Expression | Mapping | None) -> set[str]:
        """The names that these functions of the model read."""
        named = {
            name for function in functions if callable(function) for name in arguments(function)
        }
        named |= {"loss_weight"} if self.learn in functions and self.learn else set()
        return named.union(*(parts for name, parts in self.per_arm.items() if name in named))

    def completed(self, values: Values, dimensions: int) -> dict[str, Tensor]:
        """With held and per-arm parameters. A fact about the trial has so many `dimensions`."""
        known = {n: pt.constant(np.full((1,) * dimensions, x)) for n, x in self.held.items()}
        known |= values
        for name, parts in self.per_arm.items():
            if set(parts) <= set(known):
                known[name] = pt.stack(pt.broadcast_arrays(*(known[part] for part in parts)))
        return known

    def choose(self, values: Values) -> Tensor:
        if self.target and "target" not in values:
            values = {**values, "target": call(self.target, {"offered": ALL, **values})}
        p = call(self.probability, {"offered": ALL, **values})
        return among(p, values["offered"]) if "offered" in values else p

    def begin(self, values: Values, like: Tensor) -> dict[str, Tensor]:
        state = call(self.start, values) if callable(self.start) else self.start or {}
        return {name: pt.zeros_like(like) + value for name, value in state.items()}

    def update(self, values: Values, state: Values) -> dict[str, Tensor]:
        assert self.learn
        changes = call(self.learn, {**feedback(values), **state})
        if not isinstance(changes, Mapping) or set(changes) - set(state):
            raise ValueError(f"`learn` must return a dict with keys from `start`: {list(state)}")
        return {
            name: pt.broadcast_to(changes[name], old.shape).astype(old.dtype)
            if name in changes
            else old
            for name, old in state.items()
        }

    def for_chosen_arm(self, values: Values) -> dict[str, Tensor]:
        """A learner's regressors, with the prediction error of any `value`."""
        known = feedback(values)
        by_arm = call(self.regressors, known) if self.regressors else {}
        if not self.regressors and "value" in values.keys() - self.priors.keys():
            by_arm = {"value": values["value"]}
        found = {name: (x * values["chosen"]).sum(axis=0) for name, x in by_arm.items()}
        return found | (
            {"prediction_error": known["reward"] - found["value"]} if "value" in found else {}
        )


def among(p: Tensor, offered: Tensor) -> Tensor:
    """Probabilities shared out again over the arms on offer."""
    weights = (p + 1e-300) * offered
    return weights / weights.sum(axis=0, keepdims=True)


def feedback(values: Values) -> dict[str, Tensor]:
    """With a trial's outcomes in the forms that `learn` may name. The reward is net of any loss."""
    reward = values["reward"]
    if "loss" in values:
        reward = reward - values.get("loss_weight", 1) * values["loss"]
    seen, outcome = values["chosen"], reward
    if "shown" in values:
        seen, outcome = seen + values["shown"], seen * reward + values["shown"] * values["forgone"]
    return {"offered": ALL, "seen": seen, "outcome": outcome, **values, "reward": reward}
