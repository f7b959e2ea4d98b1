"""Text, Excel and Parquet files, each read into sheets that have a header."""

import csv
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_BYTES, MAX_ROWS
from cuebandit.datasets.workbooks import read_cells, unpacked_size

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *EXCEL)
SEPARATORS = ",;\t| "
HEADER_SEARCH_ROWS = 100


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


def require_few_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{name}: {rows:,} rows is past the limit of {MAX_ROWS:,}. Split it by participant."
        )


def list_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path}: no such file or folder. Check the path, or name a public set "
                "(lee2011, guan2020, walsh2016)."
            )
        found = [path]
        if path.is_dir():
            found = [
                file
                for file in sorted(path.rglob("*"))
                if file.suffix.lower() in SUFFIXES
                and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            ]
        if not found:
            raise InputError(f"{path}: no data files here. They end in {', '.join(SUFFIXES)}.")
        files += found
    size = 0
    for file in files:
        with _readable(file):
            size += unpacked_size(file) if file.suffix.lower() in EXCEL else file.stat().st_size
        if size > MAX_BYTES:
            raise InputError(
                f"{file}: unpacked, the input is past the limit of {MAX_BYTES // 10**6:,} MB. "
                "Drop unused columns, or split it by participant."
            )
    return files


def read_sheets(path: Path, layout: Layout) -> Iterator[Sheet]:
    with _readable(path):
        if path.suffix.lower() == ".parquet":
            yield Sheet.of_frame(str(path), pd.read_parquet(path))
        elif path.suffix.lower() in EXCEL:
            yield from _workbook(path, layout)
        else:
            yield _delimited(path, layout)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError, csv.Error, CalamineError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: can't be read as a table ({str(error).strip()}). Mend that, or save it "
            "again as CSV."
        ) from error


def _delimited(path: Path, layout: Layout) -> Sheet:
    raw = path.read_bytes()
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


def _workbook(path: Path, layout: Layout) -> list[Sheet]:
    """Every sheet that holds trials; if none seems to, the likeliest, for its error message."""
    sheets = []
    for name, cells in read_cells(path):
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
