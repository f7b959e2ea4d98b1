"""Text, Excel and Parquet files, each read into sheets that have a header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_BYTES, MAX_ROWS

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
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise InputError(
            f"{paths[0]}: past the limit of {MAX_BYTES // 10**6:,} MB. Drop unused columns, "
            "or split it by participant."
        )
    return files


def read_sheets(path: Path, layout: Layout) -> Iterator[Sheet]:
    try:
        if path.suffix.lower() == ".parquet":
            yield Sheet.of_frame(str(path), pd.read_parquet(path))
        elif path.suffix.lower() in EXCEL:
            yield from _workbook(path, layout)
        else:
            yield _delimited(path, layout)
    except InputError:
        raise
    except (ValueError, OSError, csv.Error, CalamineError) as error:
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
    headers, header_row, separator = max(
        candidates, key=lambda found: (layout.recognised(found[0]), found[2] != " ", len(found[0]))
    )
    # One spare column: a trailing separator leaves it empty, a shifted row does not.
    width = len(headers)
    body = pd.read_csv(
        io.BytesIO(("\n" * header_row + "\n".join(lines[header_row:])).encode()),
        sep=separator,
        names=range(width + 1),
        dtype="category",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).iloc[header_row + 1 :]
    spilled = np.flatnonzero(~body[width].isin(["", " "]))
    if len(spilled):
        raise InputError(
            f"{path}, row {header_row + 2 + spilled[0]}: more fields than the {width} in the "
            f"header. Put quotes around any value that contains {separator!r}."
        )
    return Sheet(str(path), headers, body, header_row + 2)


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))


def _workbook(path: Path, layout: Layout) -> list[Sheet]:
    """Every sheet that holds trials; if none seems to, the likeliest, for its error message."""
    book = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    sheets = []
    for name, cells in book.items():
        rows = [[str(cell) for cell in row] for row in cells[:HEADER_SEARCH_ROWS].to_numpy()]
        if rows:
            top = max(range(len(rows)), key=lambda row: layout.recognised(rows[row]))
            sheets.append(Sheet(f"{path}[{name}]", rows[top], cells[top + 1 :], top + 2))
    if not sheets:
        raise InputError(f"{path}: the workbook is empty. It needs a header and a row per trial.")
    trials = [s for s in sheets if layout.recognised(s.headers) >= len(layout.required) - 1]
    most = max(sheets, key=lambda sheet: layout.recognised(sheet.headers))
    return trials or [most]
