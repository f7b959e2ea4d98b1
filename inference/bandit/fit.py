"""Fit models to every cell, batch by batch, and put each model's batches together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit import density
from cuebandit.inference.bandit.batches import Batch, group_cells
from cuebandit.inference.bandit.describe import Described, Kept, describe
from cuebandit.inference.bandit.posterior import Nuts, integrated
from cuebandit.inference.bandit.settings import NUTS, Settings
from cuebandit.inference.bandit.stays import stay_check
from cuebandit.inference.bandit.trees import tree
from cuebandit.inference.common import CHAINS, DRAWS, Progress, generator, quiet
from cuebandit.inference.helpers import LocalProgress, dismiss, helpers_at_hand, shared_out
from cuebandit.inference.parallel import in_threads, release_memory
from cuebandit.inference.weighted import Weighted
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.task import tasks

# Estimates come from the integration, not from these draws, so a large study keeps fewer.
INDEPENDENT_DRAWS, FEWER_DRAWS, MANY_CELLS = 1000, 400, 2000
# Small batches are mostly Python, so there processes share the models. Large ones are mostly NumPy,
# so there threads share the batches, and need no copy of the data.
MANY_MODELS, MANY_ROWS, PATIENCE = 4, 500_000, 0.3


@dataclass(frozen=True)
class Fit:
    tree: xr.DataTree
    tables: dict[str, pd.DataFrame]  # under the user's own labels
    by_row: dict[str, np.ndarray]  # `p` (row, arm), and regressors (row, 1)


def is_large(data: BanditData) -> bool:
    """Then memory matters more than a helper's time."""
    return len(data.game_of_row) > MANY_ROWS


def fit_models(
    models: Sequence[Heuristic], data: BanditData, settings: Settings, progress: Progress = quiet
) -> dict[str, Fit]:
    def job(model: Heuristic) -> Callable[[], Fit]:
        return partial(_fit, model, data, settings, LocalProgress(progress), map)

    if large := is_large(data):
        dismiss()
        release_memory()
    if large or len(models) < MANY_MODELS or not helpers_at_hand():
        return {model.name: _fit(model, data, settings, progress, in_threads) for model in models}
    # Slow models go first, so that no process is left with one while the others wait.
    slow = sorted(models, key=lambda x: (bool(x.learn), len(x.continuous)), reverse=True)
    fits = {}
    with closing(shared_out(job, slow, __name__, PATIENCE)) as finished:
        for model, fits[model.name] in finished:
            progress(model.name, 1)
    return {model.name: fits[model.name] for model in models}


def _fit(
    model: Heuristic, data: BanditData, settings: Settings, progress: Progress, each: Callable
) -> Fit:
    """`each` maps a function over the batches."""
    draws = FEWER_DRAWS if len(data.cells) > MANY_CELLS else INDEPENDENT_DRAWS
    kept = Kept.of(data, CHAINS * DRAWS if settings.method == NUTS else draws)
    needed, labels = tasks(data, settings.untried), data.cell_labels
    groups = group_cells(data, needed, model)

    def integrate(cells: np.ndarray) -> Described | tuple[Batch, Weighted]:
        batch = Batch.for_model(model, data, needed[cells[0]], cells)
        rng = generator(settings.seed, model.name, labels[cells[0]])
        reference = density.integrate(batch, batch.packed, rng)
        if model.continuous and (
            settings.method == NUTS or not (reference.exact or reference.settled.all())
        ):
            return batch, reference  # NUTS uses every core itself, so it waits for the main thread
        return describe(
            batch, integrated(batch, reference, kept.count, rng), kept, settings.loo, rng
        )

    nuts, parts = Nuts(max(map(len, groups))), list[Described]()
    progress(model.name, 0)
    for part in each(integrate, groups):
        if not isinstance(part, Described):
            batch, reference = part
            rng = generator(settings.seed, model.name, NUTS, labels[batch.cells[0]])
            part = describe(batch, nuts(batch, reference, kept.count, rng), kept, settings.loo, rng)
        parts.append(part)
        progress(model.name, len(parts) / len(groups))
    if is_large(data):
        release_memory()
    return assemble(model, data, kept, parts)


