"""ε-decreasing (Lee, Zhang, Munro & Steyvers 2011, section 3.3)."""

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import UNTRIED, greedy, lapse, standings
from cuebandit.models.bandit.task import COUNTING
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def features(history: History) -> Features:
    return standings(history) | {"trial": history.trial}


def probability(epsilon0: Tensor, target: Tensor, trial: Tensor) -> Tensor:
    return lapse(target, epsilon0 / trial)


MODEL = Heuristic(
    name="epsilon_decreasing",
    label="ε-decreasing",
    description="Takes the arm with the best success rate, counting an untried arm's as untried, "
    "but picks at random with probability epsilon0 divided by the trial number.",
    equations="P = lapse(greedy, epsilon0/t), where greedy marks the arms with the highest s/(s "
    "+ f), which is untried for an arm not yet taken.",
    priors={"untried": UNTRIED, "epsilon0": Uniform(0, 1)},
    features=features,
    target=greedy,
    probability=probability,
    obstacle=COUNTING,
)
