"""The regular grids that times can lie on. A grid numbers given times in steps, and gives the times of steps."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from nearglue.arrays import Array, Flags, Ints

DAY = np.timedelta64(1, "D")
DAYS_A_YEAR = 365.25
WEEKS_A_YEAR = 52.1775
LONGEST_HOLIDAY = 7  # in working days; a longer break is a gap
ROUNDING = 0.13  # of a step: enough for months written as years with two decimals


class Grid(Protocol):
    """`steps` numbers the given times from 0. `astray` flags each interval between them that is off the grid."""

    steps: Ints
    astray: Flags
    description: str
    seasons: tuple[float, ...]

    def times(self, steps: Ints) -> Array: ...


def usual_interval(times: Array) -> Any:
    """The lower quartile: gaps do not lengthen it, and a stray time does not shorten it."""
    intervals = np.sort(np.diff(times))
    return intervals[len(intervals) // 4] if len(intervals) else 1


class EvenGrid:
    """Whole numbers, durations or dates with one exact interval."""

    def __init__(self, times: Array) -> None:
        self._first, self.interval = times[0], usual_interval(times)
        self.steps: Ints = ((times - self._first) // self.interval).astype(np.int64)
        self.astray: Flags = (np.diff(times) % self.interval).astype(bool)
        self.description = f"every {self.interval}"
        self.seasons: tuple[float, ...] = ()
        if times.dtype.kind in "mM":
            seconds = float(self.interval / np.timedelta64(1, "s"))
            self.description, self.seasons = _describe(seconds), _seasons(seconds)

    def times(self, steps: Ints) -> Array:
        return np.asarray(self._first + steps * self.interval)


class RoundedGrid:
    """Fractions, which are evenly spaced only as far as they were written out."""

    def __init__(self, times: Array) -> None:
        intervals, usual = np.diff(times), usual_interval(times)
        single = intervals[np.abs(intervals / usual - 1) < 0.25]
        lengths = intervals / (single.mean() if len(single) else usual)
        counts = np.clip(np.rint(lengths), 1, 2**32)
        self.steps: Ints = np.append(0, np.cumsum(counts)).astype(np.int64)
        self._first = times[0]
        self._interval = (times[-1] - times[0]) / self.steps[-1] if len(intervals) else 1.0
        self.astray: Flags = np.abs(lengths - counts) > ROUNDING
        if not self.astray.any():
            self.astray = np.abs(times - self.times(self.steps))[1:] > ROUNDING * self._interval
        self.description = f"every {self._interval:.6g}"
        self.seasons: tuple[float, ...] = ()

    def times(self, steps: Ints) -> Array:
        decimals = 6 - int(np.floor(np.log10(self._interval)))
        return np.asarray(np.round(self._first + steps * self._interval, decimals))


@dataclass(frozen=True)
class DayOfMonth:
    """A day, or the last of a shorter month; with `roll`, the nearest weekday in that direction."""

    day: int
    roll: Literal["forward", "backward"] | None = None

    def dates(self, months: Array) -> Array:
        dates = np.minimum(months.astype("M8[D]") + (self.day - 1), (months + 1).astype("M8[D]") - 1)
        return np.asarray(np.busday_offset(dates, 0, self.roll) if self.roll else dates)

    def misses(self, dates: Array) -> Flags:
        wanted = self.dates(dates.astype("M8[M]"))
        if self.roll is None:
            return np.asarray(dates != wanted)
        holidays = 3
        return np.asarray(~np.is_busday(dates) | (np.abs(np.busday_count(wanted, dates)) > holidays))


class MonthGrid:
    """One day of every month, or of every few months."""

    def __init__(self, times: Array, day: DayOfMonth) -> None:
        dates, clocks = _dates_and_clocks(times)
        self._day, self._clock = day, clocks[0]
        months = dates.astype("M8[M]").astype(np.int64)
        self._first, self._interval = months[0], max(int(usual_interval(months)), 1)
        self.steps: Ints = (months - self._first) // self._interval
        misses, intervals = day.misses(dates), np.diff(months)
        self.astray: Flags = misses[1:] | misses[:-1] | (intervals == 0) | (intervals % self._interval != 0)
        self.astray |= clocks[1:] != clocks[:-1]
        names = {1: "monthly", 3: "quarterly", 12: "yearly"}
        self.description = names.get(self._interval, f"every {self._interval} months")
        self.seasons: tuple[float, ...] = (12 // self._interval,) if self._interval in (1, 2, 3, 4, 6) else ()

    def times(self, steps: Ints) -> Array:
        return np.asarray(self._day.dates((self._first + steps * self._interval).astype("M8[M]")) + self._clock)


class WorkdayGrid:
    """Some days of every week. Days missing for a short while are holidays, and take no step."""

    def __init__(self, times: Array, week: list[bool]) -> None:
        dates, clocks = _dates_and_clocks(times)
        self._dates, self._clock, self._week = dates, clocks[0], week
        intervals = np.busday_count(dates[:-1], dates[1:], weekmask=week)
        self.steps: Ints = np.append(0, np.cumsum(np.where(intervals > LONGEST_HOLIDAY + 1, intervals, 1)))
        self.astray: Flags = clocks[1:] != clocks[:-1]
        self.description = "weekdays" if week == [True] * 5 + [False] * 2 else f"{sum(week)} days a week"
        self.seasons: tuple[float, ...] = (sum(week),)

    def times(self, steps: Ints) -> Array:
        before = np.searchsorted(self.steps, steps, side="right") - 1
        dates = np.busday_offset(self._dates[before], steps - self.steps[before], weekmask=self._week)
        return np.asarray(dates + self._clock)


def grids_for(times: Array) -> list[Grid]:
    """The grids that these rising times could be meant to lie on, likeliest first."""
    if times.dtype.kind == "f":
        return [RoundedGrid(times)]
    even = EvenGrid(times)
    if times.dtype.kind != "M":
        return [even]
    dates = times.astype("M8[D]")
    if even.interval >= 28 * DAY:
        days = (dates - dates.astype("M8[M]")).astype(np.int64) + 1
        fixed = [MonthGrid(times, DayOfMonth(day)) for day in (31, int(days.max()), int(np.median(days)))]
        traded = [MonthGrid(times, day) for day in (DayOfMonth(31, "backward"), DayOfMonth(1, "forward"))]
        return [*fixed, even, *traded]
    if even.interval == DAY and (week := _working_week(dates)):
        return [WorkdayGrid(times, week)]
    return [even]


def _working_week(dates: Array) -> list[bool] | None:
    """The days of the week that are kept, if the dates go on long enough to show that the others are not."""
    weekdays = (dates.astype(np.int64) + 3) % 7  # day 0 was a Thursday
    span = dates[-1] - dates[0]
    if weekdays.max() < 5 and span >= 7 * DAY:
        return [True] * 5 + [False] * 2
    seen = [bool(count) for count in np.bincount(weekdays, minlength=7)]
    return seen if 4 <= sum(seen) < 7 and span >= 28 * DAY else None


def _dates_and_clocks(times: Array) -> tuple[Array, Array]:
    dates = times.astype("M8[D]")
    return dates, times - dates


def _describe(seconds: float) -> str:
    units = [(604_800, "week", "weekly"), (86_400, "day", "daily"), (3600, "hour", "hourly")]
    for length, unit, single in [*units, (60, "minute", "every minute"), (1, "second", "every second")]:
        if seconds % length == 0:
            return single if seconds == length else f"every {seconds / length:.0f} {unit}s"
    return f"every {seconds:g} seconds"


def _seasons(seconds: float) -> tuple[float, ...]:
    """The two shortest cycles of the clock and the calendar that span at least two steps."""
    whole = [cycle / seconds for cycle in (60, 3600, 86_400, 604_800) if round(cycle / seconds, 6).is_integer()]
    if seconds > 300:  # so few steps to the hour make no cycle of their own
        whole = [steps for steps in whole if steps * seconds > 3600]
    year = WEEKS_A_YEAR * 604_800 if seconds % 604_800 == 0 else DAYS_A_YEAR * 86_400
    cycles = [*map(round, whole), *([round(year / seconds, 6)] if seconds >= 86_400 else [])]
    return tuple(steps for steps in cycles if steps >= 2)[:2]
