"""A Kalman filter, with a bonus for uncertainty and softmax choice (Daw et al. 2006)."""

import pytensor.tensor as pt

from cuebandit.models.bandit import kalman
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import BONUS, CHOOSING_PRIORS, by_value
from cuebandit.models.bandit.task import POINTS
from cuebandit.models.symbolic import Tensor


def probability(
    mean: Tensor,
    variance: Tensor,
    elapsed: Tensor,
    last_choice: Tensor,
    drift_variance: Tensor,
    bonus: Tensor,
    inverse_temperature: Tensor,
    stickiness: Tensor,
) -> Tensor:
    sd = pt.sqrt(kalman.drifted(variance, elapsed, drift_variance))
    return by_value(mean + bonus * sd, last_choice, inverse_temperature, stickiness)


MODEL = Heuristic(
    name="kalman_ucb",
    label="Kalman UCB",
    description="Tracks each arm's mean and its uncertainty, expecting drift (drift_variance). "
    "Values an arm at its mean plus bonus standard deviations, and prefers high values "
    "(inverse_temperature) and the last arm taken (stickiness).",
    equations=kalman.EQUATIONS
    + "P = softmax(inverse_temperature × (m + bonus × √v) + stickiness × last).",
    priors=kalman.PRIORS | {"bonus": BONUS} | CHOOSING_PRIORS,
    probability=probability,
    obstacle=POINTS,
    **kalman.FILTER,
)
