"""The population's shifts, in a form that NUTS samples well. The posterior is unchanged."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from cuebandit.models.pooling import Population
from cuebandit.models.symbolic import Tensor

SAMPLER_ONLY = ("_guided", "_signed")


class GuidedPopulation(Population):
    """Its data `precision` and `peak` are a rough normal likelihood for each (parameter, cell)."""

    def shifts(self, centre: Tensor, scale: np.ndarray) -> Tensor:
        shape = (len(scale), len(self.cells))
        precision, peak = (
            pt.specify_shape(pm.Data(name, np.zeros(shape)), shape)
            for name in ("precision", "peak")
        )
        cell_spread, of_person = _spread("cell", scale), 0
        if self.is_repeated:
            # What a cell says of its person is blurred by the cell's own shift.
            blurred = precision / (1 + cell_spread**2 * precision)
            by_person = pt.zeros((len(scale), self.people))[:, self.person]
            sums = by_person.inc(blurred), by_person.inc(blurred * (peak - centre))
            of_person = _shifts("person", _spread("person", scale), *sums)[:, self.person]
        slope = precision * (peak - centre - of_person)
        return of_person + _shifts("cell", cell_spread, precision, slope)


def _spread(unit: str, scale: np.ndarray) -> Tensor:
    """HalfNormal, with a sign that changes nothing. On the usual log scale, NUTS diverges in the
    upper tail and is slow near 0."""
    signed = pm.Normal(f"{unit}_spread_signed", 0, scale)
    pm.Deterministic(f"{unit}_spread", abs(signed))
    return signed[:, None]


def _shifts(unit: str, spread: Tensor, precision: Tensor, slope: Tensor) -> Tensor:
    """Normal(0, spread) whatever the other arguments are, through a node that has no funnel.

    If a shift x has the log likelihood slope·x − precision·x²/2, the node's posterior is standard
    normal at every spread.
    """
    sd = pt.sqrt(1 + spread**2 * precision)
    mean = -spread * slope / sd
    standard = (pm.Normal(f"{unit}_guided", mean, sd) - mean) / sd
    pm.Deterministic(f"{unit}_z", pt.sign(spread) * standard)
    return spread * standard
