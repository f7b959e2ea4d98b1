"""A row for each row that was read, so that results can be set beside the user's own columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.table import Table

RESERVED = ("situation", "regret", "optimal_choice", "forced", "forgone", "loss")
# Not 007, nor more digits than a number would keep: those are labels.
WHOLE = r"[+-]?(0|[1-9][0-9]{0,17})"
DECIMAL = rf"({WHOLE}(\.[0-9]*)?|[+-]?\.[0-9]+)(e[+-]?[0-9]+)?|[+-]?inf"


def every_row(ours: pd.DataFrame, table: Table, by: Sequence[str]) -> pd.DataFrame:
    """`ours` is indexed by its rows' places in `table`, and lacks those that --renumber dropped."""
    if len(ours) < len(table.row):
        gappy = {"horizon": "Int16", "trial": "Int16", "forced": "boolean"}
        ours = ours.astype({name: kind for name, kind in gappy.items() if name in ours})
        ours = ours.reindex(range(len(table.row)))
        ours["participant"] = table.text["participant"].array
    columns = dict(ours.reset_index(drop=True).items())
    for role in (role for role in ("trial", "reward") if role in table):
        typed = _intact(table.text[role].reset_index(drop=True))
        if typed.dtype.kind in "iuf" and ((typed - columns[role]).abs() > 0).any():
            columns[f"{role}_input"] = typed
    own = table.own.drop(columns=list(by), errors="ignore")
    for header, column in own.items():
        name = header
        while name in columns or name in RESERVED or (name != header and name in own):
            name += "_input"
        columns[name] = _intact(column)
    return pd.DataFrame(columns, copy=False)


def constant_within(
    table: Table, cell: np.ndarray, first: Sequence[int], taken: Sequence[str]
) -> pd.DataFrame:
    """The user's other columns that hold for a whole cell, at the `first` row of each."""
    found = {}
    for header, column in table.own.items():
        own = _intact(column).reset_index(drop=True)
        if header not in taken and own.groupby(cell).nunique(dropna=False).max() == 1:
            found[header] = own.iloc[first].reset_index(drop=True)
    return pd.DataFrame(found, range(len(first)))


def require_unused(names: Iterable[str], taken: Sequence[str], option: str) -> None:
    for name in names:
        if name.casefold() in taken:
            raise InputError(f"{option} {name}: results use that name already. Rename the column.")


def _intact(column: pd.Series) -> pd.Series:
    """Numbers if all are, otherwise the text as it was typed."""
    if column.dtype.kind in "biufmM":
        return column
    if column.dtype == object:  # a cell may hold a list
        column = column.map(str, na_action="ignore")
    codes, distinct = pd.factorize(column)
    typed = pd.Series(np.asarray(distinct), dtype="string")
    text = typed.str.strip().str.lower()
    text = text.mask(text.isin(values.BLANKS))
    commas = text[text.str.contains(",", na=False)]
    if not commas.str.fullmatch(values.MAYBE_THOUSANDS.pattern).all():
        text = text.str.replace(",", ".")
    if text.notna().any() and text.str.fullmatch(WHOLE).all():
        whole = pd.array([None if x is pd.NA else int(x) for x in text], dtype="Int64")
        numbers = pd.Series(whole.take(codes, allow_fill=True))
        return numbers if numbers.hasnans else numbers.astype(np.int64)
    if text.notna().any() and text.str.fullmatch(DECIMAL).all():
        # Python's float is exact where pandas' own parser may lose the last digit.
        return pd.Series(np.append([float(x) for x in text.fillna("nan")], np.nan)[codes])
    merged, labels = pd.factorize(typed.mask(typed == ""))
    return pd.Series(pd.Categorical.from_codes(np.append(merged, -1)[codes], labels.astype(str)))
