"""Networks as plain arrays, and the registered kinds of policy that give those arrays a meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearglue import registry
from nearglue.arrays import Floats, checked
from nearglue.errors import NearglueError
from nearglue.maths import Rows

MAX_WEIGHTS = 25_000_000  # in one population, so that it fits in a message

Forward = Callable[[Rows, Rows, Rows, Rows, Rows], None]


@dataclass(frozen=True)
class PolicyKind:
    """The arithmetic of one family of networks, written once for every exchange and precision.

    `build(inputs, outputs)` returns `forward(weights, inputs, memory, outputs, stream)`, which makes one
    step. Memory is zero when an episode starts. `memory_size(weights, inputs, outputs)` returns the memory
    that the largest network needs, and raises `NearglueError` if `forward` would read beyond its weights.
    `deployed(weights)` switches off what only serves the search, such as noise.
    """

    build: Callable[[int, int], Forward]
    memory_size: Callable[[Floats, int, int], int]
    deployed: Callable[[Floats], Floats] = np.copy


@dataclass(frozen=True, eq=False)
class Population:
    """`weights` has a row per network. `input_ranges` has a row (low, high) per input, mapped to [-1, 1]."""

    kind: str
    weights: Floats
    input_ranges: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def policy_kind(self) -> PolicyKind:
        kind: PolicyKind = registry.load_registered("policy", self.kind)
        return kind

    def row(self, index: int) -> Self:
        """One network as it is in the search."""
        return replace(self, weights=self.weights[[index]])

    def member(self, index: int) -> Self:
        """One network as it would be deployed."""
        return replace(self, weights=self.policy_kind.deployed(self.weights[[index]]))

    def checked_memory_size(self, inputs: int, outputs: int) -> int:
        """Make sure that a kernel can run these arrays, and return the memory that a lane needs."""
        checked("weights", self.weights, (None, None))
        low, high = checked("input_ranges", self.input_ranges, (inputs, 2)).T
        if not (low < high).all():
            raise NearglueError("every input range must have its low end below its high end")
        if not len(self):
            raise NearglueError("a population needs at least one network")
        return self.policy_kind.memory_size(self.weights, inputs, outputs)

    def to_message(self) -> dict[str, Any]:
        return {"kind": self.kind, "weights": self.weights, "input_ranges": self.input_ranges}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> Self:
        weights, ranges = (np.asarray(message[name], np.float64) for name in ("weights", "input_ranges"))
        return cls(str(message["kind"]), weights, ranges)
