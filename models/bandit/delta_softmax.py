"""Reinforcement learning by the delta rule, with softmax choice (Sutton & Barto 1998)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import INVERSE_TEMPERATURE, STICKINESS, softmax
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor

MAX_HORIZON = 500  # the work grows with its square


def features(history: History) -> Features:
    return {"outcomes": history.outcomes, "last_choice": history.last_choice}


def probability(
    learning_rate: Tensor,
    inverse_temperature: Tensor,
    stickiness: Tensor,
    outcomes: Tensor,
    last_choice: Tensor,
) -> Tensor:
    # Q ← Q + rate × (reward − Q) from Q = ½, unrolled so that no loop over trials is needed.
    lag = pt.shape_padright(pt.arange(outcomes.shape[0]), outcomes.ndim - 1)
    value = 0.5 + (learning_rate / 2 * (1 - learning_rate) ** lag * outcomes).sum(axis=0)
    return softmax(inverse_temperature * value + stickiness * last_choice)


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
    features=features,
    probability=probability,
    obstacle=lambda task: (
        f"its limit is {MAX_HORIZON} trials a game" if task.horizon > MAX_HORIZON else None
    ),
)
