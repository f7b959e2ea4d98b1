"""Bayesian counts for a rate that may be redrawn on any trial (Yu & Cohen 2009; Zhang & Yu 2013).

The exact belief is a mixture of ever more Beta distributions. After each trial it is replaced by
the single Beta with the same mean and mean square.
"""

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import CHANGE_RATE, CHOOSING_PRIORS, by_value, last_arm
from cuebandit.models.bandit.task import BINARY
from cuebandit.models.symbolic import Tensor, Values


def features(history: History) -> Features:
    (a, b), rows = history.task.environment or (1, 1), np.ones(len(history.trial))
    mean = a / (a + b)
    return last_arm(history) | {
        "fresh": mean * rows,
        "fresh_square": mean * (a + 1) / (a + b + 1) * rows,
    }


def learn(
    value: Tensor,
    square: Tensor,
    seen: Tensor,
    outcome: Tensor,
    fresh: Tensor,
    fresh_square: Tensor,
    change_rate: Tensor,
) -> Values:
    count = (value - square) / (square - value**2) + seen
    value = value + seen * (outcome - value) / count
    square = value * (value * count + 1) / (count + 1)
    return {
        "value": value + change_rate * (fresh - value),
        "square": square + change_rate * (fresh_square - square),
    }


MODEL = Heuristic(
    name="dynamic_belief",
    label="dynamic belief",
    description="Estimates each arm's rate, believing that it may be drawn afresh on any trial "
    "(change_rate). Prefers high rates (inverse_temperature) and the last arm taken (stickiness).",
    equations="After Bayes' rule, belief ← (1 − change_rate) × belief + change_rate × prior, "
    "which is replaced by the Beta with the same mean m and variance. P = "
    "softmax(inverse_temperature × m + stickiness × last).",
    priors={"change_rate": CHANGE_RATE} | CHOOSING_PRIORS,
    features=features,
    start=lambda fresh, fresh_square: {"value": fresh, "square": fresh_square},
    learn=learn,
    probability=by_value,
    regressors=lambda value, square: {"value": value, "uncertainty": pt.sqrt(square - value**2)},
    obstacle=BINARY,
)
