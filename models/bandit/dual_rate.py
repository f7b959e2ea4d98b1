"""The delta rule with one rate for good news and another for bad (Palminteri et al. 2017)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import VALUE_LEARNER, VALUE_PRIORS
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(
    value: Tensor,
    chosen: Tensor,
    seen: Tensor,
    outcome: Tensor,
    gain_rate: Tensor,
    loss_rate: Tensor,
) -> Values:
    error = outcome - value
    # For an arm that was passed over, it is a worse outcome that confirms the choice.
    confirms = error * (2 * chosen - 1) > 0
    return {"value": value + seen * pt.where(confirms, gain_rate, loss_rate) * error}


MODEL = Heuristic(
    name="dual_rate",
    label="dual rate",
    description="Moves the chosen arm's value by gain_rate after an outcome better than expected, "
    "and by loss_rate otherwise. Prefers high values (inverse_temperature) and the last arm taken "
    "(stickiness).",
    equations="After an outcome r, Q ← Q + rate × (r − Q), where the rate is gain_rate if r > Q "
    "and loss_rate otherwise, and the reverse for a forgone outcome. Q begins at "
    "start. P = softmax(inverse_temperature × Q + stickiness × last).",
    priors={"gain_rate": Uniform(0, 1), "loss_rate": Uniform(0, 1)} | VALUE_PRIORS,
    learn=learn,
    **VALUE_LEARNER,
)
