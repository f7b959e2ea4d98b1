"""NUTS through nutpie, and the one standard that says whether to believe a sample."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cuebandit.inference.common import CHAINS, DRAWS

MAX_R_HAT, MIN_ESS = 1.01, 400
NUTS, UNRELIABLE = "nuts", "unreliable"
BY_PERSON = "by person"  # among a pooled trace's draws: log p(the person's data | population)
BY_CLASS = "by class"  # and the log odds (class, person) of each class, against the average one
STATS = {"diverging": "diverging", "energy": "energy", "lp": "logp"}  # ArviZ's names, and nutpie's


@dataclass(frozen=True)
class Effort:
    tune: int
    target_accept: float
    thin: float = 1
    draws: int = DRAWS

    @property
    def iterations(self) -> int:
        return round(self.draws * self.thin)

    @property
    def kept(self) -> np.ndarray:
        return np.arange(self.draws) * self.iterations // self.draws


@dataclass(frozen=True)
class Plan:
    """How a sampler tries harder."""

    first: Effort
    lengths: tuple[float, ...] = (1, 3, 9)  # of a chain, in multiples of the draws that are kept
    leap: float = np.inf  # a length within this factor of the last is tried even if it looks short
    # Tuning and target acceptance, after each divergence.
    caution: tuple[tuple[int, float], ...] = ((500, 0.98), (1000, 0.997))


@dataclass(frozen=True)
class Trace:
    draws: dict[str, np.ndarray]  # (chain, draw, ...)
    divergences: int  # counted before thinning
    effort: Effort
    stats: dict[str, np.ndarray] = field(default_factory=dict)  # (chain, draw)
    retries: int = 0  # trajectories that were run again in finer steps


def converged(r_hat: Any, ess: Any, divergences: int) -> Any:
    """The standard for every fit that is reported."""
    return (r_hat <= MAX_R_HAT) & (ess >= MIN_ESS) & (divergences == 0)


def diagnose(draws: np.ndarray) -> dict[str, Any]:
    """ArviZ's rank-normalised R-hat and bulk ESS of (chain, draw, ...) values."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(invalid="ignore", divide="ignore"):
        r_hat, ess = array_stats.rhat(draws, **axes), array_stats.ess(draws, **axes)
    return {"r_hat": np.asarray(r_hat)[()], "ess": np.where(np.isnan(r_hat), np.nan, ess)[()]}


def persevere(
    run: Callable[[Effort], Trace], plan: Plan, worst: Callable[[Trace], tuple[float, float]]
) -> Trace:
    """Run longer until the `worst` R-hat and ESS pass, and with smaller steps after a divergence.

    `run` must keep its seed. A longer run then continues the very same chains, so those that
    disagree get more time to meet, and never another roll of the dice.
    """
    first = plan.first
    for tune, target_accept in ((first.tune, first.target_accept), *plan.caution):
        needed = 1.0
        for thin in plan.lengths:
            if thin < needed:  # this length can't be enough
                continue
            trace = run(replace(first, tune=tune, target_accept=target_accept, thin=thin))
            if trace.divergences:
                break
            r_hat, ess = worst(trace)
            if converged(r_hat, ess, 0):
                break
            needed = thin * min(MIN_ESS / ess, plan.leap)
        if not trace.divergences:
            break
    return trace


class Sampler:
    """A PyMC model compiled once, to be sampled many times with other data."""

    def __init__(self, graph: Any, names: list[str]) -> None:
        import nutpie
        import pytensor

        graph.check_bounds = False  # transforms keep every parameter in bounds
        self.names = names
        # With fast math, code that was just compiled and code from the cache round differently.
        with heeding_interrupts(), pytensor.config.change_flags(numba__fastmath=False):
            self.compiled = nutpie.compile_pymc_model(graph, var_names=names)

    def sample(self, effort: Effort, seed: int, data: Mapping[str, np.ndarray]) -> Trace:
        import nutpie

        used = {variable.name for variable in self.compiled.shared_var_keys}
        with heeding_interrupts():
            running = nutpie.sample(
                self.compiled.with_data(**{name: x for name, x in data.items() if name in used}),
                tune=effort.tune,
                draws=effort.iterations,
                chains=CHAINS,
                target_accept=effort.target_accept,
                seed=seed,
                save_warmup=False,
                progress_bar=False,
                blocking=False,  # when blocking, nutpie swallows Ctrl-C and returns a partial trace
            )
            try:
                tree = running.wait()
            except BaseException:
                running.cancel()
                raise
        draws = {name: tree["posterior"][name].values[:, effort.kept] for name in self.names}
        found = tree["sample_stats"]
        stats = {name: found[own].values[:, effort.kept] for name, own in STATS.items()}
        return Trace(draws, int(found["diverging"].sum()), effort, stats)


@contextmanager
def heeding_interrupts() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a finaliser or in a callback from C, and the compiler
    has both. Remember it, and stop as soon as the block ends."""
    usual, pressed = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return

    def remember(number: int, frame: Any) -> None:
        pressed.append(number)
        usual(number, frame)

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            usual(signal.SIGINT, None)
