"""What a parameter may be: continuous with any of PyMC's distributions, discrete, or held."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from types import FunctionType
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import _default_transform
from scipy.special import betaincinv

from cuebandit.datasets.errors import InputError
from cuebandit.models.symbolic import UNCOMPILED, Tensor, evaluate
from cuebandit.models.transforms import Between

TABULATED = 100_000  # draws that stand for a distribution whose quantiles PyMC may not know


class Continuous:
    """A PyMC distribution. Integrators and samplers move on PyMC's own unbounded scale for it,
    which is called *free* here."""

    lower: float
    upper: float

    def node(self, name: str, dims: tuple[str, ...] | None = None, shape: Any = None) -> Tensor:
        raise NotImplementedError

    def quantile(self, share: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @cached_property
    def transform(self) -> Any:
        bounds = [bound if np.isfinite(bound) else None for bound in (self.lower, self.upper)]
        if None not in bounds:
            return Between(self.lower, self.upper)
        return None if bounds == [None, None] else pm.distributions.transforms.Interval(*bounds)

    def bounded(self, free: Tensor) -> Tensor:
        return self.transform.backward(free) if self.transform else free

    def freed(self, value: Tensor) -> Tensor:
        return self.transform.forward(value) if self.transform else value

    def from_free(self, free: np.ndarray) -> np.ndarray:
        return evaluate(self.bounded, {"free": free})

    def to_free(self, value: np.ndarray) -> np.ndarray:
        return np.nan_to_num(evaluate(self.freed, {"value": value}), posinf=40, neginf=-40)

    @cached_property
    def free_bulk(self) -> tuple[float, float]:
        """The prior's centre and spread on the free scale."""
        low, middle, high = self.to_free(self.quantile(np.array([0.16, 0.5, 0.84])))
        return middle, abs(high - low) / 2


@dataclass(frozen=True)
class Beta(Continuous):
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

    def quantile(self, share: np.ndarray) -> np.ndarray:
        return self.lower + (self.upper - self.lower) * betaincinv(self.a, self.b, share)

    def node(self, name: str, dims: tuple[str, ...] | None = None, shape: Any = None) -> Tensor:
        """One node under the parameter's own name, so that PyMC finds it in a saved posterior."""
        lower, width = np.float64(self.lower), np.float64(self.upper - self.lower)
        shapes = np.array([self.a, self.b], float)
        return pm.CustomDist(
            name,
            dist=lambda size: lower + width * pm.Beta.dist(*shapes, size=size),
            logp=lambda x: pm.logp(pm.Beta.dist(*shapes), (x - lower) / width) - np.log(width),
            support_point=lambda rv, size: pt.full(size, self.quantile(np.array(0.5))),
            default_transform=self.transform,
            class_name="Uniform" if self.a == self.b == 1 else "Beta",
            dims=dims,
            shape=shape,
        )


def Uniform(lower: float = 0.0, upper: float = 1.0) -> Beta:
    return Beta(1, 1, lower, upper)


@dataclass(frozen=True)
class Distribution(Continuous):
    """Any other continuous distribution, such as `pm.Normal.dist(0, 1)`."""

    dist: Tensor = field(repr=False)
    text: str
    lower: float
    upper: float

    def __str__(self) -> str:
        return self.text

    @cached_property
    def _table(self) -> np.ndarray:
        return np.sort(_draws(self.dist))

    def quantile(self, share: np.ndarray) -> np.ndarray:
        return np.interp(share, (np.arange(TABULATED) + 0.5) / TABULATED, self._table)

    def node(self, name: str, dims: tuple[str, ...] | None = None, shape: Any = None) -> Tensor:
        graph = pm.modelcontext(None)
        resized = change_dist_size(self.dist, shape or [graph.dim_lengths[d] for d in dims or ()])
        return graph.register_rv(resized, name, dims=dims, default_transform=self.transform)


def _draws(dist: Tensor) -> np.ndarray:
    return pm.draw(change_dist_size(dist, (TABULATED,)), mode=UNCOMPILED, random_seed=0)


class Discrete:
    """A few levels, which are summed out."""

    per_trial: ClassVar[bool] = False

    def levels(self, horizon: int) -> np.ndarray:
        raise NotImplementedError

    def chances(self, horizon: int) -> np.ndarray:
        count = len(self.levels(horizon))
        return np.full(count, 1 / count)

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
        return pm.Bernoulli(name, 0.5, dims=("cell", "trial"))


