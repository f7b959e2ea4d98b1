"""An upper confidence bound on each arm's Beta posterior, with softmax choice."""

import numpy as np

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import BONUS, CHOOSING_PRIORS, by_value
from cuebandit.models.bandit.task import BINARY, FIXED_RATES, requiring
from cuebandit.models.symbolic import Tensor


def features(history: History) -> Features:
    a, b = history.belief
    mean = a / (a + b)
    sd = np.sqrt(mean * (1 - mean) / (a + b + 1))
    return {"mean": mean, "sd": sd, "last_choice": history.last_choice}


def probability(
    bonus: Tensor,
    inverse_temperature: Tensor,
    stickiness: Tensor,
    mean: Tensor,
    sd: Tensor,
    last_choice: Tensor,
) -> Tensor:
    return by_value(mean + bonus * sd, last_choice, inverse_temperature, stickiness)


MODEL = Heuristic(
    name="ucb_softmax",
    label="UCB",
    description="Values an arm at its posterior mean plus bonus standard deviations, and prefers "
    "high values (inverse_temperature) and the last arm taken (stickiness).",
    equations="With m and sd from an arm's Beta posterior, P = softmax(inverse_temperature × (m "
    "+ bonus × sd) + stickiness × last).",
    priors={"bonus": BONUS} | CHOOSING_PRIORS,
    features=features,
    probability=probability,
    obstacle=requiring(BINARY, FIXED_RATES),
)
