"""One arm is the good one, and that may change on any trial: the usual model of reversals."""

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import CHANGE_RATE, CHOOSING_PRIORS, by_value, evenly, last_arm
from cuebandit.models.bandit.task import ALL_OFFERED, BINARY, requiring
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def features(history: History) -> Features:
    return last_arm(history) | {"even": np.full(len(history.trial), 1 / history.task.arms)}


def learn(
    value: Tensor,
    seen: Tensor,
    outcome: Tensor,
    even: Tensor,
    accuracy: Tensor,
    change_rate: Tensor,
) -> Values:
    """`value` is each arm's chance of being the good one."""
    odds = accuracy / (1 - accuracy)
    good = evenly(value * (1 + seen * (outcome * odds + (1 - outcome) / odds - 1)))
    return {"value": (1 - change_rate) * good + change_rate * (1 - good) * even / (1 - even)}


def regressors(value: Tensor, accuracy: Tensor) -> Values:
    """The arm's reward rate: its mean and standard deviation under the belief."""
    gap = 2 * accuracy - 1
    return {"value": 1 - accuracy + gap * value, "uncertainty": gap * pt.sqrt(value * (1 - value))}


MODEL = Heuristic(
    name="hidden_state",
    label="hidden state",
    description="Believes that one arm pays at the rate accuracy and the others at 1 − accuracy, "
    "and that the good one may change on any trial (change_rate). Prefers the likelier arm "
    "(inverse_temperature) and the last arm taken (stickiness).",
    equations="The good arm pays at the rate accuracy, and the others at 1 − accuracy. After "
    "Bayes' rule, an arm's chance b of being the good one becomes (1 − change_rate) × "
    "b + change_rate × (1 − b)/(K − 1). P = softmax(inverse_temperature × b + "
    "stickiness × last).",
    priors={"change_rate": CHANGE_RATE, "accuracy": Uniform(0.5, 0.99)} | CHOOSING_PRIORS,
    features=features,
    start=lambda even: {"value": even},
    learn=learn,
    probability=by_value,
    regressors=regressors,
    obstacle=requiring(BINARY, ALL_OFFERED),
)
