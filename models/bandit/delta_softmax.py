"""Reinforcement learning by the delta rule, with softmax choice (Sutton & Barto 1998)."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import INVERSE_TEMPERATURE, STICKINESS, by_value, last_arm
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(value: Tensor, chosen: Tensor, reward: Tensor, learning_rate: Tensor) -> Values:
    return {"value": value + chosen * learning_rate * (reward - value)}


MODEL = Heuristic(
    name="delta_softmax",
    label="delta rule",
    description="Moves the chosen arm's value toward each outcome by learning_rate, and prefers "
    "high values (inverse_temperature) and the last arm taken (stickiness).",
    priors={
        "learning_rate": Uniform(0, 1),
        "inverse_temperature": INVERSE_TEMPERATURE,
        "stickiness": STICKINESS,
    },
    features=last_arm,
    start={"value": 0.5},
    learn=learn,
    probability=by_value,
)
