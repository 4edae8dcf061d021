"""A file's chosen columns as numbers on a regular timeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import validate_call

from nearglue.arrays import Floats, Ints
from nearglue.errors import NearglueError, unknown_name
from nearglue.experiments.tables.cells import read_cells
from nearglue.experiments.tables.column import Column, listed
from nearglue.experiments.tables.dates import DateOrder
from nearglue.experiments.tables.layout import find_columns
from nearglue.experiments.tables.numbers import DecimalMark, NumberReader, is_amount, is_number
from nearglue.experiments.tables.times import (
    IGNORE_TIMES,
    NO_TIME,
    TimeColumns,
    choose_time,
    numbers_rows,
    restates_time,
)
from nearglue.settings import explained
from nearglue.timeline import IrregularTimes, Timeline


@dataclass(frozen=True)
class Table:
    """`values` has shape [len(timeline.index), len(names)], oldest first, with NaN for gaps.

    `notes` are sentences about what the reader decided.
    """

    names: list[str]
    values: Floats
    timeline: Timeline
    time_name: str
    notes: list[str]


def read_table(
    path: str | Path,
    columns: Sequence[str] = (),
    *,
    all_columns: bool = False,
    time_column: str | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the named columns, or every number column, or the only one.

    `time_column="none"` numbers the rows instead of reading their times. Raises NearglueError, naming the row
    or the option, for anything that is faulty or could be read in two ways.
    """
    with explained():
        _check_choices(date_order=date_order, decimal=decimal)
    notes: list[str] = []
    try:
        if columns and all_columns:
            raise NearglueError("give --column or --all-columns, not both")
        cells = read_cells(Path(path), sheet, encoding, notes)
        found = find_columns(cells, notes)
        chosen = [_named(name, found) for name in dict.fromkeys(columns)]
        time = _time_columns(time_column, found, chosen, notes)
        chosen = chosen or _series_columns(found, time, all_columns, notes)
        numbers = NumberReader(found, cells.separator, decimal, notes)
        values = np.column_stack([numbers.read(column) for column in chosen])
        for column in chosen:
            if not column.sample:
                raise NearglueError(f"the column {column.name!r} has no numbers")
        if time is None:
            timeline, values = _in_file_order(values, chosen[0].row_numbers, notes)
        else:
            timeline, values = _in_time_order(values, time, time.read(date_order, numbers, notes), notes)
    except NearglueError as error:
        raise NearglueError(f"{path}: {error}") from error
    return Table([column.name for column in chosen], values, timeline, str(timeline.index.name), notes)


@validate_call
def _check_choices(date_order: DateOrder | None, decimal: DecimalMark | None) -> None:
    pass


def _named(name: str, columns: list[Column]) -> Column:
    matches = [column for column in columns if column.name == name.strip()]
    matches = matches or [column for column in columns if column.name.casefold() == name.strip().casefold()]
    if not matches:
        raise unknown_name("column", name, [column.name for column in columns])
    if len(matches) > 1:
        places = " and ".join(str(column.place + 1) for column in matches)
        raise NearglueError(f"columns {places} are each named {name!r}; rename them")
    return matches[0]


def _holds_numbers(column: Column) -> bool:
    """One number is enough, so that text in a column never gets another chosen in its place."""
    return any(map(is_number, column.sample)) or column.mostly(is_amount)


def _time_columns(name: str | None, found: list[Column], chosen: list[Column], notes: list[str]) -> TimeColumns | None:
    if name == NO_TIME and all(column.name != NO_TIME for column in found):
        return None
    named = None if name is None else _named(name, found)
    if named in chosen:
        raise NearglueError(f"{name!r} cannot be both --column and --time-column")
    numeric = list(filter(_holds_numbers, found))
    series = chosen or (numeric if len(numeric) == 1 and not restates_time(numeric[0]) else [])
    time = choose_time([column for column in found if column not in series], named, notes)
    if time is None:
        notes.append("Found no time column, so the rows are numbered from the top; --time-column names one.")
    return time


def _series_columns(found: list[Column], time: TimeColumns | None, every: bool, notes: list[str]) -> list[Column]:
    others = [column for column in found if column.sample and not (time and column in time.columns)]
    series = [column for column in others if _holds_numbers(column) and not restates_time(column)]
    series = [column for column in series if not numbers_rows(column)] or series
    if not series:
        raise NearglueError(f"none of {listed(found)} holds a series of numbers; --column names one")
    if len(series) > 1 and not every:
        raise NearglueError(f"several columns hold numbers: {listed(series)}; choose with --column or --all-columns")
    if left_out := [column for column in others if column not in series and (every or _holds_numbers(column))]:
        notes.append(f"Left out {listed(left_out)}.")
    return [_named(column.name, series) for column in series]


def _filled_span(values: Floats) -> slice:
    """From the first row with a number to the last."""
    filled = np.flatnonzero(~np.isnan(values).all(axis=1))
    return slice(filled[0], filled[-1] + 1)


def _in_file_order(values: Floats, row_numbers: Ints, notes: list[str]) -> tuple[Timeline, Floats]:
    span = _filled_span(values)
    values, row_numbers = values[span], row_numbers[span]
    if len(breaks := np.flatnonzero(np.diff(row_numbers) > 1)):
        notes.append(f"Skipped blank rows, first row {row_numbers[breaks[0]] + 1}; write NA where one is a gap.")
    return Timeline.of(pd.RangeIndex(1, len(values) + 1, name="row")), values


def _in_time_order(
    values: Floats, time: TimeColumns, readings: dict[DateOrder | None, pd.Index], notes: list[str]
) -> tuple[Timeline, Floats]:
    """Of two readings of the dates, the one that gives regular times is meant."""
    fits, faults = [], []
    for order, times in readings.items():
        try:
            fits.append((order, times, *_arranged(values, times.rename(time.name), time.main.row_numbers)))
        except NearglueError as fault:
            faults.append(fault)
    if not fits:
        raise faults[0]
    order, times, timeline, arranged = fits[0]
    if len(fits) > 1 and (differs := np.asarray(times != fits[1][1])).any():
        raise time.main.fault(int(differs.argmax()), "which reads two ways; give --date-order dmy or --date-order mdy")
    if faults:
        notes.append(f"Read the dates in {order} order, as only that makes them regular.")
    if times.is_monotonic_decreasing:
        notes.append("Reversed the rows, as the newest came first.")
    elif not times.is_monotonic_increasing:
        row = time.main.row_numbers[np.argmax(times[1:] < times[:-1]) + 1]
        notes.append(f"Sorted the rows by time, as row {row} is earlier than the one above it.")
    return timeline, arranged


def _arranged(values: Floats, times: pd.Index, row_numbers: Ints) -> tuple[Timeline, Floats]:
    order = times.argsort(kind="stable")
    order = order[_filled_span(values[order])]
    times, row_numbers = times[order], row_numbers[order]
    if len(repeats := np.flatnonzero(times[1:] == times[:-1])):
        first, second = row_numbers[repeats[0] : repeats[0] + 2]
        when = str(times[repeats[0]]).removesuffix(" 00:00:00")
        raise NearglueError(f"rows {first} and {second} repeat the time {when}; keep one, or {IGNORE_TIMES}")
    try:
        timeline = Timeline.of(times)
    except IrregularTimes as error:
        raise NearglueError(f"{error} in row {row_numbers[error.position]}; {IGNORE_TIMES}") from error
    arranged = np.full((len(timeline.index), values.shape[1]), np.nan)
    arranged[timeline.positions] = values[order]
    return timeline, arranged
