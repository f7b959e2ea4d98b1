"""The one definition from which every graph, posterior and simulation of a model derives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit.history import History, Task
from cuebandit.models.priors import Beta, Discrete, Prior
from cuebandit.models.symbolic import Expression, Tensor, call, evaluate

type Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Heuristic:
    """A way of choosing among arms.

    `features` turns a history into NumPy arrays: (arm, row) for a fact about each arm, (row,)
    for a fact about the trial. `probability` is a PyTensor function that names the features
    and continuous parameters it needs, and returns each arm's probability, arms on axis 0.

    A model may have one discrete parameter. It acts through `target`, a PyTensor function of
    that parameter and the features, whose value `probability` receives as `target`. This split
    is what lets trials collapse into a few counts for each of the parameter's levels.
    """

    name: str
    priors: Mapping[str, Prior]
    features: Callable[[History], Features]
    probability: Expression
    target: Expression | None = None
    label: str = ""
    description: str = ""
    # Other quantities to report: NumPy functions of continuous parameters and `arms`.
    derived: Mapping[str, Expression] = field(default_factory=dict)
    # If the discrete parameter says when the player exploits: a function of it and `trial`.
    exploiting: Expression | None = None
    # Why the model can't apply to a task, if it can't.
    obstacle: Callable[[Task], str | None] = lambda task: None
    # Descriptive models are fitted and shown, but not ranked.
    ranked: bool = True

    def __post_init__(self) -> None:
        if not (self.name.isidentifier() and self.name.isascii()):
            raise InputError(f"Model name {self.name!r}: use letters, digits and underscores.")
        discrete = [p for p in self.priors.values() if isinstance(p, Discrete)]
        if not self.continuous or len(discrete) + len(self.continuous) < len(self.priors):
            raise InputError(
                f"{self.name}: give at least one continuous parameter, and take every prior "
                "from cuebandit.models.priors."
            )
        if len(discrete) != (self.target is not None):
            raise InputError(
                f"{self.name}: give one discrete parameter and a `target`, or neither."
            )

    @property
    def continuous(self) -> dict[str, Beta]:
        return {name: prior for name, prior in self.priors.items() if isinstance(prior, Beta)}

    @property
    def discrete(self) -> tuple[str, Discrete] | None:
        return next(((n, p) for n, p in self.priors.items() if isinstance(p, Discrete)), None)

    @property
    def per_trial(self) -> bool:
        return self.discrete is not None and self.discrete[1].per_trial

    def with_priors(self, **priors: Prior) -> "Heuristic":
        for name in priors:
            require_one_of(f"parameter of {self.name}", name, self.priors)
        return replace(self, priors={**self.priors, **priors})

    def expression(self, values: Mapping[str, Tensor]) -> Tensor:
        """Choice probabilities as a PyTensor graph of features and parameters."""
        target = {"target": call(self.target, values)} if self.target else {}
        return call(self.probability, {**values, **target})

    def predict(self, values: Mapping[str, Any]) -> np.ndarray:
        """The same for NumPy arrays."""
        target = {"target": evaluate(self.target, values)} if self.target else {}
        return evaluate(self.probability, {**values, **target})
