"""Every arm equally likely: what any other model has to beat."""

import numpy as np

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import evenly
from cuebandit.models.bandit.task import requiring

MODEL = Heuristic(
    name="guess",
    label="guessing",
    description="Picks at random.",
    equations="P = 1/K.",
    priors={},
    features=lambda history: {"among": np.ones(history.arm.shape, bool)},
    probability=evenly,
    obstacle=requiring(),
)
