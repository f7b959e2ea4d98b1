"""A plain MATLAB file as a table: a vector per column, or a cell array with one per person."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError


def read_variables(path: Path, content: bytes, layout: Layout) -> pd.DataFrame:
    from scipy.io import loadmat

    try:
        saved = loadmat(io.BytesIO(content), simplify_cells=True)
    except Exception as error:  # a damaged file raises nearly anything
        raise InputError(
            f"{path}: can't be read as a MATLAB file ({error}). Save it with -v7, or as CSV."
        ) from error
    saved = {name: value for name, value in saved.items() if not name.startswith("__")}
    vectors = {name: found for name, value in saved.items() if (found := _vectors(value))}
    lengths = {name: [len(x) for x in found] for name, found in vectors.items()}
    wanted = [name for name in saved if layout.recognised([name])]
    if not vectors or not set(wanted) <= set(vectors):
        raise InputError(
            f"{path}: its variables ({', '.join(saved)}) are not all vectors. Save one for each "
            "column, or a cell array with a vector for each person."
        )
    longest = max(wanted or vectors, key=lambda name: sum(lengths[name]))
    rows, columns = lengths[longest], {}
    for name, found in vectors.items():
        if lengths[name] == rows:
            columns[name] = np.concatenate(found)
        elif sum(lengths[name]) == len(rows):  # one value for each person
            columns[name] = np.repeat(np.concatenate(found), rows)
        elif name in wanted:
            raise InputError(
                f"{path}: {name!r} and {longest!r} differ in length. Give each a value for every "
                "trial, with NaN where one was missed."
            )
    if len(rows) > 1 and not layout.has("participant", list(columns)):
        columns["participant"] = np.repeat(np.arange(len(rows)) + 1, rows)
    return pd.DataFrame(columns)


def _vectors(value: object) -> list[np.ndarray]:
    """One for each person; none for a matrix or a struct."""
    if isinstance(value, dict | list):
        return []
    array = np.atleast_1d(np.asarray(value))
    nested = array.dtype == object and any(np.size(cell) > 1 for cell in array.flat)
    found = [np.atleast_1d(cell) for cell in array] if nested else [array]
    return found if array.ndim == 1 and all(x.ndim == 1 for x in found) else []
