"""The delta rule, with the values of unchosen arms decaying towards where they started."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import INVERSE_TEMPERATURE, STICKINESS, by_value, last_arm
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values

START = 0.5


def learn(
    value: Tensor, chosen: Tensor, reward: Tensor, learning_rate: Tensor, decay: Tensor
) -> Values:
    change = chosen * learning_rate * (reward - value) + (1 - chosen) * decay * (START - value)
    return {"value": value + change}


MODEL = Heuristic(
    name="forgetting",
    label="forgetting",
    description="Moves the chosen arm's value toward each outcome by learning_rate, while the "
    "others fade toward their start by decay. Prefers high values (inverse_temperature) and the "
    "last arm taken (stickiness).",
    priors={
        "learning_rate": Uniform(0, 1),
        "decay": Uniform(0, 1),
        "inverse_temperature": INVERSE_TEMPERATURE,
        "stickiness": STICKINESS,
    },
    features=last_arm,
    start={"value": START},
    learn=learn,
    probability=by_value,
)
