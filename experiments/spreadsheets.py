"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def as_plain_text(text: str) -> str:
    """A user's text, marked so that no spreadsheet runs it as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
