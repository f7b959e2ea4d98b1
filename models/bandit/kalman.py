"""The Kalman filter that three models share: a normal belief about each arm's drifting mean."""

from typing import Any

import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import LEARNING_PRIORS, last_arm
from cuebandit.models.bandit.task import Task
from cuebandit.models.priors import Beta
from cuebandit.models.symbolic import Tensor, Values

EQUATIONS = (
    "Each arm's mean m and variance v begin at start and start_variance, and v grows "
    "by drift_variance before each trial. After an outcome r, k = v/(v + "
    "noise_variance), m ← m + k(r − m) and v ← (1 − k)v. "
)


def start_prior(task: Task) -> Beta:
    """A high start explores as a bonus does, so holding it at a guess would misplace the bonus."""
    centre, span = task.rewards.centre, task.rewards.span
    return Beta(6, 6, centre - 2 * span, centre + 2 * span)


# Choices can't tell all three variances from the other parameters, so two are held at the data's.
PRIORS = LEARNING_PRIORS | {
    "start": start_prior,
    "start_variance": lambda task: (task.rewards.span / 2) ** 2,
    "noise_variance": lambda task: task.rewards.noise,
    "drift_variance": lambda task: Beta(0.5, 2, 0, 4 * task.rewards.noise),
}


def features(history: History) -> Features:
    return last_arm(history) | {"elapsed": history.trial - history.last_answered}


def start(start: Tensor, start_variance: Tensor) -> Values:
    return {"mean": start, "variance": start_variance}


def drifted(variance: Tensor, elapsed: Tensor, drift_variance: Tensor) -> Tensor:
    """Arms drift before every trial, missed ones too."""
    return variance + elapsed * drift_variance


def learn(
    mean: Tensor,
    variance: Tensor,
    seen: Tensor,
    outcome: Tensor,
    elapsed: Tensor,
    drift_variance: Tensor,
    noise_variance: Tensor,
) -> Values:
    variance = drifted(variance, elapsed, drift_variance)
    gain = seen * variance / (variance + noise_variance)
    return {"mean": mean + gain * (outcome - mean), "variance": variance * (1 - gain)}


def regressors(mean: Tensor, variance: Tensor, elapsed: Tensor, drift_variance: Tensor) -> Values:
    return {"value": mean, "uncertainty": pt.sqrt(drifted(variance, elapsed, drift_variance))}


def normal_cdf(z: Tensor) -> Tensor:
    return pt.erfc(-z / 2**0.5) / 2


FILTER: dict[str, Any] = {
    "features": features,
    "start": start,
    "learn": learn,
    "regressors": regressors,
}
