"""A model's own PyTensor expression, evaluated for one cell at many parameter values."""

from collections.abc import Iterator, Mapping

import numpy as np

from cuebandit.inference.common import log_sum_exp
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.symbolic import evaluate

type Points = Mapping[str, np.ndarray]  # each continuous parameter's values, (point,)

CHUNK_ELEMENTS = 500_000


def probabilities(
    model: Heuristic, cell: Collapsed, points: Points, width: int = 0
) -> Iterator[tuple[slice, np.ndarray]]:
    """Chunks of (arm, term, point), chosen arm first. `width` is the caller's size per point."""
    terms = {name: term[..., None].astype(float) for name, term in cell.terms.items()}
    width = max(width, cell.counts[..., 0].size, *(term.size for term in terms.values()))
    step, total = max(CHUNK_ELEMENTS // width, 16), len(next(iter(points.values())))
    for start in range(0, total, step):
        chunk = slice(start, min(start + step, total))
        p = evaluate(model.probability, terms | {name: x[chunk] for name, x in points.items()})
        yield chunk, np.broadcast_to(p, (len(p), cell.counts.shape[-1], chunk.stop - start))


def by_level(counts: np.ndarray, p: np.ndarray) -> np.ndarray:
    """(..., block, level, point): each block's log likelihood at each level."""
    flat = counts.reshape(-1, counts.shape[-1]) @ np.log(np.maximum(p[0], 1e-300))
    return flat.reshape(*counts.shape[:-1], -1)


def marginal(log_likelihoods: np.ndarray) -> np.ndarray:
    """(..., point): the discrete parameter summed out under its uniform prior."""
    return (log_sum_exp(log_likelihoods, -2) - np.log(log_likelihoods.shape[-2])).sum(axis=-2)


def from_logits(model: Heuristic, logits: np.ndarray) -> dict[str, np.ndarray]:
    priors = model.continuous.items()
    return {name: prior.from_logit(x) for (name, prior), x in zip(priors, logits, strict=True)}


def log_joint(model: Heuristic, cell: Collapsed, logits: np.ndarray) -> np.ndarray:
    """Log prior × likelihood at logits (parameter, point)."""
    chunks = probabilities(model, cell, from_logits(model, logits))
    prior = sum(p.logit_density(x) for p, x in zip(model.continuous.values(), logits, strict=True))
    return prior + np.concatenate([marginal(by_level(cell.counts, p)) for _, p in chunks])
