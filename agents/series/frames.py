"""Takes a pandas series or frame apart into plain numbers, and dresses forecasts like it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.protocol.encoding import as_key
from nearglue.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Frame:
    """`times` is the index as given. `names` has the columns' labels, or a series' name alone."""

    times: pd.Index
    timeline: Timeline
    names: list[Any]

    @classmethod
    def taken_apart(cls, data: "pd.Series[Any] | pd.DataFrame") -> tuple[Self, Floats]:
        """The values have a row for each step of the timeline, with NaN for gaps."""
        names = [data.name] if isinstance(data, pd.Series) else list(data.columns)
        table = pd.DataFrame(data.sort_index() if isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex) else data)
        for name, kind in zip(names, table.dtypes, strict=True):
            if kind.kind not in "biuf":
                raise NearglueError(f"the column {name!r} holds {kind} values, not numbers; times belong in the index")
        try:
            timeline = Timeline.of(table.index)
        except NearglueError as error:
            raise NearglueError(f"in the index, {error}; reset_index(drop=True) takes the rows as they stand") from None
        values = np.full((len(timeline.index), len(names)), np.nan)
        values[timeline.positions] = table.to_numpy(np.float64, na_value=np.nan)
        return cls(table.index, timeline, names), values

    def dressed(self, values: Floats) -> "pd.Series[Any] | pd.DataFrame":
        future = self.timeline.future(len(values))
        if values.ndim == 1:
            return pd.Series(values, future, name=self.names[0])
        return pd.DataFrame(values, future, pd.Index(self.names))

    def state(self) -> dict[str, Any]:
        times = self.times
        counts = (
            times.to_numpy(getattr(times.dtype, "numpy_dtype", None))
            if times.dtype.kind in "iuf"
            else times.array.view("i8")
        )
        return {"times": counts, "type": str(times.dtype), "name": times.name, "names": self.names}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        kind, counts = pd.api.types.pandas_dtype(state["type"]), state["times"]
        values = pd.arrays.PeriodArray(counts, kind) if isinstance(kind, pd.PeriodDtype) else counts
        times = pd.Index(values, dtype=kind, name=as_key(state["name"]))
        return cls(times, Timeline.of(times), [as_key(name) for name in state["names"]])
