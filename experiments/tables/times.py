"""Chooses the columns that hold the time, and reads them."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.experiments.tables.column import Column, listed
from nearglue.experiments.tables.dates import CLOCK, DateOrder, is_date, read_dates
from nearglue.experiments.tables.numbers import NumberReader, is_number

NO_TIME = "none"
IGNORE_TIMES = f"--time-column {NO_TIME} takes the rows as they stand"

_PARTS = {
    "year": "year|years|yr|yyyy|jahr|année|annee|año|ano|anno|jaar|år|rok|год",
    "quarter": "quarter|qtr|quartal|trimestre",
    "month": "month|mon|mo|mm|monat|mois|mes|mês|mese|maand|месяц",
    "week": "week|wk|woche|kw|semaine|semana",
    "day": "day|dy|dd|tag|jour|día|dia|giorno|dag|день",
    "hour": "hour|hr|hh|stunde|heure|hora",
    "minute": "minute",
    "second": "second",
}
_LARGEST = {"year": 9999, "quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24, "minute": 59, "second": 60}
_DATE_NAME = re.compile(r"(.*[ _])?(date|datetime|timestamp|datum|fecha|ds|дата)([ _].*)?")
_TIME_NAME = re.compile(rf"({'|'.join(_PARTS.values())}|time|zeit|t|period|step|epoch|seconds)( ?[(\[].*)?")
_COUNTER_NAME = re.compile(r"|unnamed: 0|index|id|row|rownames|no\.?|nr\.?|#")
_DATE_LIKE = re.compile(r"(?<![\w.])(1[6-9]|20)\d\d(?![\d.])|\d\d?([-/.])\w+\2\d\d")
# What a plain number counts from, by its size: days in a spreadsheet, and seconds or milliseconds in Unix.
_COUNTS: list[tuple[float, float, Literal["D", "s", "ms"], str]] = [
    (1e4, 8e4, "D", "1899-12-30"),
    (1e8, 5e9, "s", "1970-01-01"),
    (1e11, 5e12, "ms", "1970-01-01"),
]


@dataclass(frozen=True)
class TimeColumns:
    """`main` holds dates, numbers or the year. `parts` complete it: a month, a day, a time of day and so on."""

    main: Column
    parts: dict[str, Column]

    @property
    def columns(self) -> list[Column]:
        return [self.main, *self.parts.values()]

    @property
    def name(self) -> str:
        return "-".join(column.name for column in self.columns) if self.main.heading else "time"

    def read(
        self, order: DateOrder | None, numbers: NumberReader, notes: list[str]
    ) -> dict[DateOrder | None, pd.Index]:
        """The time of every row, under each order of day and month that the dates allow."""
        if not self.parts and self.main.mostly(is_number) and not _holds_dates(self.main, named=True):
            return {None: self._counted(numbers.read(self.main), notes)}
        texts = self._joined() if self.parts else self.main.texts()

        def fault(position: int, problem: str) -> NearglueError:
            row = self.main.row_numbers[position]
            return NearglueError(f"row {row} has {texts[position][:60]!r} in {self.name!r}, {problem}; {IGNORE_TIMES}")

        return read_dates(texts, order, fault, notes)

    def _joined(self) -> list[str]:
        """The parts of each row as one text."""
        parts = {part: [text.removesuffix(".0") for text in column.texts()] for part, column in self.parts.items()}
        form = "{main}"
        if "month" in parts:
            named = not self.parts["month"].mostly(is_number)
            day = "{day:0>2}" if "day" in parts else "01"
            form = f"{day} {{month}} {{main}}" if named else f"{{main}}-{{month:0>2}}-{day}"
        elif "quarter" in parts:
            form = "{main}Q{quarter}" if self.parts["quarter"].mostly(is_number) else "{main}{quarter}"
        elif "week" in parts:
            form = "{main}-W{week}"
        if "clock" in parts:
            form += " {clock}"
        elif "hour" in parts:
            form += " " + ":".join(
                f"{{{part}:0>2}}" if part in parts else "00" for part in ("hour", "minute", "second")
            )
        parts["main"] = [text.removesuffix(".0") for text in self.main.texts()]
        return [form.format_map(dict(zip(parts, row, strict=True))) for row in zip(*parts.values(), strict=True)]

    def _counted(self, times: Floats, notes: list[str]) -> pd.Index:
        if np.isnan(times).any():
            raise self.main.fault(int(np.isnan(times).argmax()), "where its time should be")
        heading = self.main.heading.lower()
        for least, most, unit, origin in _COUNTS:
            named = _DATE_NAME.fullmatch(heading) or (unit != "D" and heading in ("time", "epoch"))
            if named and least <= times.min() and times.max() <= most:
                dates = pd.to_datetime(times, unit=unit, origin=origin).round("s" if unit == "D" else "ms")
                notes.append(f"Read {times[0]:.15g} in {self.name!r} as {dates[0]}.")
                return dates
        whole = (times == np.rint(times)).all() and np.abs(times).max() < 2**62
        return pd.Index(times.astype(np.int64) if whole else times)


def choose_time(columns: list[Column], named: Column | None, notes: list[str]) -> TimeColumns | None:
    """Dates come first, then a year with its parts, a column named as a time, and one that counts evenly."""
    parts = {part: column for column in reversed(columns) if (part := _part(column))}
    dates = [column for column in columns if _holds_dates(column)]
    if named is None and len(dates) > 1:
        raise NearglueError(f"several columns hold dates: {listed(dates)}; choose one with --time-column")
    numeric = [column for column in columns if column.mostly(is_number)]
    titled = [column for column in numeric if _is_named_as_time(column)]
    unreadable = [column for column in columns if column not in numeric and column.mostly(_DATE_LIKE.search)]
    main = named or next(iter([*dates, *(column for column in titled if column is parts.get("year")), *titled]), None)
    if main is None and unreadable:
        main = unreadable[0]
    if main is None and columns and _counts_evenly(columns[0]):
        main = columns[0]
        notes.append(f"Took {main.name!r} for the time, as it counts evenly; {IGNORE_TIMES}.")
    if main is None:
        return None
    if main is parts.get("year") and main in numeric:
        finer: list[str] = next(([part] for part in ("month", "quarter", "week") if part in parts), [])
        if finer == ["month"] and "day" in parts and parts["day"] in numeric:
            finer += ["day", *_clock_parts(parts)]
    else:
        finer = _clock_parts(parts) if main in dates and not main.mostly(CLOCK.search) else []
    return TimeColumns(main, {part: parts[part] for part in finer})


def restates_time(column: Column) -> bool:
    """Whether a column holds dates or a part of them, and so is no series."""
    return _part(column) is not None or _holds_dates(column)


def numbers_rows(column: Column) -> bool:
    """Whether a column is the index that a data frame was saved with."""
    return bool(_COUNTER_NAME.fullmatch(column.heading.lower())) and _counts_evenly(column)


def _part(column: Column) -> str | None:
    """The part of a date that the column is named as and could be: `mm` may also be rain."""
    if column.mostly(CLOCK.fullmatch):
        return "clock"
    for part, names in _PARTS.items():
        if re.fullmatch(names, column.heading.lower()):
            numbers = _sample_numbers(column)
            possible = (numbers == np.rint(numbers)) & (numbers <= _LARGEST[part])
            return part if possible.sum() >= 0.9 * len(numbers) else None
    return None


def _clock_parts(parts: dict[str, Column]) -> list[str]:
    if "clock" in parts:
        return ["clock"]
    return [part for part in ("hour", "minute", "second") if part in parts and "hour" in parts]


def _is_named_as_time(column: Column) -> bool:
    heading = column.heading.lower()
    if _DATE_NAME.fullmatch(heading) or _part(column) == "year":
        return True
    # "t" and "time" may also be what was measured, and then they neither rise nor fall.
    steps = np.diff(_sample_numbers(column))
    return bool(_TIME_NAME.fullmatch(heading)) and 10 * min((steps > 0).sum(), (steps < 0).sum()) <= len(steps)


def _holds_dates(column: Column, *, named: bool = False) -> bool:
    if not column.mostly(is_number):
        return column.mostly(is_date)
    if named or _is_named_as_time(column):
        return column.mostly(is_date) or column.mostly(re.compile(r"[01]?\d\.(19|20)\d\d").fullmatch)
    # Amounts can look like 195803 by chance.
    return all(is_date(text) and (len(text) >= 8 or column.place == 0) for text in column.sample)


def _sample_numbers(column: Column) -> Floats:
    numbers = pd.to_numeric([text.replace(",", ".") for text in column.sample], errors="coerce")
    return np.asarray(numbers, np.float64)[np.isfinite(numbers)]


def _counts_evenly(column: Column) -> bool:
    steps = np.diff(_sample_numbers(column))
    if column.place or len(steps) < 2 or not (usual := np.median(steps)):
        return False
    return bool(np.isclose(steps, usual, rtol=0.02, atol=0).mean() >= 0.8)
