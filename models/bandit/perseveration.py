"""Habit with no learning: choices follow earlier choices, and a liking for some arms."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import BIAS, STICKINESS, softmax
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor, Values


def learn(trace: Tensor, chosen: Tensor, trace_rate: Tensor) -> Values:
    return {"trace": trace + trace_rate * (chosen - trace)}


def probability(trace: Tensor, stickiness: Tensor, bias: Tensor) -> Tensor:
    return softmax(stickiness * trace + bias)


MODEL = Heuristic(
    name="perseveration",
    label="perseveration",
    description="Ignores rewards. Keeps a trace of its own choices (trace_rate) and follows it "
    "(stickiness), with a bias for each arm. Only differences between the biases matter.",
    equations="trace begins at 0, and trace ← trace + trace_rate × (chosen − trace). P = "
    "softmax(stickiness × trace + bias).",
    priors={
        "trace_rate": Uniform(0, 1),
        "stickiness": STICKINESS,
        "bias": BIAS,
    },
    start={"trace": 0},
    learn=learn,
    probability=probability,
)
