"""Every state of a game, numbered so that dynamic programming is array arithmetic.

A state is 2 × arms counts: the successes of each arm, then the failures. Its running totals
c₁ ≤ c₂ ≤ … are numbered by the combinatorial number system, Σⱼ C(cⱼ + j − 1, j), which lists
states with fewer pulls first.
"""

from collections.abc import Iterator
from functools import cache
from math import comb

import numpy as np


def count(pulls: int, arms: int) -> int:
    """How many states have at most this many pulls."""
    return comb(pulls + 2 * arms, 2 * arms)


@cache
def _binomials(pulls: int, parts: int) -> np.ndarray:
    return np.array([[comb(c + j, j + 1) for c in range(pulls + 2)] for j in range(parts)])


def locate(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of states (count, state), and of the states with one more of each count."""
    totals = np.cumsum(counts, axis=0)
    table = _binomials(int(totals[-1].max()), len(counts))
    here = np.take_along_axis(table, totals, axis=1)
    step = np.take_along_axis(table, totals + 1, axis=1) - here
    number = here.sum(axis=0)
    return number, number + np.cumsum(step[::-1], axis=0)[::-1]


def backwards(horizon: int, arms: int) -> Iterator[tuple[int, np.ndarray]]:
    """The states after horizon − 1 pulls, then those after one fewer, down to none."""
    totals = np.arange(horizon)[None]
    for parts in range(1, 2 * arms - 1):
        sizes = [comb(last + parts, parts) for last in range(horizon)]
        earlier = np.hstack([totals[:, :size] for size in sizes])
        totals = np.vstack([earlier, np.repeat(np.arange(horizon), sizes)])
    for pulls in reversed(range(horizon)):
        level = totals[:, : comb(pulls + len(totals), len(totals))]
        yield pulls, np.diff(level, axis=0, prepend=0, append=pulls)
