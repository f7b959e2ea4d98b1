"""What the fast sampler learns from its early draws: a guide, and a scale for the population."""

import numpy as np

from cuebandit.inference.guide import Guide

BRISK, MAX_SLOWNESS = 0.5, 3  # 1 less the correlation of successive draws; the most to allow for
CLEAR, FLATTEST = 3, 0.05  # standard errors; the least eigenvalue of a matrix of correlations
BORROWED, FEW_VISITS = 0.2, 12  # the weight of draws in other classes; too few to refit a guide


def fitted_guides(
    free: np.ndarray, gradient: np.ndarray, membership: np.ndarray, earlier: Guide
) -> Guide:
    """Each class's, by regressing the log likelihood's gradient on draws (draw, parameter, cell).
    A cell that was seldom in a class keeps its `earlier` guide there."""
    within = (membership == np.arange(len(earlier.slope))[:, None, None])[:, :, None]
    visits, gradient = within.sum(axis=1, keepdims=True), np.nan_to_num(gradient)
    at, slope = ((within * x).sum(axis=1, keepdims=True) / visits.clip(1) for x in (free, gradient))
    x, y = ((own - (within * mean).sum(axis=0)) for own, mean in ((free, at), (gradient, slope)))
    weights = np.where(within, 1, BORROWED)  # early on, a class has too few draws of its own
    precision = np.array([_precision((w * x).T, (w * y).T) for w in weights])
    slope = (precision * at).sum(axis=2) + slope[:, 0]
    return Guide(
        np.where(visits < FEW_VISITS, earlier.precision, precision),
        np.where(visits[:, 0] < FEW_VISITS, earlier.slope, slope),
    )


def _precision(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From centred draws and gradients (cell, parameter, draw)."""
    unit = np.linalg.norm(x, axis=-1, keepdims=True) + 1e-9
    x, y = x / unit, y * unit
    ridged = x @ x.swapaxes(1, 2) + 1e-3 * np.eye(x.shape[1])
    curve = -np.linalg.solve(ridged, x @ y.swapaxes(1, 2))
    sizes, axes = np.linalg.eigh((curve + curve.swapaxes(1, 2)) / 2)
    bowl = (axes * sizes.clip(0)[:, None]) @ axes.swapaxes(1, 2)
    return (bowl / (unit * unit.swapaxes(1, 2))).T


def fitted_scale(draws: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The root of a covariance midway between that of the draws (chain, draw, node) and the one
    that their gradients imply, as in nutpie. Most nodes are unrelated, so a correlation is kept
    only as far as it stands out from the noise of so few draws."""
    x, y = (
        np.vstack(list(own - own.mean(axis=1, keepdims=True)))
        for own in (draws, np.nan_to_num(gradients))
    )
    unit = np.sqrt((x.std(axis=0) + 1e-6) / (y.std(axis=0) + 1e-6))

    def shrunk(own: np.ndarray) -> np.ndarray:
        spread = own.std(axis=0) + 1e-6
        found = (own / spread).T @ (own / spread) / len(own)
        found *= (1 - CLEAR**2 / (len(own) * found**2 + 1e-9)).clip(0)
        np.fill_diagonal(found, 1)
        sizes, axes = np.linalg.eigh(found)
        return (axes * sizes.clip(FLATTEST)) @ axes.T * np.outer(spread, spread)

    root, inverse = (_power(shrunk(y * unit), exponent) for exponent in (0.5, -0.5))
    midway = inverse @ _power(root @ shrunk(x / unit) @ root, 0.5) @ inverse
    return unit[:, None] * _power(midway, 0.5)


def slowness(*draws: np.ndarray) -> float:
    """How much longer a trajectory must be for the slowest values (chain, draw, ...) to cross their
    own spread. The distance that it covers grows with its length."""
    x = np.concatenate([own.reshape(*own.shape[:2], -1) for own in draws], axis=2)
    x = x[..., x.std(axis=(0, 1)) > 0]
    jump = np.square(np.diff(x, axis=1)).mean(axis=(0, 1)) / (2 * x.var(axis=(0, 1)))
    slowest = np.sort(jump)[: 1 + len(jump) // 200].mean()
    return float(np.clip(np.sqrt(BRISK / max(slowest, 1e-3)), 1, MAX_SLOWNESS))


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    sizes, axes = np.linalg.eigh(matrix)
    return (axes * sizes.clip(1e-20) ** exponent) @ axes.T
