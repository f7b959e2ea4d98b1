"""Partial pooling across people, for any model's parameters.

On the free scale (the logit, between two bounds), a cell's parameter is a typical value, plus the
terms of its formula, plus the person's own shift on that *occasion*: a condition, as far as it
differs within people. Shifts are normal, and correlated across occasions and across parameters.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError
from cuebandit.datasets.formulas import GAME, Term
from cuebandit.datasets.regression import Regression, place
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import Tensor
from cuebandit.models.transforms import Folded, Nested

SCALE = 1.0  # of effects and spreads, in logits
LEVEL_SCALE = 2.5  # wider, since a population may crowd onto a few levels
MAX_SHIFTS = 120  # parameters × occasions; each person costs the cube of this
# The nodes that samplers read: `free` (parameter, cell) is `centre`, plus the shifts `root` @ `z`.
FREE, CENTRE, ROOT, Z = "free", "centre", "root", "z"
MEMBERSHIP = "membership"  # each person's class, if there are several


@dataclass(frozen=True)
class Ordinal:
    levels: np.ndarray
    allowed: np.ndarray  # (level, cell): a cell's horizon may rule some out
    kind: np.ndarray  # of each level. Neighbours that predict alike are one kind, and share odds


@dataclass(frozen=True)
class Population:
    """Of one model. An ordered discrete parameter has a free distribution over its levels, which
    the formula and the person's shift move by proportional odds."""

    model: str
    regression: Regression
    priors: Mapping[str, Continuous]
    ordinal: Mapping[str, Ordinal] = field(default_factory=dict)
    scales: Mapping[str, float] = field(default_factory=dict)  # in place of the usual
    # Parameters that apply on only one occasion. Nothing could tell their stability, and its
    # two signs would make two peaks, so it is held at 1.
    unrepeated: Collection[str] = ()
    # Parameters that a person's data say little about. The prior is the same in any order, but
    # samplers mix far better if the others' shifts are not built from theirs.
    faint: Sequence[str] = ()
    classes: int = 1  # each person is in one, equally likely, which the likelihood may depend on

    def __post_init__(self) -> None:
        if len(self.names) * len(self.occasions) > MAX_SHIFTS:
            raise InputError(
                f"Pooling {self.model}: {len(self.names)} parameters in {len(self.occasions)} "
                f"conditions a person is past the limit of {MAX_SHIFTS}. Merge some conditions."
            )

    @property
    def frame(self) -> pd.DataFrame:
        return self.regression.frame

    @property
    def names(self) -> list[str]:
        return [*self.priors, *self.ordinal]

    @cached_property
    def person(self) -> np.ndarray:
        """Of each cell."""
        return pd.factorize(self.regression.participant)[0]

    @property
    def people(self) -> int:
        return int(self.person.max()) + 1

    @cached_property
    def occasions(self) -> pd.DataFrame:
        conditions = self.frame[self.regression.conditions]
        within = conditions.loc[:, conditions.groupby(self.person).nunique().max() > 1]
        return within.iloc[np.unique(place(within, within), return_index=True)[1]]

    @cached_property
    def practises(self) -> np.ndarray:
        """Whether each parameter changes from game to game. Then cells are single games, and each
        person has one more shift: their own slope."""
        return np.array([(GAME,) in self.terms(name) for name in self.names])

    def loadings(self, at: pd.DataFrame) -> np.ndarray:
        """(row, shift): how much each applies. An occasion that nobody had counts as the first."""
        occasion = place(self.occasions, at[list(self.occasions)])
        slope = self.regression.columns([(GAME,)] * bool(self.practises.any()), at)
        return np.hstack([np.eye(len(self.occasions))[occasion.clip(0)], slope])

    def terms(self, name: str) -> list[Term]:
        return self.regression.terms(self.model, name)

    def scale(self, name: str) -> float:
        if name in self.ordinal:
            return LEVEL_SCALE
        # With no bound, a parameter's units are its own, and only its prior says what is large.
        prior = self.priors[name]
        return self.scales.get(
            name.partition("[")[0], SCALE * (1 if prior.transform else prior.free_bulk[1])
        )

    def bulk(self, node: str) -> tuple[float, float]:
        """A middle and a half-width, on PyMC's unbounded scale, for where a node may start."""
        name, _, kind = node.rpartition("_")
        if kind == "typical":
            return self.priors[name].free_bulk
        if kind == "spread":
            least = min(map(self.scale, self.names))
            return least / 2, least / 4
        return 0, self.scale(name) / 4 if kind == "effects" else 0.5

    def nodes(self) -> dict[str, Tensor]:
        """In a PyMC model: a continuous parameter's value in each cell, and an ordered one's
        probabilities (level, cell)."""
        shares = {name: self._shares(name) for name in self.ordinal}
        # It cancels below. With it, `free` says how high a cell's level is, which is what its
        # data fix, and the samplers rely on that.
        lean = {
            name: pt.log(upward_odds(x, self.ordinal[name].allowed)) for name, x in shares.items()
        }
        centre = pm.Deterministic(
            CENTRE, pt.stack([self._centre(x) + lean.get(x, 0) for x in self.names])
        )
        root, loadings = pm.Deterministic(ROOT, self._root()), self.loadings(self.frame)
        count, occasions = len(self.names), loadings.shape[1]
        z = pm.Normal(Z, shape=(count * occasions, self.people))
        shifts = (root @ z).reshape((count, occasions, self.people))
        if self.people < len(self.person):
            shifts = shifts[..., self.person]
        free = pm.Deterministic(FREE, centre + (shifts * loadings.T).sum(axis=1))
        return {
            name: self.priors[name].bounded(free[i])
            if name in self.priors
            else shifted(shares[name], pt.exp(lean[name] - free[i]))
            for i, name in enumerate(self.names)
        }

    def membership(self) -> Tensor:
        """In a PyMC model: the class of each cell's person."""
        chances = np.full(self.classes, 1 / self.classes)
        return pm.Categorical(MEMBERSHIP, chances, shape=(self.people,))[self.person]

    def _centre(self, name: str) -> Tensor:
        terms, frame = self.terms(name), self.frame
        centre, columns = pt.zeros(len(frame)), self.regression.columns(terms, frame)
        if prior := self.priors.get(name):
            baseline = self.regression.baseline(terms, frame)
            typical = prior.node(f"{name}_typical", shape=(int(baseline.max()) + 1,))
            centre += prior.freed(typical)[baseline]
        if terms:
            effects = pm.Normal(f"{name}_effects", 0, self.scale(name), shape=columns.shape[1])
            centre += (effects * columns).sum(axis=1)
        return centre

    def _shares(self, name: str) -> Tensor:
        allowed, kind = self.ordinal[name].allowed, self.ordinal[name].kind
        baseline = self.regression.baseline(self.terms(name), self.frame)
        shape = (int(kind.max()) + 1, int(baseline.max()) + 1)
        logs = pm.Normal(f"{name}_odds", 0, LEVEL_SCALE, shape=shape, default_transform=Nested())
        odds = allowed * pt.exp(logs)[kind][:, baseline]
        return odds / odds.sum(axis=0)

    def _root(self) -> Tensor:
        """A square root of the covariance of a person's shifts, (parameter × occasion) each way.
        This is Martínez-Beneito's (2013) generalised Kronecker product."""
        count, occasions, parts = len(self.names), self.loadings(self.frame[:1]).shape[1], []
        # A cell draws its level anew, so unless it is a game, only a shared shift can be estimated.
        varied = self.names if self.practises.any() else list(self.priors)
        if varied:
            scale = np.array([[self.scale(name)] * occasions for name in varied])
            spread = pm.HalfNormal("spread", scale, default_transform=Folded())
            if self.practises.any():
                spread *= (np.arange(occasions) < occasions - 1) | self.practises[:, None]
            stable = _correlation_root("stability", np.ones(occasions), len(scale))
            once = np.array([name in self.unrepeated for name in varied])[:, None, None]
            parts.append(spread[..., None] * pt.where(once, np.arange(occasions) == 0, stable))
        if len(varied) < count:
            shared = np.zeros((count - len(varied), occasions, occasions))
            if self.people < len(self.person):
                shared[..., 0] = 1
                size = {"shape": (len(shared), 1, 1), "default_transform": Folded()}
                shared = shared * pm.HalfNormal("level_spread", LEVEL_SCALE, **size)
            parts.append(shared)
        lkj = 2 + (count - 2 - np.arange(count)) / 2  # these shapes make the matrix LKJ(2)
        order = [*(name for name in self.names if name not in self.faint), *self.faint]
        between = _correlation_root("coupling", lkj, 1)[0][[order.index(x) for x in self.names]]
        root = pt.concatenate(parts)[:, :, None, :] * between[:, None, :, None]
        return root.reshape((count * occasions, count * occasions))


