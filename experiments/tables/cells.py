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
SNIFFED_LINES = 200
UNUSED = "\x1f"  # the separator of a single column
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# A table has too few letters to tell one Windows code page from another, so the others are asked for by name.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

Row = tuple[str, ...]


@dataclass(frozen=True)
class Cells:
    """Every row of the file, blank ones too. A workbook and a single column have no separator."""

    rows: list[Row]
    separator: str = ""


def read_cells(path: Path, sheet: str | None, encoding: str | None, notes: list[str]) -> Cells:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise NearglueError(f"the file has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        if path.suffix.lower() in WORKBOOKS:
            return _read_workbook(path, sheet, notes)
        if sheet is not None:
            raise NearglueError("--sheet is for workbooks, and this is a text file")
        return _read_text(_decoded(path.read_bytes(), encoding, notes))
    except OSError as error:
        raise NearglueError(f"cannot be read: {error.strerror or error}") from error
    except CalamineError as error:
        raise NearglueError(f"cannot be read as a workbook: {error}") from error


def _decoded(data: bytes, given: str | None, notes: list[str]) -> str:
    encoding = given or chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise NearglueError("this is not text; save it as CSV, or give a workbook its extension, such as .xlsx")
    if not given and encoding.endswith("1252") and not data.isascii():
        notes.append("Read the text as Windows-1252; if names look wrong, give --encoding, such as cp1250.")
    try:
        return data.decode(encoding, errors="replace").removeprefix("\N{BYTE ORDER MARK}")
    except LookupError:
        raise NearglueError(f"unknown --encoding {encoding!r}; examples are utf-8, cp1250 and shift-jis") from None


def _separator(text: str) -> str:
    lines = [line for line in text[:100_000].replace("\0", "").splitlines()[:SNIFFED_LINES] if line.strip()]
    body = "".join(lines[len(lines) // 2 :])  # a mark seen only in a title is no candidate
    spread = {mark: sum(mark in line for line in lines) for mark in ";\t|," if mark in body}
    # Dates and numbers have commas and spaces in them, so those come second and third.
    if spread.get(",", 0) <= max((count for mark, count in spread.items() if mark != ","), default=0):
        spread.pop(",", None)
    candidates = list(spread) or [" " if " " in body else UNUSED]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines) or "0", delimiters=candidates)
    return (dialect and dialect.delimiter) or ""


def _read_text(text: str) -> Cells:
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + HEAD_ROWS:
        raise NearglueError(f"the file has more rows than the limit of {MAX_ROWS:,}")
    separator = _separator(text)
    rows: list[Row] = []
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator or UNUSED, skipinitialspace=True, strict=True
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
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names if sheet in (None, name))
        chosen = max(sheets, key=lambda candidate: candidate.height, default=None)
        if chosen is None or not chosen.height:
            return Cells([])
        if sheet is None and len(names) > 1:
            notes.append(f"Read {chosen.name!r}, the longest of {len(names)} sheets; --sheet picks another.")
        return Cells([tuple(map(_as_text, row)) for row in chosen.to_python(skip_empty_area=False)])


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
