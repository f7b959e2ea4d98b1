"""Optimal play for the environment that a person assumes (after Steyvers et al. 2009)."""

from dataclasses import replace

import numpy as np
import pytensor.tensor as pt

from cuebandit.models.bandit import optimal, states
from cuebandit.models.bandit.epsilon_greedy import probability
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import best, evenly
from cuebandit.models.priors import OneOf, Uniform
from cuebandit.models.symbolic import Tensor

# The assumed Beta's mean, and the sum of its shapes: the trials that it is worth.
OPTIMISM, CERTAINTY = tuple(np.arange(1, 10) / 10), (1, 2, 4, 8, 16, 32)
GRID = np.array([(mean, total) for mean in OPTIMISM for total in CERTAINTY])


def features(tally: Tally) -> Features:
    """(environment, arm, row): the best arms in each. Many rows are alike, so each is done once."""
    state = states.locate(np.vstack([tally.successes, tally.failures]))[0]
    codes = state * (tally.task.horizon + 1) + tally.trial
    _, rows, kind = np.unique(codes, return_index=True, return_inverse=True)
    counts = tally.trial[rows], tally.successes[:, rows], tally.failures[:, rows]
    tasks = (replace(tally.task, environment=(m * total, (1 - m) * total)) for m, total in GRID)
    found = [best(optimal.action_values(Tally(task, *counts))) > 0 for task in tasks]
    return {"best_arms": np.array(found)[..., kind]}


def target(optimism: Tensor, certainty: Tensor, best_arms: Tensor) -> Tensor:
    """A value that is off the grid counts as the nearest on it."""
    means, totals = (pt.shape_padright(x, best_arms.ndim - 1) for x in GRID.T)
    distance = abs(means - optimism) + abs(pt.log(totals / certainty))
    return evenly((best(-distance) * best_arms).sum(axis=0))


MODEL = Heuristic(
    name="assumed_environment",
    label="assumed environment",
    description="Plays optimally for arms whose rates average optimism, a belief that is worth "
    "certainty trials, but picks at random with probability epsilon.",
    equations="P = lapse(optimal arms, epsilon), by dynamic programming for Beta(optimism × "
    "certainty, (1 − optimism) × certainty).",
    priors={"optimism": OneOf(OPTIMISM), "certainty": OneOf(CERTAINTY), "epsilon": Uniform(0, 1)},
    features=features,
    target=target,
    probability=probability,
    obstacle=optimal.obstacle_to_many,
)
