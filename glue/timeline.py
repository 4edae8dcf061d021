"""The times of a series: their frequency, the ones that are missing and the ones to come."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nearglue.arrays import Array, Ints
from nearglue.errors import NearglueError
from nearglue.time_grids import DAY, Grid, grids_for, usual_interval

MAX_ROWS = 2_000_000


class IrregularTimes(NearglueError):
    """Times that lie on no regular grid; `position` is that of the first given time that shows it."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class Timeline:
    """Regular times. Build one with `Timeline.of`.

    `index` has every time from the first to the last, missing ones included, and `positions` says where in it
    the given ones are. `seasons` are the lengths, in steps, of the calendar's cycles, shortest first.
    """

    def __init__(self, given: pd.Index, scale: "_Scale", grid: Grid) -> None:
        self._scale, self._grid = scale, grid
        self.positions: Ints = grid.steps
        self.seasons: tuple[float, ...] = grid.seasons
        self.description: str = grid.description
        self.index: pd.Index = given
        missing = np.ones(grid.steps[-1] + 1, bool)
        missing[grid.steps] = False
        if missing.any():
            self.index = given.append(self._at(np.flatnonzero(missing))).sort_values()

    @classmethod
    def of(cls, index: pd.Index) -> Self:
        """Find the frequency of rising dates, periods, durations or numbers, of which up to half may be missing."""
        _check(index)
        fits = [(scale, grid) for scale, times in _scales(index) for grid in grids_for(times)]
        scale, grid = min(fits, key=lambda fit: np.count_nonzero(fit[1].astray))
        if grid.astray.any():
            raise _fault(index, grid.astray, f"the times are not evenly spaced ({grid.description} fits best)")
        length = int(grid.steps[-1]) + 1
        if length > min(2 * len(index), MAX_ROWS):
            excess = "most would be gaps" if length > 2 * len(index) else f"the limit is {MAX_ROWS:,}"
            cause = f"the {len(index):,} times span {length:,} steps ({grid.description}), and {excess}"
            raise _fault(index, np.diff(grid.steps), cause)
        return cls(index, scale, grid)

    def future(self, horizon: int) -> pd.Index:
        """The next times, of the same type, zone and name. Holidays to come are not known."""
        return self._at(np.arange(horizon) + len(self.index))

    def labels(self, index: pd.Index) -> list[str | int | float]:
        """Times of this timeline, ready for JSON: ISO dates, with a time of day if any has one, or numbers."""
        return _labels(index, _has_clock(self.index) or _has_clock(index))

    def _at(self, steps: Ints) -> pd.Index:
        return self._scale.index(self._grid.times(steps))


@dataclass(frozen=True)
class _Scale:
    """Turns plain NumPy times back into an index like `model`. In a zone they are UTC, or `local` clock time."""

    model: pd.Index
    local: bool = False

    def index(self, times: Array) -> pd.Index:
        model = self.model
        if isinstance(model, pd.PeriodIndex):
            return pd.PeriodIndex(pd.DatetimeIndex(times), dtype=model.dtype, name=model.name)
        if not isinstance(model, pd.DatetimeIndex):
            return pd.Index(times, name=model.name)
        dates = pd.DatetimeIndex(times, name=model.name).as_unit(model.unit)
        if self.local or model.tz is None:
            return dates.tz_localize(model.tz, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")
        return dates.tz_localize("UTC").tz_convert(model.tz)


def _scales(index: pd.Index) -> Iterator[tuple[_Scale, Array]]:
    """Daylight saving makes elapsed time and clock time differ. Days follow the clock; hours may follow either."""
    model = index[:0]
    if isinstance(index, pd.PeriodIndex):
        yield _Scale(model), index.to_timestamp().to_numpy()
    elif isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        elapsed, local = index.tz_convert(None).to_numpy(), index.tz_localize(None).to_numpy()
        scales = [(_Scale(model), elapsed)]
        if (local[1:] > local[:-1]).all():
            scales.insert(0 if usual_interval(local) >= DAY else 1, (_Scale(model, local=True), local))
        yield from scales
    else:
        yield _Scale(model), index.to_numpy({"i": np.int64, "u": np.int64, "f": np.float64}.get(index.dtype.kind))


def _check(index: pd.Index) -> None:
    numbers = index.dtype.kind in "iuf"
    if not numbers and not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        raise NearglueError(f"times must be dates, periods, durations or numbers, not {index.inferred_type} values")
    if len(index) < (1 if numbers else 2):
        raise NearglueError(f"the series is too short to have a frequency: its length is {len(index)}")
    if len(index) > MAX_ROWS:
        raise NearglueError(f"the series has {len(index):,} rows, and the limit is {MAX_ROWS:,}")
    absent = ~np.isfinite(index.to_numpy(float, na_value=np.nan)) if numbers else index.isna()
    if absent.any():
        position = int(absent.argmax())
        raise IrregularTimes(f"the time at position {position} is {index[position]}", position)
    if not (index.is_monotonic_increasing and index.is_unique):
        raise _fault(index, np.asarray(index[1:] <= index[:-1]), "the times must rise, with no repeats")


def _fault(index: pd.Index, badness: Array, cause: str) -> IrregularTimes:
    """The error for the worst interval."""
    position = int(badness.argmax()) + 1
    before, after = _labels(index[position - 1 : position + 1], _has_clock(index))
    return IrregularTimes(f"{cause}: {before} is followed by {after}", position)


def _has_clock(index: pd.Index) -> bool:
    dates = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    return isinstance(dates, pd.DatetimeIndex) and not dates.is_normalized


def _labels(index: pd.Index, clock: bool) -> list[str | int | float]:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return [time.isoformat() if clock else time.isoformat().partition("T")[0] for time in index]
    return list((index.total_seconds() if isinstance(index, pd.TimedeltaIndex) else index).tolist())
