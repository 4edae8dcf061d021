"""A file as rows of text cells."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import chardet
import clevercsv
from python_calamine import CalamineError, CalamineWorkbook

from nearglue.errors import NearglueError, unknown_name
from nearglue.timeline import MAX_ROWS

MAX_BYTES = 100_000_000
HEAD_ROWS = 1000  # the table must start within these
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# A table has too few letters to tell every encoding apart.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251"]

Row = tuple[str, ...]


@dataclass(frozen=True)
class Cells:
    """Every row of the file, blank ones too. A workbook and a single column have no separator."""

    rows: list[Row]
    separator: str = ""


def read_cells(path: Path, sheet: str | None, notes: list[str]) -> Cells:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise NearglueError(f"the file has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        if path.suffix.lower() in WORKBOOKS:
            return _read_workbook(path, sheet, notes)
        if sheet is not None:
            raise NearglueError("--sheet is for workbooks, and this is a text file")
        return _read_text(path.read_bytes())
    except OSError as error:
        raise NearglueError(f"cannot be read: {error.strerror or error}") from error
    except CalamineError as error:
        raise NearglueError(f"cannot be read as a workbook: {error}") from error


def _read_text(data: bytes) -> Cells:
    encoding = chardet.detect(data, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise NearglueError("this is not text; save it as CSV, or give a workbook its extension, such as .xlsx")
    text = data.decode(encoding, errors="replace")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + HEAD_ROWS:
        raise NearglueError(f"the file has more rows than the limit of {MAX_ROWS:,}")
    # The later lines show the table's separator, where a title would mislead.
    lines = [line for line in text[:100_000].splitlines()[:HEAD_ROWS] if line.strip()]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines[len(lines) // 3 :][-100:]) or "0", delimiters=",;\t| ")
    separator = (dialect and dialect.delimiter) or ""
    rows: list[Row] = []
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator or "\x1f", skipinitialspace=True, strict=True
    )
    try:
        rows.extend(map(tuple, reader))
    except csv.Error as error:
        raise NearglueError(f"row {len(rows) + 1} has a stray or unclosed quote ({error})") from error
    return Cells(rows, separator)


def _read_workbook(path: Path, sheet: str | None, notes: list[str]) -> Cells:
    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if sheet is not None and sheet not in names:
            raise unknown_name("sheet", sheet, names)
        sheets = map(workbook.get_sheet_by_name, names if sheet is None else [sheet])
        chosen = next((candidate for candidate in sheets if candidate.height), None)
        if chosen is None:
            return Cells([])
        if sheet is None and len(names) > 1:
            notes.append(f"Read the sheet {chosen.name!r} of {', '.join(map(repr, names))}; --sheet picks another.")
        return Cells([tuple(map(_as_text, row)) for row in chosen.to_python(skip_empty_area=False)])


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
