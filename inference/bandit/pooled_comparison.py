"""Pooled models compared by what they predict: a new person, and choices that were held out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.values import per_group
from cuebandit.inference.bandit.comparison import by_arviz
from cuebandit.inference.bandit.crossvalidation import MAX_PARETO_K, smoothed
from cuebandit.inference.bandit.fit import Fit
from cuebandit.inference.bandit.hierarchical import PooledFit

NEW_PERSON, HELD_OUT = "a new person", "held-out choices"
EVERY = 4


def held_out_rows(data: BanditData) -> np.ndarray:
    """Every fourth game, or in a cell with fewer games the last quarter of each."""
    cell, number, trial = (data.trials[name].values for name in ("cell", "game_number", "trial"))
    late = trial > per_group(trial, data.game_of_row, "max") * (1 - 1 / EVERY)
    return np.where(per_group(number, cell, "max") >= EVERY - 1, number % EVERY == EVERY - 1, late)


def compare_pooled(
    data: BanditData, pooled: Mapping[str, PooledFit], fixed: Mapping[str, Fit]
) -> pd.DataFrame:
    """`fixed` models have nothing to pool. People are the units, so errors are across people."""
    person = pd.factorize(data.cells["participant"])[0][data.trials["cell"].values]
    scored, choice = data.trials["scored"].values, data.trials["choice"].values
    held_out = scored & held_out_rows(data)

    def total(p: np.ndarray, rows: np.ndarray) -> np.ndarray:
        logs = np.log(p[np.arange(len(p)), choice].clip(1e-38), dtype=float)
        return np.bincount(person, rows * logs)

    scores = {
        HELD_OUT: {name: total(fit.by_row["p"], held_out) for name, fit in fixed.items()},
        NEW_PERSON: {name: total(fit.by_row["p"], scored) for name, fit in fixed.items()},
    }
    doubtful = {}
    for name, fit in pooled.items():
        if fit.by_person is not None:
            scores[NEW_PERSON][name], pareto_k = smoothed(fit.by_person)
            doubtful[NEW_PERSON, name] = int((~(pareto_k <= MAX_PARETO_K)).sum())
        if fit.held_out is not None:
            scores[HELD_OUT][name] = total(fit.held_out, held_out)
    parts = {kind: by_arviz(own) for kind, own in scores.items() if len(own) > 1}
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, names=["predicting", "model"])
    return table.assign(doubtful_people=[doubtful.get(key, 0) for key in table.index]).reset_index()
