"""Pieces that several heuristics share. Arms are on axis 0 throughout."""

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit.history import Tally
from cuebandit.models.priors import Beta
from cuebandit.models.symbolic import Tensor

# Far above rounding error in sums of rewards, far below any difference that matters.
TIE = 1e-10

INVERSE_TEMPERATURE = Beta(1, 4, 0, 50)
STICKINESS = Beta(6, 6, -10, 10)


def evenly(among: Tensor) -> Tensor:
    """Equal probability for each marked arm."""
    return among / among.sum(axis=0, keepdims=True)


def best(values: Tensor) -> Tensor:
    """Equal probability for each arm that has the highest value."""
    return evenly(values >= values.max(axis=0) - TIE)


def lapse(intended: Tensor, rate: Tensor) -> Tensor:
    """The intended choice, except for a random one at `rate`."""
    return (1 - rate) * intended + rate / intended.shape[0]


def execute(target: Tensor, gamma: Tensor) -> Tensor:
    """At two arms, the target with probability `gamma`. At any number, 0.5 is guessing."""
    return lapse(target, 2 * (1 - gamma))


def softmax(utility: Tensor) -> Tensor:
    return evenly(pt.exp(utility - utility[0]))


def stay_or_shift(stay: Tensor, last_choice: Tensor) -> Tensor:
    """The last arm with probability `stay`, else any other; any arm before the first choice."""
    arms = last_choice.shape[0]
    later = stay * last_choice + (1 - stay) * (1 - last_choice) / (arms - 1)
    return later + (1 - last_choice.sum(axis=0)) * (1 / arms - later)


def dominated(tally: Tally) -> np.ndarray:
    """Arms for which another has as many successes and as few failures, and is better on one."""
    s, f = tally.successes, tally.failures
    beaten = np.zeros(s.shape, bool)
    for other_s, other_f in zip(s, f, strict=True):
        beaten |= (other_s >= s) & (other_f <= f) & (other_s - other_f > s - f)
    return beaten


def explore_and_exploit(tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The least tried and the most tried of the undominated arms.

    They differ only in the explore–exploit situation. At two arms this is the paper's rule.
    """
    excluded, pulls = dominated(tally), tally.pulls
    return best(np.where(excluded, -np.inf, -pulls)), best(np.where(excluded, -np.inf, pulls))


SITUATIONS = ("same", "better-worse", "explore-exploit")


def situation(tally: Tally) -> np.ndarray:
    """An index into SITUATIONS."""
    explore, exploit = explore_and_exploit(tally)
    return np.where((explore != exploit).any(axis=0), 2, dominated(tally).any(axis=0))
