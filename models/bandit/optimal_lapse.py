"""The optimal player, with lapses. Tied arms are equally likely."""

from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.epsilon_greedy import probability
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import best
from cuebandit.models.priors import Uniform


def features(tally: Tally) -> Features:
    return {"target": best(optimal.action_values(tally))}


MODEL = Heuristic(
    name="optimal_lapse",
    label="optimal with lapses",
    description="Plays optimally, but picks at random with probability epsilon.",
    equations="P = lapse(optimal arms, epsilon), by dynamic programming for the true environment.",
    priors={"epsilon": Uniform(0, 1)},
    features=features,
    probability=probability,
    obstacle=optimal.obstacle,
)
