"""A player who does not know the Beta distribution of reward rates, and learns it game by game.

The belief is exact, on a grid of distributions. The play is approximate in two ways: each game is
played optimally for the one Beta that is nearest to the belief, and no game is spent on learning
about the environment for the sake of later ones.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betaln, softmax

from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.epsilon_greedy import probability
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History, Tally
from cuebandit.models.bandit.rules import best
from cuebandit.models.priors import Uniform

# Both shapes of the Beta, from ½ to 16. At first every pair is equally likely.
A, B = 2 ** (np.indices((11, 11)).reshape(2, -1, 1) / 2 - 1)


def carry(game: Tally) -> np.ndarray:
    """(environment, game): the log likelihood of what its arms paid."""
    size = game.task.horizon + 1
    wins, losses = np.indices((size, size)).reshape(2, -1)
    table = betaln(A + wins, B + losses) - betaln(A, B)
    return np.sum([table[:, place] for place in game.successes * size + game.failures], axis=0)


def assumed(carried: np.ndarray) -> np.ndarray:
    """(2, game): the shapes of the Beta with the belief's mean and variance of an arm's rate, to
    the nearest step of the grid."""
    belief, means = softmax(carried, axis=0), A / (A + B)
    mean, square = (x[:, 0] @ belief for x in (means, means * (A + 1) / (A + B + 1)))
    shapes = np.array([mean, 1 - mean]) * (mean - square) / (square - mean**2)
    return 2 ** (np.round(2 * np.log2(shapes)) / 2)


def features(history: History) -> Features:
    shapes, kind = np.unique(assumed(history.carried), axis=1, return_inverse=True)
    target, kind = np.empty(history.successes.shape), kind.ravel()[history.game]
    for index, shape in enumerate(shapes.T):
        rows, task = kind == index, replace(history.task, environment=tuple(shape))
        counts = history.trial[rows], history.successes[:, rows], history.failures[:, rows]
        target[:, rows] = best(optimal.action_values(Tally(task, *counts)))
    return {"target": target}


MODEL = Heuristic(
    name="environment_learner",
    label="environment learner",
    description="Learns from earlier games how good arms tend to be, and plays optimally for that "
    "belief, but picks at random with probability epsilon.",
    equations="P = lapse(optimal arms, epsilon), by dynamic programming for the Beta "
    "distribution nearest to the posterior from earlier games.",
    priors={"epsilon": Uniform(0, 1)},
    carry=carry,
    features=features,
    probability=probability,
    obstacle=optimal.obstacle_to_many,
)
