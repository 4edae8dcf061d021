"""Dates and times of day, read from text."""

import re
import warnings
from collections.abc import Callable, Iterable
from datetime import date, timezone
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from nearglue.arrays import Array
from nearglue.errors import NearglueError
from nearglue.experiments.tables.numbers import is_number

DateOrder = Literal["dmy", "mdy"]

CLOCK = re.compile(
    r"T?(?<!\d)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d(?::?\d\d)?)?)"
)
_ZONE = re.compile(r" ?(?:Z|UTC|GMT|[-+]).*")
_YEAR_MONTH = r"(1[6-9]\d\d|2[01]\d\d)(0[1-9]|1[0-2])"
DIGITS_ONLY = re.compile(rf"{_YEAR_MONTH}(?:(0[1-9]|[12]\d|3[01])(?:([01]\d|2[0-3])([0-5]\d)?([0-5]\d)?)?)?(?:\.0)?")
_EITHER_ORDER = re.compile(r"(?<![\d/.-])(\d\d?)([-/. ]) ?\d\d?\2 ?(?:\d\d){1,2}(?!\d)")
_FULL_YEAR = re.compile(r"\d{4}")
_WEEK = re.compile(r"(\d{4})-?W(\d\d?)")
# Months and quarters, which are particular to series, in the spellings that pandas knows.
_PERIODS = [
    (re.compile(r"(Q[1-4])[-/ ]?(\d{4})"), r"\2\1"),
    (re.compile(r"(\d{4})[-/ ](Q[1-4])"), r"\1\2"),
    (re.compile(r"(\d{4})[- ]?M(\d\d?)"), r"\1-\2"),
    (re.compile(r"(\d\d?)\.(\d{4})"), r"\2-\1"),
    (re.compile(r"([A-Za-z]{3,9})[- ]'?(\d\d)"), r"1 \1 \2"),
]


@lru_cache(maxsize=4096)
def is_date(text: str) -> bool:
    if is_number(text):
        return bool(DIGITS_ONLY.fullmatch(text))
    days, _ = _split([text])
    return len(text) < 60 and any(map(str.isdigit, text)) and not np.isnat(_days(days, None)[0])


def read_dates(
    texts: list[str], order: DateOrder | None, fault: Callable[[int, str], NearglueError], notes: list[str]
) -> dict[DateOrder | None, pd.Index]:
    """The times under each order of day and month that reads all of them: two, where they could be either."""
    days, clocks = _split(texts)
    # A long series repeats its days and its times of day, so each is parsed once.
    day_codes, distinct_days = pd.factorize(np.array(days, object))
    clock_codes, distinct_clocks = pd.factorize(np.array(clocks, object))
    local, offsets = (part[clock_codes] for part in _clocks(distinct_clocks))
    orders: list[DateOrder | None] = [None]
    if any(map(_EITHER_ORDER.search, distinct_days)):
        orders = [order] if order else ["dmy", "mdy"]
    readings = {each: _days(distinct_days, each)[day_codes] + local for each in orders}
    whole = {each: times for each, times in readings.items() if not np.isnat(times).any()}
    if not whole:
        best = min(readings, key=lambda each: np.count_nonzero(np.isnat(readings[each])))
        raise fault(int(np.isnat(readings[best]).argmax()), f"which is not a date{f' in {best} order' if best else ''}")
    if np.isnat(offsets).any() and not np.isnat(offsets).all():
        raise fault(int((np.isnat(offsets) != np.isnat(offsets[0])).argmax()), "but only some times have a zone")
    if not _FULL_YEAR.search(days[0]):
        year = pd.Timestamp(next(iter(whole.values()))[0]).year
        notes.append(f"Read the year of {texts[0]!r} as {year}.")
    return {each: _zoned(times, offsets) for each, times in whole.items()}


def _split(texts: list[str]) -> tuple[list[str], list[str]]:
    days, clocks = [], []
    for text in texts:
        if found := CLOCK.search(text):
            day, clock = text[: found.start()] + text[found.end() :], found[1]
        elif len(text) > 8 and (found := DIGITS_ONLY.fullmatch(text)) and found[4]:
            day, clock = text[:8], ":".join(found.groups("00")[3:])
        else:
            day, clock = text, "00:00"
        days.append(day)
        clocks.append(clock)
    return days, clocks


def _parse(texts: Iterable[str], *, day_first: bool = False) -> pd.DatetimeIndex:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(list(texts), format="mixed", dayfirst=day_first, utc=True, errors="coerce").tz_convert(
            None
        )


def _days(texts: Iterable[str], order: DateOrder | None) -> Array:
    """NaT for what is no date with a year, or is one only in the other order, which pandas would allow."""
    spelled = [_respelled(text.strip(" ,")) for text in texts]
    days = _parse(spelled, day_first=order == "dmy")
    valid = np.asarray(days.year >= 1000) & [any(map(str.isdigit, text)) for text in spelled]
    if order:
        leading = [int(found[1]) if (found := _EITHER_ORDER.search(text)) else 0 for text in spelled]
        valid &= np.asarray(days.day if order == "dmy" else days.month) == leading
    # A series is history, so 58 is 1958.
    too_late = np.asarray(days.year > date.today().year + 1) & [not _FULL_YEAR.search(text) for text in spelled]
    if too_late.any():
        days = days.where(~too_late, days - pd.DateOffset(years=100))
    return np.where(valid, days.to_numpy("M8[us]"), np.datetime64("NaT"))


def _respelled(text: str) -> str:
    if found := DIGITS_ONLY.fullmatch(text):
        return "-".join(found.groups("01")[:3])
    if found := _WEEK.fullmatch(text):
        try:
            return date.fromisocalendar(int(found[1]), int(found[2]), 1).isoformat()
        except ValueError:
            return ""
    return next((found.expand(known) for period, known in _PERIODS if (found := period.fullmatch(text))), text)


def _clocks(texts: Iterable[str]) -> tuple[Array, Array]:
    """The time since local midnight, and the zone's offset or NaT. 24:00 is the end of the day."""
    stamps = [f"2000-01-02 00{text[2:]}" if text.startswith("24:") else f"2000-01-01 {text}" for text in texts]
    bare = [stamp[:11] + _ZONE.sub("", stamp[11:]) for stamp in stamps]
    local = _parse(bare).to_numpy("M8[us]")
    utc = _parse(stamp if stamp != plain else "" for stamp, plain in zip(stamps, bare, strict=True)).to_numpy("M8[us]")
    return local - np.datetime64("2000-01-01"), local - utc


def _zoned(local: Array, offsets: Array) -> pd.DatetimeIndex:
    """A file gives offsets and no zone's rules, so every time takes the latest offset.

    Where daylight saving changes it, steps of up to an hour keep their instants. Longer ones keep their clock
    times, if those are the more even.
    """
    if np.isnat(offsets[0]):
        return pd.DatetimeIndex(local)
    latest = offsets[local.argmax()]
    shifted = local - offsets + latest
    elapsed, on_the_clock = np.diff(np.sort(shifted)), np.diff(np.sort(local))
    by_clock = (elapsed > np.timedelta64(1, "h")).all() and len(set(on_the_clock)) < len(set(elapsed))
    return pd.DatetimeIndex(local if by_clock else shifted).tz_localize(timezone(latest.item()))
