"""Networks as plain arrays, and the registered kinds of policy that give those arrays a meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nearglue import registry
from nearglue.arrays import Array, Floats, checked
from nearglue.errors import NearglueError
from nearglue.maths import Rows

MAX_WEIGHTS = 25_000_000  # in one population, so that it fits in a message

Forward = Callable[[Rows, Rows, Rows, Rows, Rows], None]
MemorySize = Callable[[Floats, int, int], int]


class Feedback(NamedTuple):
    """`chosen` and `greedy` number the options of the first discrete action: the one taken, and the best allowed.

    `reward` led to this observation. `continues` is 0 at a terminal state, and 1 elsewhere.
    """

    chosen: float
    greedy: float
    reward: float
    continues: float


class LearningCode(NamedTuple):
    """Both run after each `forward`, which runs on an episode's last observation too.

    explore(constants, outputs, preferences, stream) writes the values among which the action is chosen.
    update(constants, weights, inputs, memory, outputs, feedback) changes the weights. A rule that has
    diverged says so by making a weight NaN.
    """

    explore: Callable[[Rows, Rows, Rows, Rows], None]
    update: Callable[[Rows, Rows, Rows, Rows, Rows, Feedback], None]


@dataclass(frozen=True)
class LearningRule:
    """Changes weights within and across a network's episodes, steered by `constant_count` numbers.

    `memory_size` includes the policy's own. With `side_by_side`, lanes may hold different networks: the
    code then branches only through `where`, and takes its loop bounds from `largest`.
    """

    build: Callable[[int, int], LearningCode]
    memory_size: MemorySize
    constant_count: int
    side_by_side: bool = False


class Wiring(NamedTuple):
    """`links` has rows (source, target, weight). Sensors are numbered first, then hidden units, then outputs."""

    sensors: list[str]
    hidden: int
    links: Floats

    @classmethod
    def of(cls, sensors: list[str], matrix: Floats) -> Self:
        """`matrix` has a row for each hidden unit and output, and a column for each sensor and hidden unit."""
        targets, sources = np.nonzero(matrix)
        links = np.column_stack([sources, len(sensors) + targets, matrix[targets, sources]])
        return cls(sensors, matrix.shape[1] - len(sensors), links)

    @classmethod
    def by_slots(cls, sensors: list[str], outputs: int, slots: int, links: Floats) -> Self:
        """For links that number the outputs before the hidden units."""
        first, hidden = len(sensors), slots - len(sensors) - outputs
        numbers = np.r_[:first, first + hidden : slots, first : first + hidden]
        return cls(sensors, hidden, np.column_stack([numbers[links[:, :2].astype(int)], links[:, 2]]))


def numbered(word: str, count: int) -> list[str]:
    return [f"{word} {number + 1}" for number in range(count)]


@dataclass(frozen=True)
class PolicyKind:
    """The arithmetic of one family of networks, written once for every exchange and precision.

    `build(inputs, outputs)` returns `forward(weights, inputs, memory, outputs, stream)`, which makes one
    step. Memory is zero when an episode starts. `memory_size(weights, inputs, outputs)` returns the memory
    that the largest network needs, and raises `NearglueError` if `forward` would read beyond its weights.
    `deployed(row, inputs)` drops padding and what only serves the search, such as noise. Without `simd`,
    `forward` may branch on its inputs and index with them. `wiring(row, inputs, outputs)` is for reports.
    `size_column` names the weight that bounds `forward`'s loops, so that a GPU can unroll them for small networks.
    """

    build: Callable[[int, int], Forward]
    memory_size: MemorySize
    deployed: Callable[[Floats, int], Floats] = lambda row, inputs: row.copy()
    learning: LearningRule | None = None
    simd: bool = True
    wiring: Callable[[Floats, int, int], Wiring] | None = None
    size_column: int | None = None


@dataclass(frozen=True, eq=False)
class Population:
    """`weights` has a row per network. `input_ranges` has a row (low, high) per input, mapped to [-1, 1].

    With `learning`, the constants of the kind's rule, each network learns as it plays its episodes in order.
    """

    kind: str
    weights: Floats
    input_ranges: Floats
    learning: Floats | None = None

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
        """One network as it would be deployed: it neither learns nor explores."""
        weights = self.policy_kind.deployed(self.weights[index], len(self.input_ranges))
        return replace(self, weights=weights[None], learning=None)

    def checked_memory_size(self, inputs: int, outputs: int) -> int:
        """Make sure that a kernel can run these arrays, and return the memory that a lane needs."""
        checked("weights", self.weights, (None, None))
        low, high = checked("input_ranges", self.input_ranges, (inputs, 2)).T
        if not (low < high).all():
            raise NearglueError("every input range must have its low end below its high end")
        if not len(self):
            raise NearglueError("a population needs at least one network")
        if self.learning is None:
            return self.policy_kind.memory_size(self.weights, inputs, outputs)
        rule = self.policy_kind.learning
        if rule is None:
            raise NearglueError(f"the policy kind {self.kind!r} does not learn")
        checked("learning", self.learning, (rule.constant_count,))
        return rule.memory_size(self.weights, inputs, outputs)

    def to_message(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> Self:
        single = getattr(message["weights"], "dtype", None) == np.float32
        weights: Array = np.asarray(message["weights"], np.float32 if single else np.float64)
        ranges = np.asarray(message["input_ranges"], np.float64)
        learning = None if message.get("learning") is None else np.asarray(message["learning"], np.float64)
        return cls(str(message["kind"]), weights, ranges, learning)
