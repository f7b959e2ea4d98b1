"""The knowledge gradient for a finite horizon: plan as if this were the last trial of learning."""

import numpy as np

from cuebandit.models.bandit.epsilon_greedy import probability
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import best
from cuebandit.models.bandit.task import PLANNING
from cuebandit.models.priors import Uniform


def features(tally: Tally) -> Features:
    a, b = tally.belief
    mean = a / (a + b)
    second, first = np.sort(mean, axis=0)[-2:]
    rival = np.where(mean == first, second, first)
    after_win, after_loss = (np.maximum((a + won) / (a + b + 1), rival) for won in (1, 0))
    best_afterwards = mean * after_win + (1 - mean) * after_loss
    return {"target": best(mean + (tally.task.horizon - tally.trial) * best_afterwards)}


MODEL = Heuristic(
    name="knowledge_gradient",
    label="knowledge gradient",
    description="Takes the arm that earns most if it must commit to one after this trial, but "
    "picks at random with probability epsilon.",
    equations="With m the mean of an arm's Beta posterior, P = lapse(best of m + (horizon − t) "
    "× E[highest m after this choice], epsilon).",
    priors={"epsilon": Uniform(0, 1)},
    features=features,
    probability=probability,
    obstacle=PLANNING,
)
