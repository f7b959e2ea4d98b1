"""ε-greedy, with the worth of an untried arm inferred rather than assumed."""

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import best, lapse
from cuebandit.models.priors import OneOf, Uniform
from cuebandit.models.symbolic import Tensor


def features(tally: Tally) -> Features:
    return {"rate": np.where(tally.pulls > 0, tally.rates, 0), "tried": tally.pulls > 0}


def target(untried: Tensor, rate: Tensor, tried: Tensor) -> Tensor:
    return best(pt.where(tried, rate, untried))


def probability(epsilon: Tensor, target: Tensor) -> Tensor:
    return lapse(target, epsilon)


MODEL = Heuristic(
    name="greedy_prior",
    label="greedy with prior",
    description="Takes the arm with the best success rate, counting an untried arm's as untried, "
    "but picks at random with probability epsilon.",
    # The likelihood is a step function of `untried`, so it has no gradient to follow.
    priors={"untried": OneOf(tuple(step / 20 for step in range(21))), "epsilon": Uniform(0, 1)},
    features=features,
    target=target,
    probability=probability,
)
