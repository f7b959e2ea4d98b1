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

from cuebandit.datasets.traits import require_estimable
from cuebandit.models.priors import Beta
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
        self, priors: Mapping[str, Beta], scales: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """In a PyMC model: each parameter's value in every cell. `scales` overrides SCALE.

        Its data `precision` and `peak` are a rough normal likelihood for each (parameter, cell).
        They guide NUTS, and leave the posterior as it is.
        """
        count, shape = len(priors), (len(priors), len(self.cells))
        scale = np.array([scales.get(name, SCALE) for name in priors])
        precision, peak = (
            pt.specify_shape(pm.Data(name, np.zeros(shape)), shape)
            for name in ("precision", "peak")
        )
        a, b = np.array([[prior.a, prior.b] for prior in priors.values()]).T[..., None]
        typical = pm.Beta("typical", a, b, shape=(count, len(self.conditions)))
        logit = pm.math.logit(typical)[:, self.condition] + self._effect("effect", scale)
        cell_spread = _spread("cell_spread", scale)
        if self.is_repeated:
            spread = _spread("person_spread", scale)
            passed_on = precision / (1 + cell_spread**2 * precision)
            by_person = pt.zeros((count, self.people))[:, self.person]
            sums = by_person.inc(passed_on), by_person.inc(passed_on * (peak - logit))
            logit += _shifts("person_z", spread, *sums)[:, self.person]
        logit += _shifts("cell_z", cell_spread, precision, precision * (peak - logit))
        unit = pm.Deterministic("unit", pt.sigmoid(logit))
        return {name: prior.stretch(unit[i]) for i, (name, prior) in enumerate(priors.items())}

    def ordinal(self, allowed: np.ndarray) -> Tensor:
        """In a PyMC model: (level, cell) probabilities of an ordered discrete parameter."""
        allowed = allowed[:, self.first_cells]
        odds = allowed * pt.exp(pm.Normal("level_odds", 0, LEVEL_SCALE, shape=allowed.shape))
        share = pm.Deterministic("level_share", odds / odds.sum(axis=0))
        shift = self._effect("level_effect", np.array([LEVEL_SCALE]))
        if self.is_repeated:
            spread = pm.HalfNormal("level_person_spread", LEVEL_SCALE, shape=1)
            shift += spread * pm.Normal("level_person_z", shape=self.people)[self.person]
        return shifted(share[:, self.condition], pt.exp(-pm.Deterministic("level_shift", shift)))

    def _effect(self, name: str, scale: np.ndarray) -> Tensor:
        if self.predictor is None:
            return pt.zeros((len(scale), len(self.cells)))
        effect = pm.Normal(name, 0, scale[:, None], shape=(len(scale), self.covariates.shape[1]))
        return (effect[..., None] * self.covariates.to_numpy().T).sum(axis=1)


def _spread(name: str, scale: np.ndarray) -> Tensor:
    """HalfNormal, with a sign that changes nothing. On the usual log scale, NUTS diverges in the
    upper tail and is slow near 0."""
    signed = pm.Normal(f"{name}_signed", 0, scale)
    pm.Deterministic(name, abs(signed))
    return signed[:, None]


def _shifts(name: str, spread: Tensor, precision: Tensor, pull: Tensor) -> Tensor:
    """Normal(0, spread) whatever the other arguments are, through a node that has no funnel.

    If a shift x has the log likelihood pull·x − precision·x²/2, the node's posterior is standard
    normal at every spread.
    """
    sd = pt.sqrt(1 + spread**2 * precision)
    mean = -spread * pull / sd
    return spread * (pm.Normal(name, mean, sd) - mean) / sd


def shifted(share: Tensor, odds_ratio: Tensor) -> Tensor:
    """A distribution over levels (axis 0), with the odds of every "at most" multiplied alike."""
    at_most, at_least = share.cumsum(axis=0), share[::-1].cumsum(axis=0)[::-1]
    upper = odds_ratio * at_most + (at_least - share)
    lower = odds_ratio * (at_most - share) + at_least
    return share * odds_ratio / (upper * lower)
