"""The exact posterior: the likelihood integrated on a grid that closes in on the cell's mass.

The grid is even in each parameter's logit. There the integrand is smooth and vanishes at both
ends, even when the mode is on a bound, so the plain sum converges very fast.
"""

from dataclasses import dataclass

import numpy as np

from cuebandit.inference.bandit.likelihood import from_logits, log_joint
from cuebandit.inference.common import log_sum_exp, normalise
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic

MAX_DIMENSIONS = 2
NEGLIGIBLE = 18.0  # log density below the peak
HEAVIEST_SLICE = 0.06  # no slice of a finished grid holds more of the mass than this
MAX_POINTS = 4_000_000


@dataclass(frozen=True)
class Weighted:
    """A posterior as weighted points, with the marginal likelihood that they add up to."""

    points: dict[str, np.ndarray]
    weights: np.ndarray
    log_evidence: float
    log_evidence_se: float


@dataclass(frozen=True)
class Grid(Weighted):
    logits: np.ndarray  # (parameter, point)
    steps: np.ndarray

    def draw(self, model: Heuristic, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws: a grid point, then anywhere in its box."""
        index = rng.choice(len(self.weights), count, p=self.weights)
        jitter = self.steps[:, None] * rng.uniform(-0.5, 0.5, (len(self.steps), count))
        return from_logits(model, self.logits[:, index] + jitter)


def reaches(model: Heuristic) -> bool:
    return len(model.continuous) <= MAX_DIMENSIONS


def integrate(model: Heuristic, cell: Collapsed, heaviest: float = HEAVIEST_SLICE) -> Grid:
    priors = model.continuous.values()
    # A logit's tails fall off at the rate of the prior's shapes.
    boxes = [(-12 - NEGLIGIBLE / min(p.a, 1), 12 + NEGLIGIBLE / min(p.b, 1)) for p in priors]
    sizes = [128 if len(boxes) == 1 else 40] * len(boxes)
    while True:
        axes = [np.linspace(*box, size) for box, size in zip(boxes, sizes, strict=True)]
        logits = np.reshape(np.meshgrid(*axes, indexing="ij"), (len(axes), -1))
        joint = log_joint(model, cell, logits)
        weights = normalise(joint)
        slices = [
            _along(weights.reshape(sizes), axis).sum(axis=1).max() for axis in range(len(axes))
        ]
        if max(slices) <= heaviest:
            break
        live = _may_hold_mass(joint.reshape(sizes))
        for axis, values in enumerate(axes):
            kept = np.flatnonzero(_along(live, axis).any(axis=1))
            first, last = max(kept[0] - 1, 0), min(kept[-1] + 1, len(values) - 1)
            boxes[axis] = (values[first], values[last])
            wanted = (last - first + 1) * 1.2 * slices[axis] / heaviest
            if last - first > len(values) / 2 or wanted < 3 * len(values):
                sizes[axis] = int(np.clip(wanted, 40, 3 * len(values)))
        if np.prod(sizes) > MAX_POINTS:
            raise ArithmeticError(f"No grid of {MAX_POINTS:,} points resolves {model.name}.")
    steps = np.array([values[1] - values[0] for values in axes])
    log_evidence = float(log_sum_exp(joint, 0) + np.log(steps).sum())
    kept = np.flatnonzero(weights > 1e-13)
    logits, weights = logits[:, kept], weights[kept] / weights[kept].sum()
    return Grid(from_logits(model, logits), weights, log_evidence, 0.0, logits, steps)


def _along(grid: np.ndarray, axis: int) -> np.ndarray:
    return np.moveaxis(grid, axis, 0).reshape(grid.shape[axis], -1)


def _may_hold_mass(joint: np.ndarray) -> np.ndarray:
    """Points that are high, or a local peak that may hide a higher one between grid points."""
    ceiling, is_peak = joint.copy(), np.ones(joint.shape, bool)
    for axis in range(joint.ndim):
        rise = np.diff(joint, axis=axis, prepend=joint.take([0], axis))
        fall = -np.diff(joint, axis=axis, append=joint.take([-1], axis))
        is_peak &= (rise >= 0) & (fall >= 0)
        ceiling += np.maximum(rise, fall)
    return np.where(is_peak, ceiling, joint) > joint.max() - NEGLIGIBLE
