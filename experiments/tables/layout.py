"""Finds the table among a file's rows: its header, and where its body starts and ends."""

import re
from collections.abc import Callable

import numpy as np

from nearglue.arrays import Ints
from nearglue.errors import NearglueError
from nearglue.experiments.tables.cells import HEAD_ROWS, Cells, Row
from nearglue.experiments.tables.column import Column, cell, is_missing
from nearglue.experiments.tables.dates import is_date
from nearglue.experiments.tables.numbers import is_amount, is_number

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def find_columns(cells: Cells, notes: list[str]) -> list[Column]:
    row_numbers = np.flatnonzero([bool("".join(row).strip()) for row in cells.rows]) + 1
    rows = [cells.rows[number - 1] for number in row_numbers.tolist()]
    if not rows:
        raise NearglueError("the file is empty")
    header, start = _header_and_start(rows[:HEAD_ROWS])
    if header is not None and _is_one_column(rows[header], rows[start:HEAD_ROWS], cells.separator):
        rows = [(cells.separator.join(row),) for row in rows]
    skipped = [number for at, number in enumerate(row_numbers[:start].tolist()) if at != header]
    if skipped:
        notes.append(f"Skipped {_named_rows(skipped)} above the data.")
    end = _end(rows, start)
    if end < len(rows):
        notes.append(f"Skipped {_named_rows(row_numbers[end:].tolist())} below the data.")
    headings = () if header is None else rows[header]
    body, row_numbers = rows[start:end], row_numbers[start:end]
    width = _checked_width(headings, body, row_numbers, cells.separator)
    return [Column(cell(headings, place), place, body, row_numbers) for place in range(width)]


def _named_rows(numbers: list[int]) -> str:
    if len(numbers) > 3:
        return f"{len(numbers)} rows from {numbers[0]} to {numbers[-1]}"
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _filled(row: Row) -> list[str]:
    return [text for text in map(str.strip, row) if not is_missing(text)]


def _is_written_date(text: str) -> bool:
    return not is_number(text) and is_date(text)


def _is_value(text: str) -> bool:
    return is_amount(text) or is_date(text)


def _key_column(rows: list[Row]) -> tuple[int, Callable[[str], bool]]:
    """The column that best tells data from headings, and its test. Dates are best, as a heading may be a number."""
    later = rows[len(rows) // 2 :][-30:]
    for test in _is_written_date, is_number, _is_value:
        for place in range(max(map(len, later))):
            texts = [text for row in later if not is_missing(text := cell(row, place))]
            if texts and 2 * sum(map(test, texts)) >= max(len(texts), len(later) // 2):
                return place, test
    return 0, _is_value


def _header_and_start(rows: list[Row]) -> tuple[int | None, int]:
    """The header is the row above the data with the most names; of equals, the lowest."""
    key, test = _key_column(rows)
    wide = 2 * sum(len(row) > 1 for row in rows) > len(rows)

    def is_data(at: int) -> bool:
        # A title may be a date or a number too, but it stands alone, above a row that is not data.
        alone = wide and len(_filled(rows[at])) == 1 and at + 1 < len(rows) and not test(cell(rows[at + 1], key))
        return test(cell(rows[at], key)) and not alone

    def names(at: int) -> tuple[int, int, int]:
        texts = set(_filled(rows[at]))
        return len(texts), sum(not _is_value(text) for text in texts), at

    start = next(filter(is_data, range(len(rows))), None)
    if start is None:
        raise NearglueError(f"there are no rows of numbers under {' '.join(_filled(rows[0]))[:60]!r}")
    header = max((at for at in range(start) if _filled(rows[at])), key=names, default=None)
    # Under the header, a row of words gives units, and any other is data with a fault.
    for at in range(0 if header is None else header + 1, start):
        if any(is_number(text) or is_date(text) for text in _filled(rows[at])):
            return header, at
    return header, start


def _end(rows: list[Row], start: int) -> int:
    """Where the totals and remarks under the data begin."""
    key, test = _key_column(rows[start : start + HEAD_ROWS])

    def is_footer(row: Row) -> bool:
        texts = _filled(row)
        if texts and _TOTAL.fullmatch(texts[0]):
            return True
        # With no other column to go by, a remark looks just like text in place of a number.
        keyed = key == 0 or test is _is_written_date
        return keyed and len(rows[start]) > 1 and not any(map(_is_value, texts))

    end = len(rows)
    while end > start + 1 and is_footer(rows[end - 1]):
        end -= 1
    return end


def _is_one_column(header: Row, body: list[Row], separator: str) -> bool:
    """One name above numbers such as 1,5: the comma is part of them."""
    texts = [separator.join(row).strip() for row in body]
    return len(header) == 1 and 2 * sum(is_number(text) or is_missing(text) for text in texts) > len(texts)


def _checked_width(headings: Row, body: list[Row], row_numbers: Ints, separator: str) -> int:
    """Refuse rows whose cells would land in the wrong columns, as after an unquoted 1,234."""
    lengths = np.fromiter(map(len, body), np.int64, len(body))
    usual = int(np.bincount(lengths).argmax())
    width = len(headings) if len(headings) > 1 else usual
    for at in np.flatnonzero(lengths > width).tolist():
        if "".join(body[at][width:]).strip():
            raise NearglueError(
                f"row {row_numbers[at]} has {lengths[at]} cells, but the table has {width} columns; "
                f"put quotes around a cell that contains {separator!r}"
            )
    if separator == " ":
        counts = np.array([len(row) - row.count("") for row in body])
        if (short := counts < counts.max()).any() and counts.max() > 2:
            raise NearglueError(
                f"row {row_numbers[short.argmax()]} lacks a cell, and spaces do not show which; write NA"
            )
    return width
