"""Rows of parameters.csv, and the probability of exploiting, for the cells of one batch."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.density import Points, from_free
from cuebandit.inference.bandit.posterior import Posterior
from cuebandit.inference.common import CHAINS, UNINFORMED, is_informed
from cuebandit.inference.sampler import diagnose
from cuebandit.inference.weighted import effective_size, summarise
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.symbolic import arguments, call

type Margins = Mapping[str, np.ndarray]  # each discrete parameter's, (cell, block, level)


def with_derived(model: Heuristic, points: Points, arms: int) -> Points:
    """A quantity that depends only on held parameters is left out, as they are."""
    known = {**model.held, **points, "arms": arms}
    derived = {n: f for n, f in model.derived.items() if set(arguments(f)) & set(points)}
    return points | {name: call(function, known) for name, function in derived.items()}


def parameter_table(batch: Batch, posterior: Posterior, margins: Margins) -> pd.DataFrame:
    rows = [*_discrete(batch, posterior, margins), *_continuous(batch, posterior)]
    cells, columns = len(batch.cells), {}
    for name in ("parameter", "mean", "sd", "lower", "upper", "r_hat", "ess", "informed"):
        columns[name] = np.ravel([np.broadcast_to(row[name], cells) for row in rows], "F")
    each = {"cell": batch.cells.repeat(len(rows))}
    return pd.DataFrame(each | columns | {"method": posterior.method.repeat(len(rows))})


def _discrete(batch: Batch, posterior: Posterior, margins: Margins) -> Iterator[dict]:
    """They are summed out, so the continuous parameters' diagnostics stand for theirs."""
    horizon, ess = (
        batch.history.task.horizon,
        np.where(posterior.from_chains, np.nan, posterior.count),
    )
    for name, mass in margins.items():
        prior = batch.model.discrete[name]
        levels, chances = prior.levels(horizon), prior.chances(horizon)
        for block in range(mass.shape[1]):
            found = summarise(levels, mass[:, block], discrete=True)
            moved = abs(mass[:, block] - chances).sum(axis=1) / 2
            yield found | {
                "parameter": name + (f"[{block + 1}]" if prior.per_trial else ""),
                "r_hat": np.nan,
                "ess": ess,
                "informed": moved > 1 - UNINFORMED,
            }


def _continuous(batch: Batch, posterior: Posterior) -> Iterator[dict]:
    model, arms, reference = batch.model, batch.history.task.arms, posterior.reference
    chains, draws = posterior.from_chains, with_derived(model, posterior.draws, arms)
    points = with_derived(model, from_free(model, reference.free), arms) if reference else {}
    informed: dict[str, np.ndarray] = {}
    for name, drawn in draws.items():
        found: dict = {}
        if reference:
            ess = posterior.count if reference.exact else effective_size(reference.weights)
            found = summarise(points[name], reference.weights) | {"r_hat": np.nan, "ess": ess}
        if chains.any():
            checks = posterior.diagnostics.get(name) or diagnose(
                drawn.T.reshape(CHAINS, -1, len(drawn))
            )
            sampled = summarise(drawn, np.array(1 / posterior.count)) | checks
            found = {key: np.where(chains, x, found.get(key, x)) for key, x in sampled.items()}
        if name in model.continuous:
            quantile = model.continuous[name].quantile
            informed[name] = is_informed(quantile, found["lower"], found["upper"])
        else:
            sources = [informed[x] for x in arguments(model.derived[name]) if x in informed]
            informed[name] = np.any(sources, axis=0)
        yield found | {"parameter": name, "informed": informed[name]}


def exploiting_by_trial(model: Heuristic, margins: Margins, horizon: int, cells: int) -> np.ndarray:
    """(cell, trial)"""
    assert model.exploiting
    known: dict = {**model.held, "trial": np.arange(1, horizon + 1)[:, None]}
    mass = np.ones((cells, 1, 1))
    for name in set(arguments(model.exploiting)) & set(margins):
        known[name], mass = model.discrete[name].levels(horizon), margins[name]
    exploits = call(model.exploiting, known)
    return np.broadcast_to((exploits * mass).sum(axis=-1), (cells, horizon))
