"""Put the user's own labels on what was computed cell by cell."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cuebandit.datasets.source import cell_labels


def stack(keys: pd.DataFrame, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each part below the last, labelled by its row of `keys`. Labels stay categorical, as text
    would take most of the memory of a long table."""
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    columns = {name: pd.Categorical(x, x.unique())[owner] for name, x in keys.items()}
    for name, example in parts[0].items():
        join = union_categoricals if example.dtype == "category" else np.concatenate
        columns[name] = join([part[name] for part in parts])
    return pd.DataFrame(columns, copy=False)


def joined_by_name(
    by_cell: Iterable[dict[str, pd.DataFrame]], count: int, progress: Callable[[float], None]
) -> dict[str, pd.DataFrame]:
    """One table from all the cells' tables of each name, as `count` cells finish."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for done, found in enumerate(by_cell, start=1):
        for name, table in found.items():
            parts.setdefault(name, []).append(table)
        progress(done / count)
    return {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}


def cell_coords(cells: pd.DataFrame) -> dict[str, Any]:
    """Coordinates for a DataTree's `cell` dimension. NetCDF names can't hold a slash."""
    labels = {str(name).replace("/", "_"): ("cell", x.to_numpy()) for name, x in cells.items()}
    return {"cell": cell_labels(cells), **labels}
