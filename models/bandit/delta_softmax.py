"""Reinforcement learning by the delta rule, with softmax choice (Sutton & Barto 1998)."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import VALUE_LEARNER, VALUE_PRIORS
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(value: Tensor, seen: Tensor, outcome: Tensor, learning_rate: Tensor) -> Values:
    return {"value": value + seen * learning_rate * (outcome - value)}


MODEL = Heuristic(
    name="delta_softmax",
    label="delta rule",
    description="Moves the chosen arm's value toward each outcome by learning_rate, and prefers "
    "high values (inverse_temperature) and the last arm taken (stickiness).",
    equations="After an outcome r, Q ← Q + learning_rate × (r − Q). Q begins at start. P = "
    "softmax(inverse_temperature × Q + stickiness × last).",
    priors={"learning_rate": Uniform(0, 1)} | VALUE_PRIORS,
    learn=learn,
    **VALUE_LEARNER,
)
