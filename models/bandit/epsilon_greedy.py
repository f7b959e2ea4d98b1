"""ε-greedy (Lee, Zhang, Munro & Steyvers 2011, section 3.2)."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import UNTRIED, greedy, lapse, standings
from cuebandit.models.bandit.task import COUNTING
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def probability(epsilon: Tensor, target: Tensor) -> Tensor:
    return lapse(target, epsilon)


MODEL = Heuristic(
    name="epsilon_greedy",
    label="ε-greedy",
    description="Takes the arm with the best success rate, counting an untried arm's as untried, "
    "but picks at random with probability epsilon. p_best is the resulting probability of the "
    "best arm.",
    equations="P = lapse(greedy, epsilon), where greedy marks the arms with the highest s/(s + "
    "f), which is untried for an arm not yet taken.",
    priors={"untried": UNTRIED, "epsilon": Uniform(0, 1)},
    features=standings,
    target=greedy,
    probability=probability,
    derived={"p_best": lambda epsilon, arms: 1 - epsilon + epsilon / arms},
    obstacle=COUNTING,
)
