"""Conventions that every analysis shares: draws, intervals, seeds and progress."""

import hashlib
from collections.abc import Callable

import numpy as np

CHAINS, DRAWS = 4, 1000
TAILS = (0.025, 0.975)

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


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean of independent values, and its 95% t interval (NaN for a single value)."""
    from scipy.special import stdtrit

    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return mean, np.nan, np.nan
    half = stdtrit(count - 1, TAILS[1]) * np.std(values, ddof=1) / np.sqrt(count)
    return mean, mean - half, mean + half
