"""Text, Excel, Parquet and MATLAB files, perhaps packed, read into sheets with a header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_BYTES, MAX_ROWS
from cuebandit.datasets.matlab import read_variables
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.datasets.workbooks import read_cells, unpacked_size

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *EXCEL)
LAST_RESORTS = (".mat", ".zip")  # beside tables, these are usually settings or a backup
UNREADABLE = (ValueError, OSError, EOFError, RuntimeError, csv.Error, BadZipFile, zlib.error)
SEPARATORS = ",;\t| "
HEADER_SEARCH_ROWS = 100
CHUNK = 2**20  # bytes


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: list[str]
    body: pd.DataFrame
    first_row: int  # as the user's editor numbers it
    has_header: bool = True

    @classmethod
    def of_cells(
        cls, name: str, cells: pd.DataFrame, top: int, headers: list[str], layout: Layout
    ) -> "Sheet":
        """`headers` is row `top`, the likeliest to be the header."""
        if layout.is_positional(headers):
            return cls(name, [str(i + 1) for i in range(len(headers))], cells, 1, has_header=False)
        return cls(name, headers, cells.iloc[top + 1 :], top + 2)

    @classmethod
    def of_frame(cls, name: str, frame: pd.DataFrame) -> "Sheet":
        require_few_rows(name, len(frame))
        if any(level and level not in frame for level in frame.index.names):
            frame = frame.reset_index()
        return cls(name, [str(column) for column in frame.columns], frame, first_row=1)

    def with_columns(self, constants: Mapping[str, str]) -> "Sheet":
        body = self.body.iloc[:, : len(self.headers)].set_axis(range(len(self.headers)), axis=1)
        for text in constants.values():
            body[body.shape[1]] = constant(text, len(body))
        return replace(self, headers=[*self.headers, *constants], body=body)


def constant(value: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [value])


def require_few_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{name}: {rows:,} rows is past the limit of {MAX_ROWS:,}. Split it by participant."
        )


def load_files(paths: Sequence[Path]) -> list[tuple[Path, bytes]]:
    """Each file's name and content, with folders and archives opened."""
    files, room = [], MAX_BYTES
    for path in (file for given in paths for file in _listed(given)):
        with _readable(path):
            for name, stream in _unpacked(path):
                chunks = iter(partial(stream.read, CHUNK), b"")
                content = b"".join(islice(chunks, room // CHUNK + 1))
                room -= unpacked_size(content) if name.suffix.lower() in EXCEL else len(content)
                if room < 0 or stream.read(1):
                    raise InputError(
                        f"{name}: unpacked, the input is past the limit of "
                        f"{MAX_BYTES // 10**6:,} MB. Drop unused columns, or split it up."
                    )
                files.append((name, content))
    return files


def _listed(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(
            f"{path}: no such file or folder. Check the path, or name a public set "
            f"({', '.join(PUBLIC_SETS)})."
        )
    if not path.is_dir():
        return [path]
    inside = [file.relative_to(path).as_posix() for file in sorted(path.rglob("*"))]
    return [path / name for name in _data_files(path, inside)]


def _data_files(folder: Path, names: Sequence[str]) -> list[str]:
    shown = [name for name in names if not re.search(r"(^|/)(\.|~\$|__MACOSX/)", name)]
    for suffixes in (SUFFIXES, *LAST_RESORTS):
        if found := [x for x in shown if x.lower().removesuffix(".gz").endswith(suffixes)]:
            return found
    raise InputError(f"{folder}: no data files here. They end in {', '.join(SUFFIXES)} or .mat.")


def _unpacked(path: Path) -> Iterator[tuple[Path, IO[bytes] | gzip.GzipFile]]:
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:
            for name in _data_files(path, sorted(archive.namelist())):
                with archive.open(name) as member:
                    yield path / name.lstrip("/"), member
    elif path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            yield path.with_suffix(""), packed
    else:
        with path.open("rb") as plain:
            yield path, plain


def read_sheets(path: Path, content: bytes, layout: Layout) -> list[Sheet]:
    with _readable(path):
        if path.suffix.lower() == ".parquet":
            return [Sheet.of_frame(str(path), pd.read_parquet(io.BytesIO(content)))]
        if path.suffix.lower() == ".mat":
            return [Sheet.of_frame(str(path), read_variables(path, content, layout))]
        if path.suffix.lower() in EXCEL:
            return _workbook(path, content, layout)
        return [_delimited(path, content, layout)]


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*UNREADABLE, CalamineError) as error:
        raise InputError(
            f"{path}: can't be read as a table ({str(error).strip()}). Mend that, or save it "
            "again as CSV."
        ) from error


def _delimited(path: Path, raw: bytes, layout: Layout) -> Sheet:
    require_few_rows(str(path), raw.count(b"\n") - 1)
    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if not text.strip():
        raise InputError(f"{path}: the file is empty. It needs a header and a row per trial.")
    if "\0" in text:
        raise InputError(f"{path}: holds binary data, not text. Save it as CSV, Excel or Parquet.")
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=HEADER_SEARCH_ROWS)
    candidates = [
        (_fields(line, separator), row, separator)
        for row, line in enumerate(lines[:HEADER_SEARCH_ROWS])
        for separator in SEPARATORS
        # Any title splits on spaces, so they count as separators in the first line only.
        if line and (separator != " " or row == 0)
    ]
    # Where no names decide it, a comma may be a decimal point, and a space part of a title.
    headers, header_row, separator = max(
        candidates,
        key=lambda c: (layout.recognised(c[0]), len(c[0]) > 1, c[2] != " ", c[2] != ",", len(c[0])),
    )
    title = 0 if layout.is_positional(headers) else header_row
    # One spare column: a trailing separator leaves it empty, a shifted row does not.
    width = len(headers)
    cells = pd.read_csv(
        io.BytesIO(("\n" * title + "\n".join(lines[title:])).encode()),
        sep=separator,
        names=range(width + 1),
        dtype="category",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    sheet = Sheet.of_cells(str(path), cells, header_row, headers, layout)
    spilled = np.flatnonzero(~sheet.body[width].isin(["", " "]))
    if len(spilled):
        raise InputError(
            f"{path}, row {sheet.first_row + spilled[0]}: more fields than the {width} in the "
            f"header. Put quotes around any value that contains {separator!r}."
        )
    return sheet


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))


def _workbook(path: Path, content: bytes, layout: Layout) -> list[Sheet]:
    """Every sheet that holds trials; if none seems to, the likeliest, for its error message."""
    sheets = []
    for name, cells in read_cells(path, content):
        rows = [
            [str(x).removesuffix(".0") for x in row] for row in cells[:HEADER_SEARCH_ROWS].values
        ]
        if rows:
            top = max(range(len(rows)), key=lambda row: layout.recognised(rows[row]))
            sheets.append(Sheet.of_cells(f"{path}[{name}]", cells, top, rows[top], layout))
    if not sheets:
        raise InputError(f"{path}: the workbook is empty. It needs a header and a row per trial.")
    enough = len(layout.required) - 1
    trials = [s for s in sheets if not s.has_header or layout.recognised(s.headers) >= enough]
    most = max(sheets, key=lambda sheet: layout.recognised(sheet.headers))
    return trials or [most]
