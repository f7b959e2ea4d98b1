"""Priors that can be a PyMC node, a grid or a random draw.

A continuous parameter has a `Beta` shape between two bounds. A discrete one takes one of a few
levels, all equally likely.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import betaincinv, betaln, expit, log_expit

from cuebandit.datasets.errors import InputError
from cuebandit.models.symbolic import Tensor


@dataclass(frozen=True)
class Beta:
    """Beta(a, b), stretched from `lower` to `upper`."""

    a: float
    b: float
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        if not (self.a > 0 and self.b > 0 and -np.inf < self.lower < self.upper < np.inf):
            raise InputError(f"Prior {self}: give positive shapes, and finite bounds in order.")

    def __str__(self) -> str:
        bounds = f"({self.lower:g}, {self.upper:g})"
        if self.a == self.b == 1:
            return f"Uniform{bounds}"
        return f"Beta({self.a:g}, {self.b:g})" + ("" if bounds == "(0, 1)" else f" on {bounds}")

    def stretch(self, unit: Tensor) -> Tensor:
        return self.lower + (self.upper - self.lower) * unit

    def from_logit(self, logit: np.ndarray) -> np.ndarray:
        return self.stretch(expit(logit))

    def to_logit(self, value: np.ndarray) -> np.ndarray:
        return np.log(
            np.maximum(value - self.lower, 1e-300) / np.maximum(self.upper - value, 1e-300)
        )

    def logit_density(self, logit: np.ndarray) -> np.ndarray:
        """The log density of the parameter's logit."""
        return self.a * log_expit(logit) + self.b * log_expit(-logit) - betaln(self.a, self.b)

    def quantile(self, share: np.ndarray) -> np.ndarray:
        return self.stretch(betaincinv(self.a, self.b, share))

    def node(self, name: str, dims: tuple[str, ...]) -> Tensor:
        import pymc as pm

        if self.a == self.b == 1:
            return pm.Uniform(name, self.lower, self.upper, dims=dims)
        unit = pm.Beta(f"{name}_unit", self.a, self.b, dims=dims)
        return pm.Deterministic(name, self.stretch(unit), dims=dims)


def Uniform(lower: float = 0.0, upper: float = 1.0) -> Beta:
    return Beta(1, 1, lower, upper)


class Discrete:
    per_trial: ClassVar[bool] = False

    def levels(self, horizon: int) -> np.ndarray:
        raise NotImplementedError

    def node(self, name: str, horizon: np.ndarray) -> Tensor:
        raise NotImplementedError


@dataclass(frozen=True)
class AnyTrial(Discrete):
    """A trial number, uniform on 1…horizon."""

    def __str__(self) -> str:
        return "uniform on 1…horizon"

    def levels(self, horizon: int) -> np.ndarray:
        return np.arange(1, horizon + 1, dtype=np.int16)

    def node(self, name: str, horizon: np.ndarray) -> Tensor:
        import pymc as pm

        return pm.DiscreteUniform(name, 1, horizon, dims="cell")


@dataclass(frozen=True)
class StatePerTrial(Discrete):
    """A 0 or 1 for each trial number, shared by a cell's games."""

    per_trial: ClassVar[bool] = True

    def __str__(self) -> str:
        return "Bernoulli(0.5) on each trial"

    def levels(self, horizon: int) -> np.ndarray:
        return np.arange(2, dtype=np.int8)

    def node(self, name: str, horizon: np.ndarray) -> Tensor:
        import pymc as pm

        return pm.Bernoulli(name, 0.5, dims=("cell", "trial"))


@dataclass(frozen=True)
class OneOf(Discrete):
    """One of the given values: for a parameter in which the likelihood is a step function."""

    values: tuple[float, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(sorted(set(self.values))))

    def __str__(self) -> str:
        return (
            f"uniform on {len(self.values)} values from {self.values[0]:g} to {self.values[-1]:g}"
        )

    def levels(self, horizon: int) -> np.ndarray:
        return np.array(self.values, float)

    def node(self, name: str, horizon: np.ndarray) -> Tensor:
        import pymc as pm

        count = len(self.values)
        index = pm.Categorical(f"{name}_level", np.full(count, 1 / count), dims="cell")
        return pm.Deterministic(
            name, pm.math.constant(np.array(self.values, float))[index], dims="cell"
        )


type Prior = Beta | Discrete
