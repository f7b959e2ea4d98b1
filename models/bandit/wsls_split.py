"""Win-stay lose-shift with a rate for each half of the rule."""

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import stay_or_shift
from cuebandit.models.bandit.task import ALL_OFFERED, BINARY, requiring
from cuebandit.models.bandit.wsls import features
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor


def probability(win_stay: Tensor, lose_shift: Tensor, last_choice: Tensor, won: Tensor) -> Tensor:
    return stay_or_shift(won * win_stay + (1 - won) * (1 - lose_shift), last_choice)


MODEL = Heuristic(
    name="wsls_split",
    label="split WSLS",
    description="Stays after a win with probability win_stay, and shifts after a loss with "
    "probability lose_shift.",
    equations="P(stay) = win_stay after a win and 1 − lose_shift after a loss.",
    priors={"win_stay": Uniform(0, 1), "lose_shift": Uniform(0, 1)},
    features=features,
    probability=probability,
    obstacle=requiring(BINARY, ALL_OFFERED),
)
