"""NUTS through nutpie, and the diagnostics that say whether to believe it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuebandit.inference.common import CHAINS, DRAWS

MAX_R_HAT, MIN_POOLED_ESS = 1.01, 400
UNRELIABLE = "unreliable"


@dataclass(frozen=True)
class Effort:
    tune: int
    target_accept: float
    thin: int = 1
    draws: int = DRAWS
    chains: int = CHAINS
    max_depth: int = 10


@dataclass(frozen=True)
class Trace:
    draws: dict[str, np.ndarray]  # (chain, draw, ...)
    divergences: int  # counted before thinning


class Sampler:
    """A PyMC model compiled once, to be sampled many times with other data."""

    def __init__(self, graph: Any, names: list[str]) -> None:
        import nutpie

        graph.check_bounds = False  # transforms keep every parameter in bounds
        self.names = names
        self.compiled = nutpie.compile_pymc_model(graph, var_names=names)

    def sample(
        self,
        effort: Effort,
        rng: np.random.Generator,
        data: Mapping[str, np.ndarray] | None = None,
    ) -> Trace:
        import nutpie

        used = {variable.name for variable in self.compiled.shared_var_keys}
        running = nutpie.sample(
            self.compiled.with_data(
                **{name: x for name, x in (data or {}).items() if name in used}
            ),
            tune=effort.tune,
            draws=effort.draws * effort.thin,
            chains=effort.chains,
            target_accept=effort.target_accept,
            maxdepth=effort.max_depth,
            seed=int(rng.integers(1, 2**31)),
            save_warmup=False,
            progress_bar=False,
            blocking=False,  # when blocking, nutpie swallows Ctrl-C and returns a partial trace
        )
        try:
            tree = running.wait()
        except BaseException:
            running.cancel()
            raise
        draws = {name: tree["posterior"][name].values[:, :: effort.thin] for name in self.names}
        return Trace(draws, int(tree["sample_stats"]["diverging"].sum()))


def diagnose(draws: np.ndarray) -> dict[str, float]:
    """ArviZ's rank-normalised R-hat and bulk ESS of (chain, draw) values."""
    from arviz_stats.base import array_stats

    if np.ptp(draws) == 0:
        return {"r_hat": np.nan, "ess": np.nan}
    with np.errstate(invalid="ignore", divide="ignore"):
        return {"r_hat": float(array_stats.rhat(draws)), "ess": float(array_stats.ess(draws))}
