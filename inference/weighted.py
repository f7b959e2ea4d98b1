"""Posteriors as weighted points, several cells at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cuebandit.inference.common import TAILS

# From points on the free scale (parameter, cell, point) to log prior × likelihood (cell, point).
type LogDensity = Callable[[np.ndarray], np.ndarray]


def log_standard_normal(points: np.ndarray) -> np.ndarray:
    """With parameters on axis 0."""
    return -(np.square(points) + np.log(2 * np.pi)).sum(axis=0) / 2


@dataclass(frozen=True)
class Weighted:
    free: np.ndarray  # (parameter, cell, point)
    weights: np.ndarray  # (cell, point)
    log_evidence: np.ndarray
    log_evidence_se: np.ndarray
    settled: np.ndarray  # whether each cell met its method's standard
    # On a grid, half the distance between neighbouring points. Importance samples have none.
    reach: np.ndarray | None = None

    @property
    def exact(self) -> bool:
        return self.reach is not None

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws (parameter, cell, draw) in random order, and the point that each came from. They
        are stratified, to lower their error."""
        cell = np.arange(len(self.weights))[:, None]
        chance = (np.arange(count) + rng.random((len(cell), count))) / count
        index = rng.permuted(pick(self.weights, cell, chance), axis=1)
        drawn = self.free[:, cell, index]
        if self.reach is not None:
            drawn += self.reach[:, cell, index] * rng.uniform(-1, 1, drawn.shape)
        return drawn, index


def pick(shares: np.ndarray, row: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The column in which each chance falls, within its own row of `shares`."""
    below = shares.cumsum(axis=1) + np.arange(len(shares))[:, None]
    place = np.searchsorted(below.ravel(), row + chance, "right")
    return (place - row * shares.shape[1]).clip(0, shares.shape[1] - 1)


def effective_size(weights: np.ndarray) -> np.ndarray:
    return weights.sum(axis=-1) ** 2 / np.square(weights).sum(axis=-1)


def summarise(
    values: np.ndarray, weights: np.ndarray, discrete: bool = False
) -> dict[str, np.ndarray]:
    """Mean, standard deviation and central 95% interval of each row of weighted points."""
    values, weights = np.broadcast_arrays(np.clip(values.astype(float), -1e100, 1e100), weights)
    mean = (weights * values).sum(axis=1)
    sd = np.sqrt((weights * (values - mean[:, None]) ** 2).sum(axis=1))
    order, row = values.argsort(axis=1), np.arange(len(values))
    values, weights = values[row[:, None], order], weights[row[:, None], order]
    below = weights.cumsum(axis=1) - (0 if discrete else weights / 2)
    ends = []
    for tail in TAILS:
        after = (below < tail).sum(axis=1).clip(max=values.shape[1] - 1)
        end = values[row, after].astype(float)
        if not discrete:  # between points, a posterior is nearly straight in normal scores
            before = (after - 1).clip(0)
            low, high = (ndtri(below[row, x].clip(1e-12, 1 - 1e-12)) for x in (before, after))
            share = np.divide(high - ndtri(tail), high - low, np.zeros_like(end), where=high > low)
            end -= share.clip(0, 1) * (end - values[row, before])
        ends.append(end)
    return {"mean": mean, "sd": sd, "lower": ends[0], "upper": ends[1]}
