"""Pieces that several heuristics share. Arms are on axis 0 throughout."""

from typing import Any

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import among
from cuebandit.models.bandit.history import History, Tally
from cuebandit.models.bandit.task import Task
from cuebandit.models.priors import Beta, OneOf, PerArm
from cuebandit.models.symbolic import Tensor

# Far above rounding error in sums of rewards, far below any difference that matters.
TIE = 1e-10

STICKINESS = Beta(6, 6, -10, 10)
BONUS = Beta(6, 6, -8, 8)
CHANGE_RATE = Beta(1, 4)
LAPSE = Beta(1, 4)
# Only differences between arms matter, so at two arms the second's is 0.
BIAS = PerArm(
    lambda task: Beta(6, 6, -6, 6) if task.arms == 2 else (Beta(6, 6, -4, 4),) * task.arms,
    relative=True,
)
# The likelihood is a step function of an untried arm's worth, so it has no gradient to follow.
UNTRIED = OneOf(tuple(step / 20 for step in range(21)))


def start_value(task: Task) -> float:
    return task.rewards.centre


# In the units of the rewards, so that changing those units changes no conclusion.
CHOOSING_PRIORS: dict[str, Any] = {
    "inverse_temperature": lambda task: Beta(1, 4, 0, 50 / task.rewards.span),
    "stickiness": STICKINESS,
}
LEARNING_PRIORS: dict[str, Any] = {
    "start": start_value,
    "loss_weight": lambda task: Beta(2, 6, 0, 6) if task.losses else None,
}


def evenly(among: Tensor) -> Tensor:
    """Equal probability for each marked arm."""
    return among / among.sum(axis=0, keepdims=True)


def best(values: Tensor) -> Tensor:
    """Equal probability for each arm that has the highest value."""
    return evenly(values >= values.max(axis=0) - TIE)


def lapse(intended: Tensor, rate: Tensor) -> Tensor:
    """The intended choice, except for a random one at `rate`."""
    return (1 - rate) * intended + rate / intended.shape[0]


def lapse_among(intended: Tensor, rate: Tensor, offered: Tensor) -> Tensor:
    """The same, where not every arm need be on offer."""
    return (1 - rate) * among(intended, offered) + rate * among(0 * intended, offered)


def execute(target: Tensor, gamma: Tensor) -> Tensor:
    """At two arms, the target with probability `gamma`. At any number, 0.5 is guessing."""
    return lapse(target, 2 * (1 - gamma))


def softmax(utility: Tensor) -> Tensor:
    return pt.special.softmax(utility, axis=0)


def last_arm(history: History) -> dict[str, np.ndarray]:
    return {"last_choice": history.last_choice}


def by_value(
    value: Tensor, last_choice: Tensor, inverse_temperature: Tensor, stickiness: Tensor
) -> Tensor:
    """Softmax choice, with a pull towards the last arm taken."""
    return softmax(inverse_temperature * value + stickiness * last_choice)


# All that the value learners share: they differ only in `learn` and its rates.
VALUE_PRIORS = LEARNING_PRIORS | CHOOSING_PRIORS
VALUE_LEARNER: dict[str, Any] = {
    "features": last_arm,
    "start": lambda start: {"value": start},
    "probability": by_value,
}


def standings(tally: Tally) -> dict[str, np.ndarray]:
    """All that greedy choice needs of the success rates, so that many trials look alike."""
    tried = tally.pulls > 0
    rates = np.where(tried, tally.rates, -1)
    top = rates.max(axis=0)
    return {
        "tried": tried,
        "leading": rates >= top - TIE,
        "top": np.where(tried.all(axis=0), 1, top),
    }


def greedy(untried: Tensor, tried: Tensor, leading: Tensor, top: Tensor) -> Tensor:
    """The arms with the best success rate, counting an untried arm's as `untried`."""
    return best(pt.where(tried, pt.where(leading, top, -np.inf), untried))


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
