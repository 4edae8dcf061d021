"""Numbers as people write them, with either decimal mark."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearglue.arrays import Floats
from nearglue.experiments.tables.column import Column, is_missing

DecimalMark = Literal["point", "comma"]

MINUS = "\N{MINUS SIGN}"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
SYMBOLS = "$€£¥₹%"
PLACEHOLDERS = (-99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0)
_AMOUNT = re.compile(rf"[-+({MINUS}{SYMBOLS}<>~ ]*\d[\d.,{SPACERS}]*\D{{0,12}}")


class _Notation:
    def __init__(self, decimal: str, thousands: str) -> None:
        group = f"[{thousands}{SPACERS}]"
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
        number = rf"[-+{MINUS}]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
        self.decimal = decimal
        self.matches = re.compile(number).fullmatch
        self.plain = str.maketrans({decimal: ".", MINUS: "-"} | dict.fromkeys(thousands + SPACERS))


_NOTATIONS: dict[DecimalMark, _Notation] = {"point": _Notation(".", ","), "comma": _Notation(",", ".")}


def is_number(text: str) -> bool:
    return any(notation.matches(text) for notation in _NOTATIONS.values())


def is_amount(text: str) -> bool:
    """A number, or one with a unit or brackets: a column of these is meant as numbers, readable or not."""
    return is_number(text) or bool(_AMOUNT.fullmatch(text))


@dataclass(frozen=True)
class NumberReader:
    """Reads the number columns of one file, whose other `columns` and `separator` hint at the decimal mark."""

    columns: list[Column]
    separator: str
    decimal: DecimalMark | None
    notes: list[str]

    def read(self, column: Column) -> Floats:
        """The column's numbers, with NaN where one is missing."""
        texts = column.texts()
        present = np.flatnonzero([not is_missing(text) for text in texts])
        texts = _without_symbol([texts[position] for position in present.tolist()])
        mark = self.decimal or _mark_shown(texts) or self._likely_mark(column, texts, present.tolist())
        notation = _NOTATIONS[mark]
        values = np.full(len(column.rows), np.nan)
        values[present] = [
            float(text.translate(notation.plain)) if notation.matches(text) else np.inf for text in texts
        ]
        if (unread := np.isinf(values)).any():
            position = int(unread.argmax())
            other_mark = not notation.matches(text := texts[present.searchsorted(position)]) and is_number(text)
            kind = f"a number with a decimal {mark}" if other_mark else "a finite number"
            raise column.fault(position, f"which is not {kind}; correct it, or leave the cell blank for a gap")
        if len(present) and (least := np.nanmin(values)) in PLACEHOLDERS:
            self.notes.append(f"{column.name!r} has {least:g}, read as a number; blank it if it marks a gap.")
        return values

    def _likely_mark(self, column: Column, texts: list[str], positions: list[int]) -> DecimalMark:
        """Decide for a column in which every number reads both ways, as 1,234 does."""
        doubtful = next((at for at, text in enumerate(texts) if ("." in text or "," in text) and is_number(text)), None)
        if doubtful is None:
            return "point"
        text = texts[doubtful]
        usual: DecimalMark = "comma" if self.separator == ";" else "point"
        if self.separator in (",", "") and "." in text:
            return usual
        shown = {mark for other in self.columns if (mark := _mark_shown(other.sample))}
        if len(shown) == 1:
            return shown.pop()
        if self.separator != "," and _NOTATIONS[usual].decimal not in text:
            raise column.fault(positions[doubtful], "which reads two ways; give --decimal point or --decimal comma")
        number = float(text.translate(_NOTATIONS[usual].plain))
        self.notes.append(f"Read {text!r} in {column.name!r} as {number:g}; --decimal changes that.")
        return usual


def _mark_shown(texts: list[str]) -> DecimalMark | None:
    """The decimal mark of the first number that reads only one way."""
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark, notation in _NOTATIONS.items() if notation.matches(text)]
            if len(marks) == 1:
                return marks[0]
    return None


def _without_symbol(texts: list[str]) -> list[str]:
    """Drop a currency or percent sign that every cell has. Where only some do, the units may differ."""
    for symbol in SYMBOLS:
        if all(symbol in text for text in texts):
            return [text.replace(symbol, "", 1).strip() for text in texts]
    return texts
