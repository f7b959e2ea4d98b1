"""The one reader: any input becomes a table of text that remembers each row's origin.

Columns are categorical, so cleaning and parsing cost one call per distinct value.
"""

import hashlib
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.files import Sheet, list_files, read_sheets, require_few_rows
from cuebandit.datasets.source import SIMULATED, Source

type Input = pd.DataFrame | str | Path | Sequence[str | Path]

ROWS_LISTED = 50


@dataclass
class Table:
    name: str
    text: pd.DataFrame  # a column per role
    file: pd.Categorical
    row: np.ndarray
    notes: list[str]
    problems: list[str] = field(default_factory=list)

    def __contains__(self, role: str) -> bool:
        return role in self.text

    def where(self, index: int) -> str:
        return f"{self.file[index]}, row {self.row[index]}"

    def convert(self, role: str, parse: Callable[[str], Any]) -> np.ndarray:
        column = self.text[role].array
        return np.array([parse(value) for value in column.categories])[column.codes]

    def complain(self, bad: np.ndarray, role: str, cause: str, remedy: str) -> None:
        """Record a problem with the `bad` rows, showing the first one's value."""
        rows = np.flatnonzero(bad)
        if not len(rows):
            return
        first, others = rows[0], rows[1:]
        message = f"{self.where(first)}: {role} {self.text[role].iloc[first][:60]!r} {cause}. "
        if len(others):
            listed = ", ".join(
                str(self.row[i]) if self.file[i] == self.file[first] else self.where(i)
                for i in others[:ROWS_LISTED]
            )
            unlisted = len(others) - ROWS_LISTED
            message += f"Likewise row {listed}"
            message += f" and {unlisted:,} more. " if unlisted > 0 else ". "
        self.problems.append(message + remedy)

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def source(self, **options: object) -> Source:
        digest = hashlib.sha256(repr(list(self.text)).encode())
        digest.update(pd.util.hash_pandas_object(self.text, index=False).to_numpy().tobytes())
        ids = self.text["participant"].cat.categories
        simulated = all(person.startswith(SIMULATED) for person in ids)
        given = {name: value for name, value in options.items() if value}
        return Source(self.name, digest.hexdigest(), simulated, notes=self.notes, options=given)


def as_paths(data: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(path).expanduser() for path in ([data] if isinstance(data, str | Path) else data)]


def read_table(data: Input, layout: Layout) -> Table:
    """Read a data frame, a file, several files or a folder."""
    if isinstance(data, pd.DataFrame):
        name, parts = "data frame", [_select(Sheet.of_frame("data frame", data), layout, None)]
    else:
        paths = as_paths(data)
        one_per_person = len(paths) > 1 or paths[0].is_dir()
        name = paths[0].resolve().stem + (f" and {len(paths) - 1} more" if paths[1:] else "")
        parts = [
            _select(sheet, layout, file.stem if one_per_person else None)
            for file in list_files(paths)
            for sheet in read_sheets(file, layout)
        ]
    require_few_rows(name, sum(len(part.row) for part in parts))
    roles = list(parts[0].text)
    for part in parts:
        if differing := set(part.text) ^ set(roles):
            raise InputError(
                f"{part.name} and {parts[0].name} differ: only one has a {min(differing)!r} "
                "column. Give every file the same columns."
            )
    return Table(
        name,
        pd.DataFrame({role: union_categoricals([p.text[role] for p in parts]) for role in roles}),
        union_categoricals([part.file for part in parts]),
        np.concatenate([part.row for part in parts]),
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _select(sheet: Sheet, layout: Layout, default_id: str | None) -> Table:
    excused = ["participant"] if default_id and "participant" not in layout.named else []
    positions = layout.locate(sheet.headers, sheet.name, excused)
    text = pd.DataFrame({role: _as_text(sheet.body.iloc[:, i]) for role, i in positions.items()})
    repeated_header = (text == [_clean(sheet.headers[i]) for i in positions.values()]).all(axis=1)
    keep = ((text != "").any(axis=1) & ~repeated_header).to_numpy()
    if not keep.any():
        raise InputError(f"{sheet.name}: no rows below the header. Add the trials.")
    text = text[keep].apply(lambda column: column.cat.remove_unused_categories())
    notes = [
        f"Column {sheet.headers[i]!r} is the {role}."
        for role, i in positions.items()
        if sheet.headers[i].strip().casefold() != role.casefold()
    ]
    unused = [h for i, h in enumerate(sheet.headers) if h.strip() and i not in positions.values()]
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    if "participant" not in text:
        text["participant"] = constant(_clean(default_id), len(text))
        notes.append("No participant column: each file's name is its participant's id.")
    rows = sheet.first_row + np.flatnonzero(keep)
    return Table(sheet.name, text, constant(sheet.name, len(text)), rows, notes)


def constant(value: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [value])


def _as_text(column: pd.Series) -> pd.Categorical:
    codes, values = pd.factorize(column)
    # A missing value has code -1, which lands on the empty text at the end.
    merged, labels = pd.factorize(pd.Index([*map(_clean, values), ""]))
    return pd.Categorical.from_codes(merged[codes], labels)


def _clean(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value))
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split())
