"""Conventions that every analysis shares: draws, intervals, seeds and progress."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

CHAINS, DRAWS = 4, 1000
TAILS = (0.025, 0.975)
# An estimate is hardly more than its prior if its 95% interval holds this much of the prior.
UNINFORMED = 0.8

type Progress = Callable[[str, float], None]  # a stage's name, and the share of it that is done


def quiet(stage: str, done: float) -> None:
    """Report no progress."""


def generator(seed: int, *labels: object) -> np.random.Generator:
    """A stream that depends on what it is for, not on what else was computed or in what order."""
    digest = hashlib.sha256(repr([str(label) for label in labels]).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))


def summarise_draws(draws: np.ndarray) -> dict[str, float]:
    lower, upper = np.quantile(draws, TAILS)
    return {"mean": float(draws.mean()), "sd": float(draws.std()), "lower": lower, "upper": upper}


def is_informed(quantile: Callable[[np.ndarray], np.ndarray], lower: Any, upper: Any) -> Any:
    """Whether an interval says more than the prior that has this `quantile` function."""
    shares = np.linspace(0, 1, 201)
    below, above = np.interp([lower, upper], quantile(shares), shares)
    return above - below < UNINFORMED


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean of independent values, and its 95% t interval (NaN for a single value)."""
    from scipy.special import stdtrit

    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return mean, np.nan, np.nan
    half = stdtrit(count - 1, TAILS[1]) * np.std(values, ddof=1) / np.sqrt(count)
    return mean, mean - half, mean + half