def log_evidence(model: Heuristic, data: BanditData, settings: Settings) -> np.ndarray:
    """Each cell's, and nothing else. It is NaN where the fit failed."""
    needed, found = tasks(data, settings.untried), np.zeros(len(data.cells))
    for cells in group_cells(data, needed, model):
        batch = Batch.for_model(model, data, needed[cells[0]], cells)
        rng = generator(settings.seed, model.name, cells[0])
        fit = density.integrate(batch, batch.packed, rng, intervals=False)
        found[cells] = np.where(fit.settled, fit.log_evidence, np.nan)
    return found


def assemble(
    model: Heuristic,
    data: BanditData,
    kept: Kept,
    parts: Sequence[Described],
    population: Mapping[str, np.ndarray] | None = None,
) -> Fit:
    cells, rows = [part.cells for part in parts], [part.rows for part in parts]
    games = [np.unique(data.game_of_row[own]) for own in rows]
    tables = {
        name: labelled(data, pd.concat([part.tables[name] for part in parts]))
        for name in parts[0].tables
    }
    stays = placed(cells, (part.stays for part in parts))
    tables["stays"] = stay_check(stays, data.cells)
    tables["stays_by_condition"] = stay_check(stays, data.conditions)
    saved = tree(
        model,
        data,
        kept,
        {name: placed(cells, (part.draws[name] for part in parts)) for name in parts[0].draws},
        placed(games, (part.log_likelihood for part in parts)),
        placed(rows, (part.choices for part in parts)),
        tables["scores"]["method"].to_numpy(object),
        _sample_stats(parts, tables["scores"]),
        population or {},
    )
    by_row = {name: placed(rows, (part.by_row[name] for part in parts)) for name in parts[0].by_row}
    return Fit(saved, tables, by_row)


def placed(places: Sequence[np.ndarray], parts: Iterable[np.ndarray]) -> np.ndarray:
    """Each batch's part, put back in the order of the data."""
    arrays = list(parts)
    whole = np.empty((sum(map(len, places)), *arrays[0].shape[1:]), np.result_type(*arrays))
    for place, array in zip(places, arrays, strict=True):
        whole[place] = array
    return whole


def _sample_stats(parts: Sequence[Described], scores: pd.DataFrame) -> xr.Dataset:
    """Batches are independent, so their chains together are one chain, whose energies add."""
    runs, stats = [part.stats for part in parts if part.stats], xr.Dataset()
    for name in runs[0] if runs else ():
        total = np.sum([run[name] for run in runs], axis=0)
        stats[name] = (("chain", "draw"), total.astype(runs[0][name].dtype))
    if scores["log_evidence_se"].any():
        stats["log_evidence_se"] = ("cell", scores["log_evidence_se"].to_numpy())
    return stats


def labelled(data: BanditData, table: pd.DataFrame) -> pd.DataFrame:
    """Swap the `cell` index for the cell's own labels."""
    table = table.sort_values("cell", kind="stable", ignore_index=True)
    return data.cells.iloc[table["cell"]].reset_index(drop=True).join(table.drop(columns="cell"))


def gather(
    data: BanditData, tables: Mapping[str, Mapping[str, pd.DataFrame]]
) -> dict[str, pd.DataFrame]:
    """From each model's tables to tables of all the models, in the order of the cells."""
    gathered, cells = {}, pd.MultiIndex.from_frame(data.cells)
    for name in dict.fromkeys(name for own in tables.values() for name in own):
        parts = {model: own[name] for model, own in tables.items() if len(own.get(name, ()))}
        if not parts:
            continue
        table = pd.concat(parts, names=["model"]).reset_index("model").reset_index(drop=True)
        if "participant" in table:
            order = cells.get_indexer(pd.MultiIndex.from_frame(table[list(data.cells)]))
            table = table.iloc[order.argsort(kind="stable")].reset_index(drop=True)
            table.insert(data.cells.shape[1], "model", table.pop("model"))
        gathered[name] = table
    return gathered
