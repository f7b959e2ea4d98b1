"""The posterior predictive check by trial: how often people stay on the same arm."""

import math

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.inference.common import TAILS


def stay_check(tree: xr.DataTree, groups: pd.DataFrame) -> pd.DataFrame:
    """Observed and replicated rates of staying, pooled over the cells of each distinct row of
    `groups`, which has a row per cell."""
    group = groups.groupby(list(groups), sort=False).ngroup().to_numpy()

    def pooled(name: str, variable: str) -> np.ndarray:
        by_cell = tree[name][variable].transpose("cell", "trial", ...).values
        order = np.argsort(group, kind="stable")
        starts = np.unique(group[order], return_index=True)[1]
        return np.add.reduceat(by_cell[order], starts, dtype=np.int32)

    chances = pooled("constant_data", "chances_to_stay")
    index, trial = np.nonzero(chances)
    chances = chances[index, trial]
    replicated = pooled("posterior_predictive", "stays")[index, trial]
    replicated = replicated.reshape(len(index), math.prod(replicated.shape[1:]))
    lower, upper = np.quantile(replicated, TAILS, axis=1, method="inverted_cdf") / chances
    return (
        groups.drop_duplicates()
        .iloc[index]
        .assign(
            trial=trial + 1,
            observed=pooled("observed_data", "stays")[index, trial] / chances,
            mean=replicated.mean(axis=1) / chances,
            lower=lower,
            upper=upper,
        )
    )
