"""The one reader: any input becomes a table of text that remembers each row's origin.

Columns are categorical, so cleaning and parsing cost one call per distinct value.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cuebandit.datasets import names
from cuebandit.datasets.columns import Layout, simplify
from cuebandit.datasets.errors import InputError, printable
from cuebandit.datasets.files import Sheet, constant, load_files, read_sheets, require_few_rows
from cuebandit.datasets.source import SIMULATED, Source

type Input = pd.DataFrame | str | Path | Sequence[str | Path]

ROWS_LISTED = 50
# In any language: #REF!, #DIV/0!, #NAME?, #WERT!, #N/A, a column too narrow, LibreOffice's codes.
ERROR_CELL = re.compile(r"#\D\S+[!?]|#N/?[ADV]|#{3,}|Err:\d{3}", re.IGNORECASE)
LIKE_AN_ID = re.compile(
    r"^(p|s|user|worker|prolificp?)?id\d*$|^sub(j|$|id|n)|^(partic|person|animal|monkey)"
    r"|^(mouse|rat|name|vp|pp)(id|nr)?$"
)


@dataclass
class Table:
    name: str
    text: pd.DataFrame  # a column per role
    file: pd.Categorical
    row: np.ndarray
    notes: list[str]
    headers: dict[str, str]  # by role
    unused: pd.DataFrame  # the other columns, which may contradict the reading
    own: pd.DataFrame  # as typed: every column that results won't hold in another form
    problems: list[str] = field(default_factory=list)

    def __contains__(self, role: str) -> bool:
        return role in self.text

    def where(self, index: int) -> str:
        return f"{self.file[index]}, row {self.row[index]}"

    def only(self, keep: np.ndarray) -> "Table":
        text = self.text[keep].apply(lambda column: column.cat.remove_unused_categories())
        rest = {name: getattr(self, name)[keep] for name in ("file", "row", "unused", "own")}
        return replace(self, text=text, **rest)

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
        name, *notes = map(printable, [self.name, *self.notes])
        return Source(name, digest.hexdigest(), simulated, notes=notes, options=given)


def as_paths(data: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(path).expanduser() for path in ([data] if isinstance(data, str | Path) else data)]


def read_table(data: Input, layout: Layout, pattern: str | None = None) -> Table:
    """Read a data frame, a file, several files or a folder. `pattern` describes files' names."""
    if isinstance(data, pd.DataFrame):
        if pattern:
            raise InputError("`files` describes files' names, and a data frame has none. Drop it.")
        name, parts = "data frame", [_select(Sheet.of_frame("data frame", data), layout, None)]
    else:
        paths = as_paths(data)
        name = paths[0].resolve().stem + (f" and {len(paths) - 1} more" if paths[1:] else "")
        parts = _read_files(paths, layout, pattern)
    require_few_rows(name, sum(len(part.row) for part in parts))
    roles = list(parts[0].text)
    for part in parts:
        if differing := set(part.text) ^ set(roles):
            raise InputError(
                f"{part.name} and {parts[0].name} differ: only one has a {min(differing)!r} "
                "column. Give every file the same columns."
            )
    shared = [name for name in parts[0].unused if all(name in part.unused for part in parts)]
    table = Table(
        name,
        pd.DataFrame({role: union_categoricals([p.text[role] for p in parts]) for role in roles}),
        union_categoricals([part.file for part in parts]),
        np.concatenate([part.row for part in parts]),
        list(dict.fromkeys(note for part in parts for note in part.notes)),
        parts[0].headers,
        pd.DataFrame(
            {name: union_categoricals([p.unused[name] for p in parts]) for name in shared},
            index=range(sum(len(part.row) for part in parts)),
        ),
        pd.concat([part.own for part in parts], ignore_index=True),
    )
    for role in roles:
        table.complain(
            table.convert(role, lambda text: bool(ERROR_CELL.fullmatch(text))),
            role,
            "is a spreadsheet's error",
            "Mend the formula or type the value in. If there was none, empty the cell.",
        )
    table.stop_on_problems()
    return table


