"""ε-decreasing (Lee, Zhang, Munro & Steyvers 2011, section 3.3)."""

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import best, lapse
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def features(history: History) -> Features:
    return {"greedy": best(history.rates), "trial": history.trial}


def probability(epsilon0: Tensor, greedy: Tensor, trial: Tensor) -> Tensor:
    return lapse(greedy, epsilon0 / trial)


MODEL = Heuristic(
    name="epsilon_decreasing",
    label="ε-decreasing",
    description="Takes the arm with the best success rate, but picks at random with probability "
    "epsilon0 divided by the trial number.",
    priors={"epsilon0": Uniform(0, 1)},
    features=features,
    probability=probability,
)
