"""A Kalman filter that takes each arm as often as it is likely to be the best."""

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit import kalman
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import LAPSE, evenly, lapse_among
from cuebandit.models.bandit.task import POINTS
from cuebandit.models.priors import Beta
from cuebandit.models.symbolic import Tensor

NODES, REACH = 24, 3.75  # points of the integral, and standard deviations on either side of a mean
LOG_ODDS = np.sqrt(np.pi) * np.array([0.9, 0.0418198, -0.0004406])  # of Φ, in powers of z


def _normal_below(z: Tensor) -> tuple[Tensor, Tensor]:
    """Φ(z) to 0.00005, and the slope of its logarithm, for the price of one exponential."""
    z = pt.minimum(z, 7)  # past here the polynomial turns back
    first, third, fifth = LOG_ODDS
    square = z * z
    odds_against = pt.exp(-z * (first + square * (third + square * fifth)))
    below = 1 / (1 + odds_against)
    return below, odds_against * below * (first + square * (3 * third + square * 5 * fifth))


def chance_of_highest(mean: Tensor, sd: Tensor) -> Tensor:
    """An integral over the highest draw. That can hardly lie below any arm's range, so every arm
    that matters is within its own width of the lower end, and points spread out from there."""
    of_two = kalman.normal_cdf((mean - mean[::-1]) / pt.sqrt((sd**2).sum(axis=0)))
    if mean.type.shape[0] == 2:
        return of_two
    sd = pt.maximum(sd, 1e-3 * sd.max(axis=0))
    low, high, unit = (
        (mean - REACH * sd).max(axis=0),
        (mean + REACH * sd).max(axis=0),
        3 * sd.min(axis=0),
    )
    extent, total = pt.log1p((high - low) / unit), 0
    for share in (np.arange(NODES) + 0.5) / NODES:
        stretch = pt.exp(share * extent)
        z = (low + unit * (stretch - 1) - mean) / sd
        below, slope = _normal_below(z)
        total += slope * (stretch * below.prod(axis=0))
    return pt.where(pt.eq(mean.shape[0], 2), of_two, evenly(total / sd))


def probability(
    mean: Tensor,
    variance: Tensor,
    elapsed: Tensor,
    offered: Tensor,
    drift_variance: Tensor,
    lapse: Tensor,
) -> Tensor:
    sd = pt.sqrt(kalman.drifted(variance, elapsed, drift_variance))
    out_of_reach = mean.min(axis=0) - 100 * sd.max(axis=0)
    return lapse_among(chance_of_highest(pt.where(offered, mean, out_of_reach), sd), lapse, offered)


MODEL = Heuristic(
    name="kalman_thompson",
    label="Kalman Thompson",
    description="Tracks each arm's mean and its uncertainty (noise_variance, drift_variance). "
    "Draws from each belief and takes the highest, but picks at random at the rate lapse.",
    equations=kalman.EQUATIONS
    + "P is the chance that an arm's draw from Normal(m, v) is the highest, with a "
    "lapse.",
    # Its beliefs are its only source of variety, so here their width is fitted.
    priors=kalman.PRIORS
    | {"noise_variance": lambda task: Beta(1, 4, 0, task.rewards.span**2), "lapse": LAPSE},
    probability=probability,
    obstacle=POINTS,
    **kalman.FILTER,
)
