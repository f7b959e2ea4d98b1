"""π-first (Lee, Zhang, Munro & Steyvers 2011, section 3.4)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.epsilon_decreasing import features
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import UNTRIED, execute, greedy
from cuebandit.models.bandit.task import SWITCHING
from cuebandit.models.priors import AnyTrial, Uniform
from cuebandit.models.symbolic import Tensor


def target(
    pi: Tensor, untried: Tensor, trial: Tensor, tried: Tensor, leading: Tensor, top: Tensor
) -> Tensor:
    return pt.where(trial <= pi, 1 / tried.shape[0], greedy(untried, tried, leading, top))


MODEL = Heuristic(
    name="pi_first",
    label="π-first",
    description="Picks at random up to trial pi. Then it takes the arm with the best success "
    "rate, counting an untried arm's as untried, with accuracy gamma.",
    equations="P = 1/K while t ≤ pi and then lapse(greedy, 2 − 2 gamma), where greedy marks the "
    "arms with the highest s/(s + f), which is untried for an arm not yet taken.",
    priors={"pi": AnyTrial(), "untried": UNTRIED, "gamma": Uniform(0.5, 1)},
    features=features,
    target=target,
    probability=execute,
    obstacle=SWITCHING,
)
