"""What series tasks and forecasting agents promise each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import pydantic
from numpy.typing import ArrayLike

from nearglue.arrays import Floats
from nearglue.errors import NearglueError

FEWEST_VALUES = 8
MAX_VALUES = 20_000_000  # rows times columns, so that they fit in a message
MAX_COLUMNS = 200
MAX_HORIZON = 10_000
LARGEST_VALUE = 1e100  # squares must not overflow

Horizon = Annotated[int, pydantic.Field(ge=1, le=MAX_HORIZON)]
Period = Annotated[float, pydantic.Field(ge=1, le=MAX_VALUES)]


@pydantic.dataclasses.dataclass(frozen=True, kw_only=True, config=pydantic.ConfigDict(extra="forbid"))
class SeriesRules:
    """What an agent is told about a series. `docs/forecasting.md` explains each field."""

    horizon: Horizon
    seasons: list[Period] = field(default_factory=list)
    washout: Annotated[int, pydantic.Field(ge=1)] | None = None
    test_horizon: Horizon | None = None
    scaling: tuple[pydantic.FiniteFloat, Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)]] | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """One series to learn, without gaps. `each` is a `map` that may use several threads."""

    values: Floats
    rules: SeriesRules
    seed: int
    each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map


class Trial(NamedTuple):
    """A generation: each network's error on the training part, the champion's, and the network steps taken."""

    errors: Floats
    champion: float
    steps: int
    figures: dict[str, float]


class Model(ABC):
    """A fitted forecaster of one column, which stands at the end of its training part."""

    kind: ClassVar[str]  # its name among the entry points `nearglue.models`

    @abstractmethod
    def forecast(self, horizon: int) -> Floats:
        """Three rows: the next values, and the lower and upper ends of their 80% intervals."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """As numbers, strings, lists, dicts and arrays."""

    @classmethod
    @abstractmethod
    def restored(cls, state: dict[str, Any]) -> Self: ...

    def seasons(self) -> list[float]:
        """The lengths of the seasons that it found."""
        return []


class ColumnSearch(ABC):
    """The search for one column's model. It ends after `generations`, or when it has `converged`."""

    generations: int
    converged = False

    def warm_up(self) -> None:  # noqa: B027
        """Compile whatever a generation needs, so that the search's clock does not count it."""

    @abstractmethod
    def generation(self) -> Trial: ...

    @abstractmethod
    def champion(self) -> Model:
        """Only called after a generation."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...


class SeriesLearner(ABC):
    """An agent that can use the series exchange."""

    @abstractmethod
    def search_series(self, column: Column) -> ColumnSearch:
        """Begin a search, or raise `NearglueError` to say what does not fit. It is called once for each column."""


def checked_series(values: ArrayLike, names: list[str] | None = None) -> Floats:
    """A new array with a row per time and a column per series. NaN marks a gap."""
    try:
        given = np.asanyarray(values)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"they are of type {given.dtype}")
        table = np.ma.filled(given.astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise NearglueError(f"a series must be an array of real numbers: {error}") from None
    if table.ndim not in (1, 2) or (
        table.ndim == 2 and (len(table) < FEWEST_VALUES < table.shape[1] or not table.size)
    ):
        raise NearglueError(f"a series must have shape [times] or [times, columns], not {list(table.shape)}")
    table = np.ascontiguousarray(table[:, None] if table.ndim == 1 else table)
    if table.shape[1] > MAX_COLUMNS or table.size > MAX_VALUES:
        raise NearglueError(
            f"a series may have {MAX_COLUMNS} columns and {MAX_VALUES:,} values; "
            f"this one has shape [times, columns] = {list(table.shape)}"
        )
    for index, column in enumerate(table.T):
        name = repr(names[index]) if names else f"column {index}" if table.shape[1] > 1 else "the series"
        if (wild := np.flatnonzero(np.abs(column) > LARGEST_VALUE)).size:
            raise NearglueError(f"{name} has {column[wild[0]]} at position {wild[0]}; the limit is {LARGEST_VALUE}")
        if (count := int(np.isfinite(column).sum())) < FEWEST_VALUES:
            raise NearglueError(f"{name} is too short: it has {count} values to learn from, and needs {FEWEST_VALUES}")
    return table


def without_gaps(column: Floats) -> tuple[Floats, int]:
    """From the first value to the last, with straight lines across gaps; and how many blanks follow the last."""
    known = np.flatnonzero(~np.isnan(column))
    return np.interp(np.arange(known[0], known[-1] + 1), known, column[known]), int(len(column) - 1 - known[-1])
