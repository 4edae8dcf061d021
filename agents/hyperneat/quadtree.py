"""ES-HyperNEAT's search for hidden neurons and links (Risi and Stanley, 2012).

Cells are numbered as in a complete quadtree: the root is 0, and the children of p are 4p + 1 to 4p + 4. No two
share a centre, so a cell's number names a hidden neuron.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from nearglue.agents.hyperneat.cppn_code import STRIDE, bounded
from nearglue.agents.hyperneat.cppn_genes import Cppn
from nearglue.agents.hyperneat.queries import evaluate, needed_part, new_stage, place
from nearglue.agents.hyperneat.wiring import FIRST_PATTERN, Group, Wiring
from nearglue.arrays import Flags, Floats, Ints
from nearglue.engine.compiler import Kernel, compile_kernel

WEIGHT_OUTPUT, BIAS_OUTPUT, OUTPUT_STOP = range(FIRST_PATTERN, FIRST_PATTERN + 3)

_CORNERS = (-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)
_SIDES = (-1.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Quadtree:
    """`positions` are those of the inputs and the outputs. Only the inputs in `read` are searched from."""

    positions: Floats
    read: Ints
    outputs: int
    initial_depth: int
    max_depth: int
    iterations: int
    thresholds: tuple[float, float, float, float]  # for division, variance, a band, and a link

    @cached_property
    def cells(self) -> Floats:
        """A row (x, y, half-width, level) for each cell."""
        levels = [np.array([[0.0, 0.0, 1.0, 1.0]])]
        for _ in range(self.max_depth):
            children = np.repeat(levels[-1], 4, axis=0) * [1, 1, 0.5, 1] + [0, 0, 0, 1]
            children[:, :2] += np.tile(_CORNERS, (len(levels[-1]), 1)) * children[:, 2:3]
            levels.append(children)
        return np.concatenate(levels)

    @cached_property
    def _points(self) -> tuple[Floats, Floats, Floats]:
        """Of the inputs that are read, the cells' centres and the outputs."""
        return self.positions[self.read], self.cells[:, :2].copy(), self.positions[-self.outputs :]

    def wire(self, cppn: Cppn) -> Wiring:
        """Hidden neurons are updated in the order of the rounds that found them, and then the outputs."""
        fixed, (inputs, centres, outputs) = len(self.positions), self._points
        from_inputs = self._search(cppn, inputs, outward=True)
        between, known = np.zeros((len(centres),) * 2, np.bool_), from_inputs.any(axis=0)
        rounds = [known]
        while len(rounds) <= self.iterations and rounds[-1].any():
            between[rounds[-1]] = self._search(cppn, centres[rounds[-1]], outward=True)
            rounds.append(between.any(axis=0) & ~known)
            known = known | rounds[-1]
        to_outputs = self._search(cppn, outputs, outward=False) & known

        useful = to_outputs.any(axis=0)
        while (more := between[:, useful].any(axis=1) & ~useful).any():
            useful |= more
        layers = [np.flatnonzero(found & useful) for found in rounds]
        hidden = np.concatenate(layers)
        # A line for each neuron in the order of updating, and a column for each possible source.
        links = np.zeros((len(hidden) + self.outputs, len(self.read) + len(hidden)), np.bool_)
        links[: len(hidden)] = np.concatenate([from_inputs, between[hidden]])[:, hidden].T
        links[len(hidden) :, len(self.read) :] = to_outputs[:, hidden]
        line, column = np.nonzero(links)
        hidden_slots = np.arange(fixed, fixed + len(hidden))
        slots = np.concatenate([hidden_slots, np.arange(fixed - self.outputs, fixed)])
        groups, first = [], 0
        for count in filter(None, [*map(len, layers), self.outputs]):
            start, stop = line.searchsorted((first, first + count))
            groups.append(Group(slots[first], count, start, stop, WEIGHT_OUTPUT, BIAS_OUTPUT))
            first += count
        positions = np.concatenate([self.positions, centres[hidden]])
        return Wiring(positions, np.array(groups), np.concatenate([self.read, hidden_slots])[column], slots[line])

    def _search(self, cppn: Cppn, neurons: Floats, outward: bool) -> Flags:
        """For each neuron and each cell: is there a link?"""
        found = np.zeros((len(neurons), len(self.cells)), np.bool_)
        _kernel()(*cppn, neurons, outward, self.cells, self.initial_depth, self.max_depth, *self.thresholds, found)
        return found