def _correlation_root(name: str, shapes: np.ndarray, count: int) -> Tensor:
    """`count` Cholesky factors, from partial correlations (Lewandowski et al. 2009). Those of each
    column are symmetric Beta variables with that column's shape, stretched from −1 to 1."""
    size = len(shapes)
    row, column = np.tril_indices(size, -1)
    if size == 1:
        return pt.ones((count, 1, 1))
    drawn = 2 * pm.Beta(name, shapes[column], shapes[column], shape=(count, len(row))) - 1
    index = np.zeros((size, size), int)
    index[row, column] = np.arange(len(row))
    partial = drawn[:, index] * np.tri(size, k=-1)
    left = (pt.log1p(-(partial**2))[..., None] * np.tri(size, k=-1).T).sum(axis=-2)
    return (partial + np.eye(size)) * pt.exp(left / 2)


def upward_odds(share: Tensor, allowed: np.ndarray) -> Tensor:
    """The mean of a distribution over levels (axis 0), as odds from the lowest to the highest."""
    rank = (allowed.cumsum(axis=0) - 0.99) / (allowed.sum(axis=0) - 0.98)
    return (share * rank).sum(axis=0) / (share * (1 - rank)).sum(axis=0)


def shifted(share: Tensor, odds_ratio: Tensor) -> Tensor:
    """A distribution over levels (axis 0), with the odds of every "at most" multiplied alike."""
    at_most, at_least = share.cumsum(axis=0), share[::-1].cumsum(axis=0)[::-1]
    upper = odds_ratio * at_most + (at_least - share)
    lower = odds_ratio * (at_most - share) + at_least
    return share * odds_ratio / (upper * lower)
