"""π-first (Lee, Zhang, Munro & Steyvers 2011, section 3.4)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.epsilon_decreasing import features
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import execute
from cuebandit.models.priors import AnyTrial, Uniform
from cuebandit.models.symbolic import Tensor


def target(pi: Tensor, trial: Tensor, greedy: Tensor) -> Tensor:
    return pt.where(trial <= pi, 1 / greedy.shape[0], greedy)


MODEL = Heuristic(
    name="pi_first",
    label="π-first",
    description="Picks at random up to trial pi, then takes the arm with the best success rate "
    "with accuracy gamma.",
    priors={"pi": AnyTrial(), "gamma": Uniform(0.5, 1)},
    features=features,
    target=target,
    probability=execute,
)
