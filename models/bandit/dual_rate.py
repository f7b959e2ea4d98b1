"""The delta rule with one rate for good news and another for bad (Palminteri et al. 2017)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import INVERSE_TEMPERATURE, STICKINESS, by_value, last_arm
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(
    value: Tensor, chosen: Tensor, reward: Tensor, gain_rate: Tensor, loss_rate: Tensor
) -> Values:
    error = reward - value
    return {"value": value + chosen * pt.where(error > 0, gain_rate, loss_rate) * error}


MODEL = Heuristic(
    name="dual_rate",
    label="dual rate",
    description="Moves the chosen arm's value by gain_rate after an outcome better than expected, "
    "and by loss_rate otherwise. Prefers high values (inverse_temperature) and the last arm taken "
    "(stickiness).",
    priors={
        "gain_rate": Uniform(0, 1),
        "loss_rate": Uniform(0, 1),
        "inverse_temperature": INVERSE_TEMPERATURE,
        "stickiness": STICKINESS,
    },
    features=last_arm,
    start={"value": 0.5},
    learn=learn,
    probability=by_value,
)
