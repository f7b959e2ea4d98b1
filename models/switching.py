"""A change of strategy: a hidden Markov chain over steps, which are games or trials.

The first strategy is any, equally. At each step it changes with probability `switch_rate`, to any
other, equally. The chain needs only each strategy's log likelihood of each step, so it combines any
models. Arrays are (step, strategy, point), where a point is one value of all the parameters.
"""

import numpy as np

from cuebandit.datasets.errors import InputError
from cuebandit.models.priors import Beta, Continuous, as_prior

GAME_RATE, TRIAL_RATE = Beta(1, 19), Beta(1, 49)
RATE = "switching.switch_rate"  # its key among a user's priors


def switch_rate(given: object) -> Continuous:
    prior = as_prior(given)
    if not (isinstance(prior, Continuous) and 0 <= prior.lower < prior.upper <= 1):
        raise InputError(f"--prior {RATE}: give a distribution from 0 to 1, such as beta(1,9).")
    return prior


def moved(belief: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Probabilities (strategy, point) a step later. The chain is symmetric, so also earlier."""
    return belief * (1 - rate) + (1 - belief) * (rate / (len(belief) - 1))


def forward(log_likelihood: np.ndarray, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's log likelihood with the path summed out, and each strategy's probability given
    the steps so far."""
    top = log_likelihood.max(axis=1)
    beliefs, totals = np.exp(log_likelihood - top[:, None]), np.empty_like(top)
    expected = np.full(beliefs.shape[1:], 1 / beliefs.shape[1])
    for belief, total in zip(beliefs, totals, strict=True):
        belief *= expected
        total[:] = belief.sum(axis=0)
        belief /= total
        expected = moved(belief, rate)
    return (top + np.log(totals)).sum(axis=0), beliefs


def smoothed(beliefs: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """From `forward`'s probabilities to those given every step."""
    found = beliefs.copy()
    for step in reversed(range(len(found) - 1)):
        ratio = found[step + 1] / moved(beliefs[step], rate)
        total = ratio.sum(axis=0)
        found[step] *= total * moved(ratio / total, rate)
    return found


def draw_paths(beliefs: np.ndarray, rate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(step, point): a path from each point's posterior, given `forward`'s probabilities."""
    steps, count, points = beliefs.shape
    paths, luck, leads = np.empty((steps, points), int), rng.random((steps, points)), np.ones(1)
    for step in reversed(range(steps)):
        below = (beliefs[step] * leads).cumsum(axis=0)
        paths[step] = (luck[step] * below[-1] > below[:-1]).sum(axis=0)
        leads = moved(paths[step] == np.arange(count)[:, None], rate)
    return paths