def _read_files(paths: Sequence[Path], layout: Layout, pattern: str | None) -> list[Table]:
    files = load_files(paths)
    by_name = layout.named.get("participant") == ""
    parts: list[Table] = []
    owners: dict[str, Path] = {}
    for (file, content), person in zip(files, names.file_ids([x for x, _ in files]), strict=True):
        sheets = read_sheets(file, content, layout)
        # A lone file is one person, unless its sheets or an unrecognised column may be people.
        alone = len(sheets) == 1 and not _may_hold_ids(sheets[0], layout)
        for sheet in sheets:
            own = by_name or alone or len(files) > 1 or paths[0].is_dir() or not sheet.has_header
            described = _with_fields(sheet, layout, file, pattern) if pattern else sheet
            parts.append(_select(described, layout, person if own else None))
        if "participant" not in parts[-1].headers:
            if person in owners:
                raise InputError(
                    f"{owners[person]} and {file} would both be participant {person!r}. Add "
                    "a participant column, or give each person one file, named after them."
                )
            owners[person] = file
    if not by_name and "game" in layout.roles:
        names.question_ids(list(owners))
    return parts


def _may_hold_ids(sheet: Sheet, layout: Layout) -> bool:
    return layout.has("participant", sheet.headers) or any(
        LIKE_AN_ID.search(simplify(header)) and sheet.body.iloc[:, i].astype(str).nunique() > 1
        for i, header in enumerate(sheet.headers)
    )


def _with_fields(sheet: Sheet, layout: Layout, file: Path, pattern: str) -> Sheet:
    """The fields of a file's name as columns. With no game column, the file is a game."""
    fields = names.fields(pattern, file)
    if twice := set(map(simplify, fields)) & set(map(simplify, sheet.headers)):
        raise InputError(
            f"{sheet.name}: {min(twice)!r} is both a column and a field of --files. Give the "
            "field another name."
        )
    if layout.has("game", ["game"]) and not layout.has("game", [*sheet.headers, *fields]):
        fields["game"] = "_".join(fields.values())
    return sheet.with_columns(fields)


def _select(sheet: Sheet, layout: Layout, default_id: str | None) -> Table:
    excused = ["participant"] if default_id and not layout.named.get("participant") else []
    positions = layout.locate(sheet.headers, sheet.name, excused)
    headers = {role: sheet.headers[i].strip() for role, i in positions.items()}
    text = pd.DataFrame({role: _as_text(sheet.body.iloc[:, i]) for role, i in positions.items()})
    same = [text[role].array == _clean(header) for role, header in headers.items()]
    repeated_header = np.all(same, axis=0) & sheet.has_header
    keep = np.any([text[role].array != "" for role in text], axis=0) & ~repeated_header
    if not keep.any():
        raise InputError(f"{sheet.name}: no rows below the header. Add the trials.")
    text = text[keep].apply(lambda column: column.cat.remove_unused_categories())
    notes = [
        f"Column {header!r} is the {'offer' if 'offered' in role else role}."
        for role, header in headers.items()
        if header.casefold() != role.casefold() and role not in layout.watched
    ]
    unused = {
        header.strip(): _as_labels(sheet.body.iloc[:, i][keep])
        for i, header in enumerate(sheet.headers)
        if header.strip() and i not in positions.values()
    }
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    if "participant" not in text:
        text["participant"] = constant(_clean(default_id), len(text))
        notes.append("No participant column: ids are the names of the files, or of their folders.")
    rows, file = sheet.first_row + np.flatnonzero(keep), constant(sheet.name, len(text))
    own = _own_columns(sheet, layout, positions)[keep]
    return Table(
        sheet.name, text, file, rows, notes, headers, pd.DataFrame(unused, text.index), own
    )


def _own_columns(sheet: Sheet, layout: Layout, positions: dict[str, int]) -> pd.DataFrame:
    recoded = [role for role in layout.required + layout.optional if "offered" not in role]
    taken = {positions.get(role) for role in recoded}
    asked = {positions[role]: role for role in layout.extra}
    kept: dict[str, int] = {}
    for i, header in enumerate(sheet.headers):
        if (name := asked.get(i, _clean(header))) and i not in taken:
            kept[f"{name}_{i + 1}" if name in kept else name] = i
    return sheet.body.iloc[:, list(kept.values())].set_axis(list(kept), axis=1)


def _as_labels(column: pd.Series) -> pd.Categorical:
    """An unused column, blank if it is a measurement: cleaning that many values would be slow."""
    column = column.astype(str) if column.dtype == object else column  # a cell may hold a list
    if column.nunique() > max(len(column) / 2, ROWS_LISTED):
        return constant("", len(column))
    return _as_text(column).remove_unused_categories()


def _as_text(column: pd.Series) -> pd.Categorical:
    codes, values = pd.factorize(column)
    # A missing value has code -1, which lands on the empty text at the end.
    merged, labels = pd.factorize(pd.Index([*map(_clean, values), ""]))
    return pd.Categorical.from_codes(merged[codes], labels)


def _clean(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFC", str(value))
    return printable(" ".join(text.replace("\ufeff", "").replace("\u200b", "").split()))
