"""Partial pooling across people, for any model's parameters.

On the logit scale, a cell's parameter is its condition's typical value, plus the predictor's
effect, a person's own shift, and the cell's own. The typical value has the parameter's prior.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError
from cuebandit.models.priors import Beta
from cuebandit.models.symbolic import Tensor

MAX_GROUPS = 12
SCALE = 1.0  # of effects and spreads, in logits
LEVEL_SCALE = 2.5  # wider, since a population may crowd onto a few levels


@dataclass(frozen=True)
class Population:
    cells: pd.DataFrame  # participant, then the columns that make a condition
    traits: pd.DataFrame  # by participant: the predictor, if there is one

    def __post_init__(self) -> None:
        if self.predictor is None:
            return
        name, values = self.predictor.name, self.predictor.nunique()
        if not self.is_numeric and values > MAX_GROUPS:
            raise InputError(
                f"--predictor {name}: {values:,} groups is past the limit of {MAX_GROUPS}. "
                "Merge some, or give a number."
            )
        if self.predictor.groupby(self.condition).nunique().max() < 2:
            raise InputError(
                f"--predictor {name} does not differ between the people of any one condition, so "
                "its effect can't be told from theirs. Drop it, or don't use it in --by."
            )

    @cached_property
    def person(self) -> np.ndarray:
        return pd.factorize(self.cells["participant"])[0]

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
        self, priors: Mapping[str, Beta], scales: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """In a PyMC model: each parameter's value in every cell. `scales` overrides SCALE."""
        count, scale = len(priors), np.array([scales.get(name, SCALE) for name in priors])
        a, b = np.array([[prior.a, prior.b] for prior in priors.values()]).T[..., None]
        typical = pm.Beta("typical", a, b, shape=(count, len(self.conditions)))
        centre = pm.math.logit(typical)[:, self.condition] + self._shift("", scale)
        # The same model for any `centring`. NUTS likes 1 where a cell's data are strong, else 0.
        shape = (count, len(self.cells))
        centring = pt.specify_shape(pm.Data("centring", np.zeros(shape)), shape)
        spread = pm.HalfNormal("cell_spread", scale)[:, None]
        own = pm.Normal("cell_z", centring * centre, spread**centring, shape=shape)
        logit = centre + spread ** (1 - centring) * (own - centring * centre)
        unit = pm.Deterministic("unit", pt.sigmoid(logit))
        return {name: prior.stretch(unit[i]) for i, (name, prior) in enumerate(priors.items())}

    def ordinal(self, allowed: np.ndarray) -> Tensor:
        """In a PyMC model: (level, cell) probabilities of an ordered discrete parameter."""
        allowed = allowed[:, self.first_cells]
        odds = allowed * pt.exp(pm.Normal("level_odds", 0, LEVEL_SCALE, shape=allowed.shape))
        share = pm.Deterministic("level_share", odds / odds.sum(axis=0))
        shift = pm.Deterministic("level_shift", self._shift("level_", np.array([LEVEL_SCALE])))
        return shifted(share[:, self.condition], pt.exp(-shift))

    def _shift(self, prefix: str, scale: np.ndarray) -> Tensor:
        count = len(scale)
        shift = pt.zeros((count, len(self.cells)))
        if self.predictor is not None:
            effect = pm.Normal(
                f"{prefix}effect", 0, scale[:, None], shape=(count, self.covariates.shape[1])
            )
            shift += (effect[..., None] * self.covariates.to_numpy().T).sum(axis=1)
        people = self.person.max() + 1
        if people < len(self.cells):  # otherwise a person's shift is their cell's
            spread = pm.HalfNormal(f"{prefix}person_spread", scale)[:, None]
            shift += spread * pm.Normal(f"{prefix}person_z", shape=(count, people))[:, self.person]
        return shift


def shifted(share: Tensor, odds_ratio: Tensor) -> Tensor:
    """A distribution over levels (axis 0), with the odds of every "at most" multiplied alike."""
    at_most, at_least = share.cumsum(axis=0), share[::-1].cumsum(axis=0)[::-1]
    upper = odds_ratio * at_most + (at_least - share)
    lower = odds_ratio * (at_most - share) + at_least
    return share * odds_ratio / (upper * lower)
