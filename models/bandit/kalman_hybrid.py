"""A Kalman filter with both directed and random exploration (Gershman 2018)."""

import pytensor.tensor as pt

from cuebandit.models.bandit import kalman
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.task import POINTS, TWO_ARMS, Task, requiring
from cuebandit.models.priors import Beta
from cuebandit.models.symbolic import Tensor


def per_point(task: Task) -> Beta:
    return Beta(6, 6, -18 / task.rewards.span, 18 / task.rewards.span)


def probability(
    mean: Tensor,
    variance: Tensor,
    elapsed: Tensor,
    drift_variance: Tensor,
    value: Tensor,
    directed: Tensor,
    random: Tensor,
) -> Tensor:
    variance = kalman.drifted(variance, elapsed, drift_variance)
    gap, sd = mean[0] - mean[1], pt.sqrt(variance)
    z = value * gap + directed * (sd[0] - sd[1]) + random * gap / pt.sqrt(variance.sum(axis=0))
    return kalman.normal_cdf(pt.stack([z, -z]))


MODEL = Heuristic(
    name="kalman_hybrid",
    label="Kalman hybrid",
    description="Tracks each arm's mean and its uncertainty. Prefers the higher mean (value) and "
    "the less certain arm (directed), and is less consistent when both are uncertain (random).",
    equations=kalman.EQUATIONS
    + "P(first arm) = Φ(value × V + directed × (√v₁ − √v₂) + random × V/√(v₁ + v₂)), "
    "where V = m₁ − m₂.",
    priors=kalman.PRIORS | {"value": per_point, "directed": per_point, "random": Beta(6, 6, -4, 4)},
    probability=probability,
    obstacle=requiring(POINTS, TWO_ARMS),
    **kalman.FILTER,
)
