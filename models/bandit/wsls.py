"""Win-stay lose-shift (Lee, Zhang, Munro & Steyvers 2011, section 3.1)."""

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import stay_or_shift
from cuebandit.models.bandit.task import ALL_OFFERED, BINARY, requiring
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def features(history: History) -> Features:
    return {"last_choice": history.last_choice, "won": history.last_reward}


def probability(gamma: Tensor, last_choice: Tensor, won: Tensor) -> Tensor:
    return stay_or_shift(won * gamma + (1 - won) * (1 - gamma), last_choice)


MODEL = Heuristic(
    name="wsls",
    label="WSLS",
    description="Stays after a win and shifts after a loss, each with probability gamma.",
    equations="P(stay) = gamma after a win and 1 − gamma after a loss.",
    priors={"gamma": Uniform(0, 1)},
    features=features,
    probability=probability,
    obstacle=requiring(BINARY, ALL_OFFERED),
)