@cache
def _kernel() -> Kernel:
    return compile_kernel(_search, exact=True)


def _search(
    program: Floats, nodes: int, neurons: Floats, outward: bool, cells: Floats, initial_depth: int, max_depth: int,
    division: float, variance: float, band: float, weakest: float, found: Flags,
) -> None:  # fmt: skip
    part, stage = needed_part(program, nodes, np.full(1, WEIGHT_OUTPUT)), new_stage(nodes)
    values, four = np.zeros(len(cells)), np.zeros(4)
    # For the leaves under each cell: how many, their sum and their sum of squares.
    leaves, queue = np.zeros((len(cells), 3)), np.zeros(len(cells), np.int64)
    for neuron in range(len(neurons)):
        x, y, done, length = neurons[neuron, 0], neurons[neuron, 1], 0, 1
        while done < length:
            parent = queue[done]
            done += 1
            _query_around(part, stage, x, y, outward, cells, parent, 0.5, _CORNERS, four)
            for corner in range(4):
                child, value = 4 * parent + 1 + corner, four[corner]
                values[child], leaves[child, 0], leaves[child, 1], leaves[child, 2] = value, 1.0, value, value * value
            _add_up(leaves, parent)
            level = cells[parent, 3]
            if level < initial_depth or (level < max_depth and _variance(leaves, parent) > division):
                for corner in range(4):
                    queue[length + corner] = 4 * parent + 1 + corner
                length += 4
        for done in range(length - 1, -1, -1):
            _add_up(leaves, queue[done])

        done, length = 0, 1
        while done < length:
            parent = queue[done]
            done += 1
            for child in range(4 * parent + 1, 4 * parent + 5):
                value = values[child]
                if _variance(leaves, child) > variance:
                    queue[length] = child
                    length += 1
                elif abs(value) > weakest:
                    _query_around(part, stage, x, y, outward, cells, child, 2.0, _SIDES, four)
                    across = min(abs(four[0] - value), abs(four[1] - value))
                    along = min(abs(four[2] - value), abs(four[3] - value))
                    found[neuron, child] = max(across, along) > band


def _query_around(
    program: Floats, stage: Floats, x: float, y: float, outward: bool, cells: Floats, cell: int,
    half_widths: float, directions: tuple[tuple[float, float], ...], into: Floats,
) -> None:  # fmt: skip
    """The CPPN's weight output between the neuron at (x, y) and four points around a cell's centre."""
    for link in range(4):
        free_x = cells[cell, 0] + half_widths * cells[cell, 2] * directions[link][0]
        free_y = cells[cell, 1] + half_widths * cells[cell, 2] * directions[link][1]
        if outward:
            place(stage, link, x, y, free_x, free_y)
        else:
            place(stage, link, free_x, free_y, x, y)
    evaluate(program, stage, 4)
    for link in range(4):
        into[link] = bounded(stage[WEIGHT_OUTPUT * STRIDE + link], 1.0, 0.0)


def _add_up(leaves: Floats, parent: int) -> None:
    child = 4 * parent + 1
    for sum_ in range(3):
        leaves[parent, sum_] = leaves[child, sum_] + leaves[child + 1, sum_]
        leaves[parent, sum_] += leaves[child + 2, sum_] + leaves[child + 3, sum_]


def _variance(leaves: Floats, cell: int) -> float:
    mean: float = leaves[cell, 1] / leaves[cell, 0]
    return float(leaves[cell, 2] / leaves[cell, 0] - mean * mean)
