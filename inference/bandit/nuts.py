"""NUTS on the collapsed graph, with every cell checked and, where it fails, mended."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cuebandit.inference.bandit import exact
from cuebandit.inference.bandit.exact import Weighted
from cuebandit.inference.bandit.importance import importance_sample
from cuebandit.inference.common import CHAINS, DRAWS, generator, new_seed
from cuebandit.inference.sampler import (
    UNRELIABLE,
    Effort,
    Sampler,
    Trace,
    converged,
    diagnose,
    persevere,
)
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic

CHECKED_ESS = 1000  # draws must match the reference at least as closely as this many would
MAX_Z = 5.0  # Monte Carlo standard errors from the reference
BATCH = 64
EFFORT = Effort(400, 0.85)

NUTS, EXACT, MENDED = "nuts", "exact", "exact (NUTS failed)"


@dataclass(frozen=True)
class CellPosterior:
    draws: dict[str, np.ndarray]  # continuous parameters, (chain × draw,)
    reference: Weighted  # the grid, or an importance sample
    method: str
    diagnostics: dict[str, dict[str, float]] = field(default_factory=dict)
    level_prior: np.ndarray | None = None  # (level, draw) logs, where pooling has changed it


def exact_posterior(
    model: Heuristic, cell: Collapsed, rng: np.random.Generator, method: str = EXACT
) -> CellPosterior:
    grid = exact.integrate(model, cell)
    return CellPosterior(grid.draw(model, CHAINS * DRAWS, rng), grid, method)


class Nuts:
    """Samples cells in batches of one size, so that the graph compiles once.

    Cells that no grid can check go one at a time: each then has its own step size and its own
    count of divergences, and can be refitted alone.
    """

    def __init__(self, model: Heuristic, cells: int, seed: int) -> None:
        self.model, self.seed = model, seed
        self.size = -(-cells // -(-cells // BATCH)) if exact.reaches(model) else 1
        self.sampler: Sampler | None = None

    def posteriors(self, cells: Sequence[Collapsed], label: str) -> list[CellPosterior]:
        from cuebandit.models.bandit.graphs import collapsed_model, pack

        model, rng = self.model, generator(self.seed, self.model.name, "nuts", label)
        packed = pack([*cells, *[cells[0]] * (self.size - len(cells))])
        self.sampler = self.sampler or Sampler(collapsed_model(model, packed), [*model.continuous])
        found: list[CellPosterior] = []

        def good(trace: Trace) -> bool:
            found[:] = self._check(cells, trace.draws, trace.divergences, rng)
            return all(posterior.method != UNRELIABLE for posterior in found)

        trace = persevere(
            partial(self.sampler.sample, seed=new_seed(rng), data=packed), EFFORT, good
        )
        if trace.divergences:
            good(trace)
        return found

    def _check(
        self,
        cells: Sequence[Collapsed],
        batch: dict[str, np.ndarray],
        divergences: int,
        rng: np.random.Generator,
    ) -> Iterator[CellPosterior]:
        model = self.model
        for index, cell in enumerate(cells):
            diagnostics = {name: diagnose(x[..., index]) for name, x in batch.items()}
            draws = {name: x[..., index].ravel() for name, x in batch.items()}
            reference: Weighted
            if exact.reaches(model):
                reference = exact.integrate(model, cell)
            else:
                reference = importance_sample(model, cell, draws, rng)
            if not divergences and passes(draws, diagnostics, reference):
                yield CellPosterior(draws, reference, NUTS, diagnostics)
            elif exact.reaches(model):
                yield exact_posterior(model, cell, rng, MENDED)
            else:
                yield CellPosterior(draws, reference, UNRELIABLE, diagnostics)


def passes(
    draws: dict[str, np.ndarray], diagnostics: dict[str, dict[str, float]], reference: Weighted
) -> bool:
    """Converged, with the reference's mean and variance to within Monte Carlo error."""
    weights = reference.weights
    for name, values in draws.items():
        r_hat, ess = diagnostics[name]["r_hat"], diagnostics[name]["ess"]
        if not converged(r_hat, ess, 0):
            return False
        centre = weights @ reference.points[name]
        for power in (1, 2):
            moment = (reference.points[name] - centre) ** power
            spread = (moment - weights @ moment) ** 2
            # Antithetic chains help the mean, not the variance, which gets the floor's ESS.
            error = weights @ spread / max(ess * (power == 1), CHECKED_ESS)
            if reference.log_evidence_se:
                error += weights**2 @ spread
            if abs(np.mean((values - centre) ** power) - weights @ moment) > MAX_Z * np.sqrt(error):
                return False
    return True
