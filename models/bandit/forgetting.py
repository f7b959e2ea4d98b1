"""The delta rule, with the values of unchosen arms decaying towards where they started."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import VALUE_LEARNER, VALUE_PRIORS
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(
    value: Tensor,
    seen: Tensor,
    outcome: Tensor,
    learning_rate: Tensor,
    decay: Tensor,
    start: Tensor,
) -> Values:
    change = seen * learning_rate * (outcome - value) + (1 - seen) * decay * (start - value)
    return {"value": value + change}


MODEL = Heuristic(
    name="forgetting",
    label="forgetting",
    description="Moves the chosen arm's value toward each outcome by learning_rate, while the "
    "others fade toward their start by decay. Prefers high values (inverse_temperature) and the "
    "last arm taken (stickiness).",
    equations="After an outcome r, Q ← Q + learning_rate × (r − Q). For an arm with no outcome, "
    "Q ← Q + decay × (start − Q). Q begins at start. P = softmax(inverse_temperature "
    "× Q + stickiness × last).",
    priors={"learning_rate": Uniform(0, 1), "decay": Uniform(0, 1)} | VALUE_PRIORS,
    learn=learn,
    **VALUE_LEARNER,
)
