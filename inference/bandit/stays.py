"""The posterior predictive check by trial: how often people stay on the same arm."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cuebandit.inference.bandit.batches import Cells
from cuebandit.inference.common import TAILS
from cuebandit.models.bandit.terms import one_hot


def count_stays(batch: Cells, replicated: np.ndarray, longest: int) -> np.ndarray:
    """(cell, trial, series): the chances to stay, the stays observed, then those replicated."""
    history, rows = batch.history, len(batch.rows)
    could = history.last_choice.any(axis=0) & history.scored
    last = history.last_choice.argmax(axis=0).astype(np.int8)[:, None]
    place = (batch.cell_of_row * longest + history.trial - 1, np.arange(rows))
    dtype = np.promote_types(np.int16, np.min_scalar_type(-len(batch.cell_of_game) - 1))
    by_trial = csr_array((could.astype(dtype), place), (len(batch.cells) * longest, rows))
    series = (could[:, None], history.choice[:, None] == last, replicated == last)
    return np.hstack([by_trial @ x for x in series]).reshape(len(batch.cells), longest, -1)


def stay_check(stays: np.ndarray, groups: pd.DataFrame) -> pd.DataFrame:
    """Observed and replicated rates of staying, pooled over the cells of each distinct row of
    `groups`, which has a row per cell."""
    distinct = groups.drop_duplicates()
    if len(distinct) < len(groups):
        group = groups.groupby(list(groups), sort=False).ngroup().to_numpy()
        pooled = one_hot(group).astype(np.int32) @ stays.reshape(len(stays), -1)
        stays = pooled.reshape(-1, *stays.shape[1:])
    index, trial = np.nonzero(stays[..., 0])
    chances, observed, replicated = np.split(stays[index, trial].T, [1, 2])
    lower, upper = np.quantile(replicated, TAILS, axis=0, method="inverted_cdf") / chances
    return distinct.iloc[index].assign(
        trial=trial + 1,
        observed=observed[0] / chances[0],
        mean=replicated.mean(axis=0) / chances[0],
        lower=lower,
        upper=upper,
    )
