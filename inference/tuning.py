"""What the fast sampler learns from its early draws: a guide, and a scale for the population."""

import numpy as np

from cuebandit.inference.guide import Guide

BRISK, MAX_SLOWNESS = 0.5, 3  # 1 less the correlation of successive draws; the most to allow for
CLEAR, FLATTEST = 3, 0.05  # standard errors; the least eigenvalue of a matrix of correlations


def fitted_guide(free: np.ndarray, gradient: np.ndarray) -> Guide:
    """By regressing the log likelihood's gradient on draws (draw, parameter, cell)."""
    x, y = ((own - own.mean(axis=0)).T for own in (free, np.nan_to_num(gradient)))
    unit = np.linalg.norm(x, axis=-1, keepdims=True) + 1e-9
    x, y = x / unit, y * unit
    ridged = x @ x.swapaxes(1, 2) + 1e-3 * np.eye(x.shape[1])
    curve = -np.linalg.solve(ridged, x @ y.swapaxes(1, 2))
    sizes, axes = np.linalg.eigh((curve + curve.swapaxes(1, 2)) / 2)
    bowl = (axes * sizes.clip(0)[:, None]) @ axes.swapaxes(1, 2)
    precision = (bowl / (unit * unit.swapaxes(1, 2))).T
    slope = (precision * free.mean(axis=0)).sum(axis=1) + np.nan_to_num(gradient).mean(axis=0)
    return Guide(precision, slope)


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
