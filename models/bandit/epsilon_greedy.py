"""ε-greedy (Lee, Zhang, Munro & Steyvers 2011, section 3.2)."""

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import best, lapse
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def features(history: History) -> Features:
    return {"greedy": best(history.rates)}


def probability(epsilon: Tensor, greedy: Tensor) -> Tensor:
    return lapse(greedy, epsilon)


MODEL = Heuristic(
    name="epsilon_greedy",
    label="ε-greedy",
    description="Takes the arm with the best success rate, but picks at random with probability "
    "epsilon. p_best is the resulting probability of the best arm.",
    priors={"epsilon": Uniform(0, 1)},
    features=features,
    probability=probability,
    derived={"p_best": lambda epsilon, arms: 1 - epsilon + epsilon / arms},
)
