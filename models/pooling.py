"""Partial pooling across people, for any model's parameters.

On the free scale (the logit, between two bounds), a cell's parameter is its condition's typical
value, plus the predictor's effect, a person's own shift, and the cell's own. The typical value has
the parameter's prior.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from cuebandit.datasets.traits import require_estimable
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import Tensor

SCALE = 1.0  # of effects and spreads, in logits
LEVEL_SCALE = 2.5  # wider, since a population may crowd onto a few levels


@dataclass(frozen=True)
class Population:
    cells: pd.DataFrame  # participant, then the columns that make a condition
    traits: pd.DataFrame  # by participant: the predictor, if there is one

    def __post_init__(self) -> None:
        require_estimable(self.cells, self.traits)

    @cached_property
    def person(self) -> np.ndarray:
        return pd.factorize(self.cells["participant"])[0]

    @property
    def people(self) -> int:
        return int(self.person.max()) + 1

    @property
    def is_repeated(self) -> bool:
        """If not, a person's shift is their cell's."""
        return self.people < len(self.cells)

    @cached_property
    def condition(self) -> np.ndarray:
        return self.cells.groupby(list(self.conditions), sort=False).ngroup().to_numpy()

    @property
    def first_cells(self) -> np.ndarray:
        """A cell of each condition."""
        return np.unique(self.condition, return_index=True)[1]

    @cached_property
    def conditions(self) -> pd.DataFrame:
        return self.cells.drop(columns="participant").drop_duplicates(ignore_index=True)

    @cached_property
    def predictor(self) -> pd.Series | None:
        """A value per cell."""
        if self.traits.columns.empty:
            return None
        return self.traits.iloc[:, 0].loc[self.cells["participant"]].reset_index(drop=True)

    @property
    def is_numeric(self) -> bool:
        return self.predictor is not None and self.predictor.dtype.kind == "f"

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """(cell, covariate), centred: a number in standard deviations, or a column per group."""
        if self.predictor is None:
            return pd.DataFrame(index=range(len(self.cells)))
        if self.is_numeric:
            columns = self.predictor.to_frame() / self.predictor.std()
        else:
            columns = pd.get_dummies(self.predictor, dtype=float)
        return columns - columns.mean()

    def continuous(
        self, priors: Mapping[str, Continuous], scales: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """In a PyMC model: each parameter's value in every cell. `scales` overrides SCALE."""
        if not priors:
            return {}
        # With no bound, a parameter's units are its own, and only its prior says what is large.
        usual = {n: SCALE * (1 if p.transform else p.free_bulk[1]) for n, p in priors.items()}
        scale = np.array([scales.get(name, usual[name]) for name in priors])
        typical = [
            prior.freed(prior.node(f"typical_{index}", shape=(len(self.conditions),)))
            for index, prior in enumerate(priors.values())
        ]
        centre = pm.Deterministic("typical", pt.stack(typical))[:, self.condition]
        centre += self._effect("effect", scale)
        free = pm.Deterministic("free", centre + self.shifts(centre, scale))
        return {name: prior.bounded(free[i]) for i, (name, prior) in enumerate(priors.items())}

    def shifts(self, centre: Tensor, scale: np.ndarray) -> Tensor:
        """(parameter, cell)"""

        def shift(unit: str, count: int) -> Tensor:
            spread = pm.HalfNormal(f"{unit}_spread", scale)[:, None]
            return spread * pm.Normal(f"{unit}_z", shape=(len(scale), count))

        own = shift("cell", len(self.cells))
        return own + shift("person", self.people)[:, self.person] if self.is_repeated else own

    def ordinal(self, name: str, allowed: np.ndarray) -> Tensor:
        """In a PyMC model: (level, cell) probabilities of an ordered discrete parameter."""
        allowed = allowed[:, self.first_cells]
        odds = allowed * pt.exp(pm.Normal(f"{name}_odds", 0, LEVEL_SCALE, shape=allowed.shape))
        share = pm.Deterministic(f"{name}_share", odds / odds.sum(axis=0))
        shift = self._effect(f"{name}_effect", np.array([LEVEL_SCALE]))
        if self.is_repeated:
            spread = pm.HalfNormal(f"{name}_person_spread", LEVEL_SCALE, shape=1)
            shift += spread * pm.Normal(f"{name}_person_z", shape=self.people)[self.person]
        shift = pm.Deterministic(f"{name}_shift", shift)
        return shifted(share[:, self.condition], pt.exp(-shift))

    def _effect(self, name: str, scale: np.ndarray) -> Tensor:
        if self.predictor is None:
            return pt.zeros((len(scale), len(self.cells)))
        effect = pm.Normal(name, 0, scale[:, None], shape=(len(scale), self.covariates.shape[1]))
        return (effect[..., None] * self.covariates.to_numpy().T).sum(axis=1)


def shifted(share: Tensor, odds_ratio: Tensor) -> Tensor:
    """A distribution over levels (axis 0), with the odds of every "at most" multiplied alike."""
    at_most, at_least = share.cumsum(axis=0), share[::-1].cumsum(axis=0)[::-1]
    upper = odds_ratio * at_most + (at_least - share)
    lower = odds_ratio * (at_most - share) + at_least
    return share * odds_ratio / (upper * lower)
