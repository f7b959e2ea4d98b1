"""The one definition from which every graph, posterior and simulation of a model derives."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit.history import History, Task
from cuebandit.models.priors import Continuous, Discrete, Held, PerArm, as_prior
from cuebandit.models.symbolic import Expression, Tensor, Values, arguments, call

type Features = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Heuristic:
    """A way of choosing among arms.

    `features` turns a history into NumPy arrays: (arm, row) for a fact about each arm, (row,)
    for a fact about the trial. The other functions are PyTensor. Each names the features,
    parameters and state that it needs, and has arms on axis 0.

    `probability` returns each arm's probability. `start` gives the state that a game begins with,
    a value per arm, and `learn` returns the parts of it that a trial changes; it may also name
    `chosen` (1 for the arm taken, else 0) and `reward`.

    `target` is a function of discrete parameters and features, whose value `probability` receives
    as `target`. It lets the levels of those parameters share their arithmetic.
    """

    name: str
    priors: Mapping[str, Any]
    _: KW_ONLY
    probability: Expression
    features: Callable[[History], Features] = lambda history: {}
    start: Mapping[str, float] | Expression | None = None
    learn: Expression | None = None
    target: Expression | None = None
    label: str = ""
    description: str = ""
    # Other quantities to report: NumPy functions of continuous parameters and `arms`.
    derived: Mapping[str, Expression] = field(default_factory=dict)
    # If a discrete parameter says when the player exploits: a function of it and `trial`.
    exploiting: Expression | None = None
    # Why the model can't apply to a task, if it can't.
    obstacle: Callable[[Task], str | None] = lambda task: None
    # Descriptive models are fitted and shown, but not ranked.
    ranked: bool = True
    # Set by `for_arms`: the parameters that make up each one that has a value per arm.
    per_arm: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (self.name, *self.priors):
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

    def with_priors(self, **priors: Any) -> "Heuristic":
        changed = dict(self.priors)
        for name, given in priors.items():
            require_one_of(f"parameter of {self.name}", name, self.priors)
            prior = as_prior(given)
            each = isinstance(changed[name], PerArm) and not isinstance(prior, PerArm)
            changed[name] = PerArm(prior) if each else prior
        return replace(self, priors=changed)

    def for_arms(self, arms: int) -> "Heuristic":
        """With each per-arm parameter spelled out as a parameter for each arm."""
        if not self._of_kind(PerArm):
            return self
        priors, per_arm = {}, {}
        for name, prior in self.priors.items():
            if not isinstance(prior, PerArm):
                priors[name] = prior
                continue
            each = prior.prior if isinstance(prior.prior, tuple) else (prior.prior,) * arms
            if len(each) != arms:
                raise InputError(f"{self.name}.{name}: give one value, or {arms}: one per arm.")
            per_arm[name] = tuple(f"{name}_{arm + 1}" for arm in range(arms))
            priors |= dict(zip(per_arm[name], each, strict=True))
        return replace(self, priors=priors, per_arm=per_arm)

    def needs(self, *functions: Expression | Mapping | None) -> set[str]:
        """The names that these functions of the model read."""
        named = {
            name for function in functions if callable(function) for name in arguments(function)
        }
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
            values = {**values, "target": call(self.target, values)}
        return call(self.probability, values)

    def begin(self, values: Values, like: Tensor) -> dict[str, Tensor]:
        state = call(self.start, values) if callable(self.start) else self.start or {}
        return {name: pt.zeros_like(like) + value for name, value in state.items()}

    def update(self, values: Values, state: Values) -> dict[str, Tensor]:
        assert self.learn
        changes = call(self.learn, {**values, **state})
        if not isinstance(changes, Mapping) or set(changes) - set(state):
            raise ValueError(f"`learn` must return a dict with keys from `start`: {list(state)}")
        return {
            name: pt.broadcast_to(changes[name], old.shape).astype(old.dtype)
            if name in changes
            else old
            for name, old in state.items()
        }
