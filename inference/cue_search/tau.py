"""The partial Kendall tau distance (Fagin, Kumar, Mahdian, Sivakumar & Vee 2006), in NumPy."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cuebandit.datasets.errors import InputError, require_between

CHUNK_ELEMENTS = 400_000  # stays in the processor's cache
LAST = 127


def partial_tau(first: ArrayLike, second: ArrayLike, penalty: float = 0.5) -> np.ndarray:
    """Sum over pairs of cues: 1 if the orders disagree, `penalty` if exactly one ties them.

    The last axis holds each cue's position: equal values tie, and NaN ties for last.
    Leading axes broadcast.

    >>> float(partial_tau([1, 2, 3, 4], [2, 1, np.nan, np.nan]))
    1.5
    """
    require_between("The penalty", penalty, 0, 1)
    a, b = np.atleast_1d(first, second)
    if a.shape[-1] != b.shape[-1] or {a.dtype.kind, b.dtype.kind} - set("iuf"):
        raise InputError(
            f"Orders of shapes {a.shape} and {b.shape}, of {a.dtype} and {b.dtype}: give both a "
            "number for each cue's position, on the last axis. Use NaN for an unopened cue."
        )
    distance = np.zeros(np.broadcast_shapes(a.shape, b.shape)[:-1])
    a, b = (x.reshape((1,) * (distance.ndim + 1 - x.ndim) + x.shape) for x in (a, b))
    _fill(distance, a, b, penalty)
    return distance[()]


def _fill(distance: np.ndarray, a: np.ndarray, b: np.ndarray, penalty: float) -> None:
    cues = a.shape[-1]
    if distance.size > 1 and distance.size * cues > CHUNK_ELEMENTS:
        axis = next(axis for axis, length in enumerate(distance.shape) if length > 1)
        halves = (
            np.array_split(x, 2, axis) if x.shape[axis] > 1 else (x, x) for x in (distance, a, b)
        )
        for half in zip(*halves, strict=True):
            _fill(half[0], half[1], half[2], penalty)
        return
    a, b = _cues_first(a), _cues_first(b)
    # Each pair adds 2 to `gaps` if the orders disagree, and 1 if only one of them ties it.
    gaps, ties = np.zeros((2, *distance.shape), np.min_scalar_type(2 * math.comb(cues, 2)))
    for cue in range(cues - 1):
        gap = np.abs(_signs(a, cue) - _signs(b, cue)).view(np.uint8)
        gaps += gap.sum(axis=0, dtype=gaps.dtype)
        if penalty != 0.5:
            ties += (gap & 1).sum(axis=0, dtype=ties.dtype)
    np.multiply(gaps - ties, 0.5, out=distance)
    if penalty != 0.5:
        distance += float(penalty) * ties


def _cues_first(positions: np.ndarray) -> np.ndarray:
    """Contiguous, and in single bytes where that loses nothing: comparing is the whole cost."""
    if positions.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            small = positions.astype(np.int8)
        inexact = small != positions
        if inexact.any():
            unopened = np.isnan(positions)
            if (inexact != unopened).any() or small.max() == LAST:
                small = np.fmin(positions, np.inf)
            else:
                small = small * ~unopened + unopened.view(np.int8) * LAST
    else:
        fits = positions.size and 0 <= np.bitwise_or.reduce(positions, axis=None) <= LAST
        small = positions.astype(np.int8) if fits else positions
    return np.ascontiguousarray(np.moveaxis(small, -1, 0))


def _signs(positions: np.ndarray, cue: int) -> np.ndarray:
    own, later = positions[cue], positions[cue + 1 :]
    return (own > later).view(np.int8) - (own < later).view(np.int8)
