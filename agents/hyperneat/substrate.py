"""A substrate as plain data: sheets of neurons in the square [-1, 1]², and the links allowed between them."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass

from nearglue.agents.hyperneat.rows import MAX_COUNT
from nearglue.arrays import Floats, Ints
from nearglue.contract import NO_EXTRAS
from nearglue.errors import NearglueError

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Pair = tuple[FiniteFloat, FiniteFloat]
Radius = Annotated[float, Field(ge=1e-9, le=1e9)]


@dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class Sheet:
    """A grid of `shape` (rows, columns) that spans `x` and `y`, or a list of `points` (x, y).

    An input sheet reads every `stride`-th input from `start`, by default from where the sheet before it ended.
    """

    name: str
    shape: tuple[Count, Count] | None = None
    x: Pair = (-1.0, 1.0)
    y: Pair = (-1.0, 1.0)
    points: Annotated[list[Pair], Field(min_length=1)] | None = None
    start: Annotated[int, Field(ge=0, le=MAX_COUNT)] | None = None
    stride: Count = 1

    def __post_init__(self) -> None:
        if (self.shape is None) == (self.points is None):
            raise NearglueError(f"the substrate's sheet {self.name!r} needs either a shape or points")

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] if self.shape else len(self.points or ())

    def positions(self) -> Floats:
        if self.shape is None:
            return np.array(self.points, np.float64)
        x, y = np.meshgrid(_spread(self.x, self.shape[1]), _spread(self.y, self.shape[0]))
        return np.stack([x.ravel(), y.ravel()], axis=1)


@dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class Projection:
    """Allows links from one sheet to another: all, or those within `radius` along both axes (one value, or two)."""

    source: str
    target: str
    radius: Radius | tuple[Radius, Radius] | None = None


@dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class Substrate:
    """Hidden sheets are updated in their order, then the outputs. A link against that order is recurrent."""

    inputs: Annotated[list[Sheet], Field(min_length=1)]
    outputs: Annotated[list[Sheet], Field(min_length=1)]
    hidden: list[Sheet] = Field(default_factory=list)
    links: list[Projection] = Field(default_factory=list)

    def slots(self, inputs: int, outputs: int) -> dict[str, Ints]:
        """The slots of each sheet's neurons, in a network with so many inputs and outputs."""
        sheets = [*self.inputs, *self.outputs, *self.hidden]
        if len({sheet.name for sheet in sheets}) < len(sheets):
            raise NearglueError("each sheet of the substrate needs a name of its own")
        if inputs + sum(sheet.size for sheet in [*self.outputs, *self.hidden]) > MAX_COUNT:
            raise NearglueError(f"a substrate may have at most {MAX_COUNT:,} neurons, with the inputs")
        if (given := sum(sheet.size for sheet in self.outputs)) != outputs:
            raise NearglueError(f"the substrate has {given:,} output neurons, and the task's actions need {outputs:,}")
        slots, following = self._input_slots(inputs), inputs
        for sheet in [*self.outputs, *self.hidden]:
            if sheet.start is not None or sheet.stride > 1:
                raise NearglueError(f"the substrate's sheet {sheet.name!r} is no input, so it has no start or stride")
            slots[sheet.name], following = following + np.arange(sheet.size), following + sheet.size
        return slots

    def positions(self, slots: dict[str, Ints]) -> Floats:
        """A row (x, y) for each slot."""
        positions = np.zeros((max(own[-1] for own in slots.values()) + 1, 2))
        for sheet in [*self.inputs, *self.outputs, *self.hidden]:
            positions[slots[sheet.name]] = sheet.positions()
        return positions

    def _input_slots(self, inputs: int) -> dict[str, Ints]:
        slots: dict[str, Any] = {}
        taken, following = np.zeros(inputs, np.bool_), 0
        for sheet in self.inputs:
            first = following if sheet.start is None else sheet.start
            following = first + (sheet.size - 1) * sheet.stride + 1
            if following > inputs:
                raise NearglueError(
                    f"the substrate's sheet {sheet.name!r} needs {following:,} inputs, and the task has {inputs:,}"
                )
            slots[sheet.name] = own = np.arange(first, following, sheet.stride)
            if taken[own].any():
                raise NearglueError(f"the substrate's sheet {sheet.name!r} shares an input with another")
            taken[own] = True
        return slots


def _spread(span: Pair, count: int) -> Floats:
    return np.linspace(*span, count) if count > 1 else np.array([(span[0] + span[1]) / 2])
