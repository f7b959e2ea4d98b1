"""Each cell's posterior: from integration alone, or from NUTS checked against it."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cuebandit.inference.bandit import density
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.density import Points, from_free
from cuebandit.inference.bandit.settings import EXACT, IMPORTANCE, MENDED, NUTS
from cuebandit.inference.common import CHAINS, new_seed
from cuebandit.inference.sampler import (
    UNRELIABLE,
    Effort,
    Plan,
    Sampler,
    Trace,
    converged,
    diagnose,
    persevere,
)
from cuebandit.inference.weighted import Weighted
from cuebandit.models.bandit.graphs import as_data, collapsed_model
from cuebandit.models.bandit.likelihood import COUNTS, Packed
from cuebandit.models.symbolic import building

EFFORT = Effort(400, 0.85)
CHECKED_ESS = 1000  # draws must match the reference at least as closely as this many would
MAX_Z = 5.0  # Monte Carlo standard errors from the reference


@dataclass(frozen=True)
class Posterior:
    """Of a batch's cells."""

    draws: Points  # (cell, chain × draw)
    count: int
    method: np.ndarray
    reference: Weighted | None  # a pooled fit has none
    from_chains: np.ndarray  # whether a cell's draws are a sampler's own
    diagnostics: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    stats: dict[str, np.ndarray] = field(default_factory=dict)  # of the sampler, (chain, draw)
    level_prior: np.ndarray | None = None  # (cell, level, draw) logs, where pooling has changed it
    grid_point: np.ndarray | None = None  # that each draw came from, if from a grid


def integrated(
    batch: Batch, reference: Weighted, count: int, rng: np.random.Generator
) -> Posterior:
    method = np.where(reference.settled, EXACT if reference.exact else IMPORTANCE, UNRELIABLE)
    free, index = reference.draw(count, rng)
    draws, grid_point = from_free(batch.model, free), index if reference.exact else None
    return Posterior(
        draws, count, method, reference, np.zeros(len(method), bool), grid_point=grid_point
    )


class Nuts:
    """Samples one model's batches. Each is filled up to `size` cells, so that it compiles once."""

    def __init__(self, size: int) -> None:
        self.size, self.samplers = size, dict[tuple, Sampler]()

    def __call__(
        self, batch: Batch, reference: Weighted, count: int, rng: np.random.Generator
    ) -> Posterior:
        model, cells = batch.model, len(batch.cells)
        packed = batch.packed
        if cells < self.size:
            packed = packed | {COUNTS: packed[COUNTS].take(np.arange(self.size), 0, mode="wrap")}
        data = as_data(packed)
        sample = partial(self._sampler(batch, packed).sample, seed=new_seed(rng), data=data)

        def chains(trace: Trace) -> Points:
            return {name: x[:, :, :cells, 0] for name, x in trace.draws.items()}

        def worst(trace: Trace) -> tuple[float, float]:
            checks = [diagnose(x) for x in chains(trace).values()]
            return np.max([x["r_hat"] for x in checks]), np.min([x["ess"] for x in checks])

        trace = persevere(sample, Plan(EFFORT), worst)
        diagnostics = {name: diagnose(x) for name, x in chains(trace).items()}
        draws = {name: x.reshape(-1, cells).T for name, x in chains(trace).items()}
        if not reference.exact and not reference.settled.all():
            guide = np.vstack([model.continuous[name].to_free(x) for name, x in draws.items()])
            reference = density.integrate(batch, batch.packed, rng, guide)
        passed = passes(
            draws, diagnostics, trace.divergences, from_free(model, reference.free), reference
        )

        spare, step = integrated(batch, reference, count, rng), CHAINS * EFFORT.draws // count
        mended = [name if name == UNRELIABLE else MENDED.format(name) for name in spare.method]
        return Posterior(
            {n: np.where(passed[:, None], x[:, ::step], spare.draws[n]) for n, x in draws.items()},
            count,
            np.where(passed, NUTS, mended),
            reference,
            passed,
            diagnostics,
            {name: x[:, ::step] for name, x in trace.stats.items() if passed.any()},
        )

    def _sampler(self, batch: Batch, packed: Packed) -> Sampler:
        broadcasting = tuple(n == 1 for x in packed.values() for n in x.shape)
        if broadcasting not in self.samplers:
            with building():
                graph = collapsed_model(batch.model, packed, (self.size, 1))
                self.samplers[broadcasting] = Sampler(graph, list(batch.model.continuous))
        return self.samplers[broadcasting]


def passes(
    draws: Points,
    diagnostics: dict[str, dict[str, np.ndarray]],
    divergences: int,
    points: Points,
    reference: Weighted,
) -> np.ndarray:
    """Converged, with the reference's mean and variance to within Monte Carlo error."""
    weights, passed = reference.weights, reference.settled.copy()

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(axis=1, keepdims=True)

    for name, values in draws.items():
        passed &= converged(**diagnostics[name], divergences=divergences)
        centre = mean(points[name])
        # Antithetic chains help the mean, but not the variance.
        for power, ess in ((1, np.fmax(diagnostics[name]["ess"], CHECKED_ESS)), (2, CHECKED_ESS)):
            moment = (points[name] - centre) ** power
            spread = (moment - mean(moment)) ** 2
            error = mean(spread)[:, 0] / ess + (not reference.exact) * mean(weights * spread)[:, 0]
            gap = ((values - centre) ** power).mean(axis=1) - mean(moment)[:, 0]
            passed &= abs(gap) <= MAX_Z * np.sqrt(error)
    return passed