@dataclass(frozen=True)
class OneOf(Discrete):
    """One of the given values, equally likely unless `weights` says otherwise."""

    values: tuple[float, ...]
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        pairs = dict(zip(self.values, self.weights or [1.0] * len(self.values), strict=True))
        if not pairs or not np.isfinite(list(pairs)).all():
            raise InputError("A prior of OneOf needs one or more numbers.")
        object.__setattr__(self, "values", tuple(sorted(pairs)))
        object.__setattr__(self, "weights", tuple(pairs[value] for value in self.values))

    def __str__(self) -> str:
        how = "uniform on" if len(set(self.weights)) == 1 else "weighted over"
        return f"{how} {len(self.values)} values from {self.values[0]:g} to {self.values[-1]:g}"

    def levels(self, horizon: int) -> np.ndarray:
        return np.array(self.values, float)

    def chances(self, horizon: int) -> np.ndarray:
        return np.array(self.weights) / sum(self.weights)

    def node(self, name: str, horizon: np.ndarray) -> Tensor:
        return level_node(name, self.levels(0), self.chances(0))


def level_node(name: str, levels: np.ndarray, chances: Tensor) -> Tensor:
    index = pm.Categorical(f"{name}_level", chances, dims="cell")
    return pm.Deterministic(name, pt.constant(levels)[index], dims="cell")


@dataclass(frozen=True)
class Held:
    """Not fitted."""

    value: float

    def __str__(self) -> str:
        return f"held at {self.value:g}"


@dataclass(frozen=True)
class PerArm:
    """A parameter for each arm, `bias_1`, `bias_2` and so on: one prior for all, or one each."""

    prior: Any
    relative: bool = False  # only differences matter, so one prior for all leaves the last at 0

    def __str__(self) -> str:
        each = self.prior if isinstance(self.prior, tuple) else [self.prior]
        return f"{', '.join(map(str, each))} per arm"


type Prior = Continuous | Discrete | Held | PerArm | FunctionType


def as_prior(given: Any) -> Prior:
    """A number holds the parameter, and several give each arm its own."""
    if isinstance(given, PerArm):
        each = isinstance(given.prior, tuple)
        inner = tuple(map(as_prior, given.prior)) if each else as_prior(given.prior)
        return PerArm(inner, given.relative)
    if isinstance(given, Continuous | Discrete | Held | FunctionType):
        return given
    if isinstance(given, Real) and np.isfinite(float(given)):
        return Held(float(given))
    if isinstance(given, list | tuple | np.ndarray):
        return as_prior(PerArm(tuple(given)))
    try:
        return _from_pymc(given)
    except Exception as error:
        raise InputError(
            f"The prior {given} is not a number, nor a proper distribution of one number "
            f"({str(error).splitlines()[0]}). Give one such as pm.Normal.dist(0, 1)."
        ) from error


def _from_pymc(dist: Tensor) -> Prior:
    if dist.ndim:
        raise ValueError("it has several dimensions")
    draws, node = _draws(dist), dist.owner
    if draws.dtype.kind != "f":
        values = np.arange(draws.min() - 50, draws.max() + 50)
        weights = np.exp(pm.logp(dist, values).eval(mode=UNCOMPILED))
        return OneOf(tuple(values[weights > 1e-9]), tuple(weights[weights > 1e-9]))
    pm.logp(dist, draws[0]).eval(mode=UNCOMPILED)  # checks its parameters
    transform, ends = _default_transform(node.op, dist), pt.constant([-np.inf, np.inf])
    bounds = (transform.backward(ends, *node.inputs) if transform else ends + 0).eval(
        mode=UNCOMPILED
    )
    if transform and transform.name == "circular":
        bounds = np.array([-np.pi, np.pi])
    # PyMC may keep other numbers than were given, such as a Gamma's scale for its rate.
    low, high = np.quantile(draws, [0.025, 0.975])
    text = f"{node.op._print_name[0]} with 95% of its mass from {low:.2g} to {high:.2g}"
    return Distribution(dist, text, *map(float, np.sort(bounds)))
