"""A workbook's cells, without unpacking more than the limit or filling in an empty expanse."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, CellError

from cuebandit.datasets.errors import InputError

FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,10})"[^<>]*(?<!/)>')
SMALL_SHEET = 2_000_000  # cells


def unpacked_size(content: bytes) -> int:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return len(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return sum(member.file_size for member in archive.infolist())


def read_cells(path: Path, content: bytes) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each sheet's name and cells. An error cell is its text, such as `#REF!`."""
    # Calamine sets memory aside for a sheet's whole rectangle, so that is measured first.
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                _require_compact(path, *_extent(archive.read(member)), member.file_size)
    size = unpacked_size(content)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            row, column = sheet.end or (0, 0)
            _require_compact(path, row + 1, column + 1, size)
            cells = pd.DataFrame(sheet.to_python(False, preserve_errors=True), dtype=object)
            yield name, cells.map(lambda cell: cell.value if isinstance(cell, CellError) else cell)


def _extent(xml: bytes) -> tuple[int, int]:
    rows, columns = 0, {b""}
    for cell in FILLED_CELL.finditer(xml):
        rows = max(rows, int(cell[2]))
        columns.add(cell[1])
    return rows, max(sum((x - 64) * 26**i for i, x in enumerate(c[::-1])) for c in columns)


def _require_compact(path: Path, rows: int, columns: int, size: int) -> None:
    # A filled cell takes many bytes, so a sheet with more cells than bytes is nearly all empty.
    if rows * columns > max(SMALL_SHEET, size):
        raise InputError(
            f"{path}: a stray cell stretches a sheet to row {rows:,} and column {columns:,}. "
            "Delete it (Ctrl+End goes there), or copy the table to a new workbook."
        )
