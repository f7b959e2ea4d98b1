"""A model's PyMC graph, integrated: on a grid where that reaches, else by importance sampling."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from pytensor.graph import graph_replace

from cuebandit.datasets.errors import InputError
from cuebandit.inference import grid, importance
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.weighted import Weighted
from cuebandit.models.bandit.graphs import collapsed_model
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.likelihood import COUNTS, Packed
from cuebandit.models.symbolic import Values, bound, run

type Points = dict[str, np.ndarray]  # each continuous parameter's values, (cell, point)

FREE = "free values"
# Numbers in the largest array of one evaluation. NumPy is fastest on what fits in the cache.
CHUNK, COMPILED_CHUNK = 250_000, 2_000_000
NEGLIGIBLE_PRIOR = -30


def reaches(model: Heuristic) -> bool:
    return len(model.continuous) <= grid.MAX_DIMENSIONS


def integrate(
    batch: Batch,
    packed: Packed,
    rng: np.random.Generator,
    guide: np.ndarray | None = None,
    intervals: bool = True,
) -> Weighted:
    """`packed` is the batch's own choices, or other groups of them."""
    model = batch.model
    cells = packed[COUNTS].shape[-2 if model.learn else 0]
    bulk = np.reshape([prior.free_bulk for prior in model.continuous.values()], (-1, 2))
    centre, spread = bulk.T[..., None].repeat(cells, -1)
    density = partial(log_density, batch, packed)
    if reaches(model):
        found = grid.integrate(density, centre, spread, intervals)
        if found.settled.all() or cells > 1:
            return found
    return importance.sample(density, centre, spread, rng, guide)


def log_density(batch: Batch, packed: Packed, free: np.ndarray) -> np.ndarray:
    model = batch.model
    parts = [part for _, part in in_chunks(batch, _graph_logp, packed, {FREE: free})]
    prior, likelihood = (np.hstack([part[name] for part in parts]) for name in ("prior", "choice"))
    prior[~np.isfinite(prior)] = -np.inf  # a value has rounded onto its bound
    if (broken := np.isnan(likelihood) & (prior > NEGLIGIBLE_PRIOR)).any():
        point = (f"{name} = {x[broken][0]:.3g}" for name, x in from_free(model, free).items())
        raise InputError(
            f"Model {model.name}: its probabilities are not numbers at {', '.join(point)}. "
            "Look for a division by 0, or for a pt.exp that overflows where pt.special.softmax "
            "would not. Or narrow the priors."
        )
    return prior + np.nan_to_num(likelihood, nan=-np.inf)


def _graph_logp(model: Heuristic, values: Values) -> Values:
    free, data = values[FREE], {name: x for name, x in values.items() if name != FREE}
    graph = collapsed_model(model, data, (free.shape[1], free.shape[2]))
    *priors, choice = graph.logp([*graph.free_RVs, *graph.observed_RVs], sum=False)
    nothing = 0 * free.sum(axis=0)
    outputs = [sum(priors, nothing), choice + nothing]
    given = {x: x.type.filter_variable(free[i]) for i, x in enumerate(graph.value_vars)}
    return dict(zip(("prior", "choice"), graph_replace(outputs, given), strict=True))


def from_free(model: Heuristic, free: np.ndarray) -> Points:
    priors = model.continuous.items()
    return {name: prior.from_free(x) for (name, prior), x in zip(priors, free, strict=True)}


def in_chunks(
    batch: Batch,
    graph: Callable[[Heuristic, Values], Values],
    packed: Packed,
    points: Values,
    width: int = 0,
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """`graph`'s values at a few points at a time. `width` is the caller's numbers per point."""
    model, counts, compiled = batch.model, packed[COUNTS], batch.compiled
    own = counts.size if model.learn else max(counts[..., 0, 0].size, counts[:, 0, 0, 0].size)
    total = max(x.shape[-1] for x in points.values())
    # Uncompiled, a learner works on one step at a time.
    step = max(CHUNK * (8 if model.learn else 1) // max(own, width), 32)
    if compiled:  # only a few sizes, each of which is compiled afresh
        step = min(2 ** max((COMPILED_CHUNK // own).bit_length() - 1, 2), 256, total)
    for start in range(0, total, step):
        size = min(step, total - start)
        index = np.arange(start, start + (step if compiled else size))
        chunk = {
            n: x.take(index, -1, mode="clip") if x.shape[-1] > 1 else x for n, x in points.items()
        }
        found = run(bound(graph, model), packed | chunk, compiled)
        yield slice(start, start + size), {name: x[..., :size] for name, x in found.items()}
