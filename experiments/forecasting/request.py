"""A file's series and what is wanted of it, as plain data that its run folder keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.series import FEWEST_VALUES, checked_series
from nearglue.series_task import SeriesTask

if TYPE_CHECKING:
    from nearglue.experiments.tables import Table

Label = str | int | float

_MOST_SHOWN = 2000  # past rows in the plot


@dataclass(frozen=True, eq=False)
class Forecast:
    """It is also the task's factory. `past` labels the last rows of `values`, and `future` the steps wanted."""

    values: Floats
    names: list[str]
    seasons: list[float]
    time_name: str
    past: list[Label]
    future: list[Label]
    notes: list[str]

    @classmethod
    def of(cls, path: Path, table: "Table", horizon: int, seasons: list[float]) -> Self:
        try:
            values = checked_series(table.values, table.names)
        except NearglueError as error:
            raise NearglueError(f"{path}: {error}") from None
        timeline, notes = table.timeline, list(table.notes)
        for name, column in zip(table.names, values.T, strict=True):
            known = np.flatnonzero(~np.isnan(column))
            if len(gaps := np.flatnonzero(np.isnan(column[known[0] :])) + known[0]):
                (first,) = timeline.labels(timeline.index[gaps[:1]])
                notes.append(f"Filled {len(gaps):,} gap{'s' * (len(gaps) > 1)} in {name!r}, the first at {first}.")
        notes += [f"A season of {one:g} needs twice as many rows." for one in seasons if 2 * one > len(values)]
        past = timeline.labels(timeline.index[-min(max(6 * horizon, 120), _MOST_SHOWN) :])
        future = timeline.labels(timeline.future(horizon))
        return cls(values, table.names, seasons or list(timeline.seasons), table.time_name, past, future, notes)

    @property
    def held_back(self) -> int:
        """The rows of the backtest: the horizon, or what a short series can spare."""
        enough = max(int(np.flatnonzero(~np.isnan(column))[FEWEST_VALUES - 1]) + 1 for column in self.values.T)
        return min(len(self.future), len(self.values) // 4, len(self.values) - enough)

    def __call__(self, backtest: bool = False) -> SeriesTask:
        return SeriesTask(self.values, self.held_back * backtest, horizon=len(self.future), seasons=self.seasons)
