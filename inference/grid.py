"""The exact posterior of up to two parameters, on a grid that closes in on each cell's mass.

On the free scale the integrand is smooth and vanishes at both ends, even when the mode is on a
bound, so a plain sum converges very fast. Points thin out away from the centre, to follow long
tails. In two dimensions they form a Fibonacci lattice, in which no two share a coordinate.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from cuebandit.inference.weighted import LogDensity, Weighted

MAX_DIMENSIONS = 2
EXTENT = 3.0  # the outermost points are 2·sinh(3) = 20 standard deviations out
# Ever finer lattices, each a number of points and a stride for every dimension.
LATTICES: dict[int, list[tuple[int, tuple[int, ...]]]] = {
    1: [(size, (1,)) for size in (48, 128, 512, 2048)],
    2: [(2584, (1, 1597)), (10946, (1, 6765)), (46368, (1, 28657))],
}
ENOUGH_POINTS = 128  # for the ends of an interval
HALF_GRID_GAP = 1e-3  # the whole grid's error is then about the square of this
MAX_PASSES = 30


def integrate(
    log_density: LogDensity, centre: np.ndarray, spread: np.ndarray, intervals: bool = True
) -> Weighted:
    """`centre` and `spread` are (parameter, cell): where to start looking. `intervals` need more
    points than means and evidence do."""
    dimensions, cells = centre.shape
    if not dimensions:
        nowhere, ones = np.zeros((0, cells, 1)), np.ones((cells, 1))
        return Weighted(
            nowhere, ones, log_density(nowhere)[:, 0], np.zeros(cells), ones[:, 0] > 0, nowhere
        )
    lattices, centre, spread = list(LATTICES[dimensions]), centre[..., None], spread[..., None]
    gap = np.ones(cells)
    for _ in range(MAX_PASSES):
        size, strides = lattices[0]
        place = EXTENT * (2 * (np.outer(strides, np.arange(size)) % size + 0.5) / size - 1)[:, None]
        free = centre + 2 * spread * np.sinh(place)
        reach = 2 * spread * np.cosh(place) * EXTENT / size ** (1 / dimensions)
        joint = log_density(free) + np.log(2 * reach).sum(axis=0)
        weights = softmax(joint, axis=1)

        mean = (weights * free).sum(axis=-1, keepdims=True)
        sd = np.sqrt((weights * (free - mean) ** 2).sum(axis=-1, keepdims=True))
        # Mass that falls on a single point may lie anywhere as far as its neighbours.
        sd = np.maximum(sd, (weights * reach).sum(axis=-1, keepdims=True))
        fits = (abs(mean - centre) < spread / 2) & (abs(np.log(sd / spread)) < 0.3)
        if not fits.all():
            centre, spread = np.where(fits, centre, mean), np.where(fits, spread, sd)
            continue
        gap = _half_grid_gap(place[:, 0], weights)
        if (gap.max() > HALF_GRID_GAP or size < ENOUGH_POINTS * intervals) and lattices[1:]:
            lattices.pop(0)
        else:
            break
    # A likelihood with steps never meets the first standard, but is good to its gap.
    settled = fits.all(axis=(0, 2)) & (gap < 10 * HALF_GRID_GAP)
    error = np.where(gap > HALF_GRID_GAP, gap, 0)
    return Weighted(free, weights, logsumexp(joint, axis=1), error, settled, reach)


def _half_grid_gap(place: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The relative error of a grid with twice the spacing, in the worst of several directions."""
    dimensions, size = place.shape
    angles = np.arange(8 ** (dimensions - 1)) * np.pi / 8
    along = np.array([np.cos(angles), np.sin(angles)])[:dimensions].T @ place
    phase = np.pi * along.T * size ** (1 / dimensions) / (2 * EXTENT)
    return np.hypot(weights @ np.cos(phase), weights @ np.sin(phase)).max(axis=1)
