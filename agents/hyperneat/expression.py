"""Builds a network's row from a CPPN and the links that its substrate allows."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from nearglue.agents.hyperneat import rows
from nearglue.agents.hyperneat.cppn_code import BLOCK, STRIDE, bounded
from nearglue.agents.hyperneat.cppn_genes import Cppn
from nearglue.agents.hyperneat.queries import evaluate, needed_part, new_stage, place, split_by_activity
from nearglue.agents.hyperneat.rules import Rule
from nearglue.agents.hyperneat.wiring import NO_BIAS, Wiring
from nearglue.arrays import Flags, Floats, Ints
from nearglue.engine.compiler import Kernel, compile_kernel

_LARGEST_OFFSET = 1e30  # finite in float32 too
_FAINTEST_MIXTURE = 1e-6


@dataclass(frozen=True, eq=False)
class Expression:
    """All but the CPPN and the wiring that decides a row. `squashed` says which outputs are real-valued controls."""

    inputs: int
    squashed: Flags
    rule: Rule
    threshold: float
    limit: float
    rate: float
    window: int
    scaled_sums: bool
    bias_limit: float
    choice_noise: float = 0.0

    def row(self, cppn: Cppn, wiring: Wiring) -> Floats:
        rule, (opening, outputs) = self.rule, self._arrays
        switches = rule.plastic, rule.iterated, self.scaled_sums
        sizes = self.inputs, self.threshold, self.bias_limit
        row: Floats = _kernel()(*cppn, *wiring, opening, outputs, *sizes, *switches)
        return row

    @cached_property
    def _arrays(self) -> tuple[Floats, Ints]:
        header = np.zeros(rows.HEADER)
        header[rows.OUTPUTS], header[rows.WINDOW] = len(self.squashed), self.window * self.rule.windowed
        header[rows.LIMIT], header[rows.RATE] = self.limit, self.rate
        modes = np.where(self.squashed, 1.0, 0.0 - self.choice_noise)
        return np.concatenate([header, modes]), np.array(self.rule.outputs, np.int64)


@cache
def _kernel() -> Kernel:
    return compile_kernel(_express, exact=True)


def _express(
    program: Floats, nodes: int, positions: Floats, groups: Ints, sources: Ints, targets: Ints, opening: Floats,
    outputs: Ints, inputs: int, threshold: float, bias_limit: float, plastic: bool, iterated: bool, scaled: bool,
) -> Floats:  # fmt: skip
    """The first pass finds the links that exist, and so the row's length. The second writes the row."""
    limit, weights, headers = opening[rows.LIMIT], np.empty(len(sources)), np.zeros((len(groups), rows.BUNDLE_HEADER))
    biases, length, plans = np.zeros(len(positions)), len(opening) + len(positions) - inputs, []
    for number in range(len(groups)):
        first, count, start, stop, weight_output, bias_output = groups[number]
        if bias_limit and bias_output != NO_BIAS:
            slots, wanted = np.arange(first, first + count), np.full(1, bias_output)
            _query(program, nodes, wanted, positions, slots[:0], slots, bias_limit, 1.0, biases[first:])
        wanted, header = np.full(1, weight_output), headers[number]
        _query(program, nodes, wanted, positions, sources[start:stop], targets[start:stop], 1.0, 1.0, weights[start:])
        for link in range(start, stop):
            strength = limit * max(abs(weights[link]) - threshold, 0.0) / (1 - threshold)
            weights[link] = np.sign(weights[link]) * min(strength, limit)
            header[rows.LINK_COUNT] += weights[link] != 0.0
        plan = program, program[:0], outputs
        if iterated:
            plan = split_by_activity(needed_part(program, nodes, wanted), nodes, weight_output)
        plans.append(plan)
        header[rows.FIRST_TARGET], header[rows.TARGET_COUNT], header[rows.IS_LAST] = (
            first,
            count,
            bias_output != NO_BIAS,
        )
        header[rows.GAIN] = (count / max(stop - start, count)) ** 0.5 if scaled else 1.0
        header[rows.OPERATION_COUNT], header[rows.PARAMETER_COUNT] = len(plan[1]), len(plan[2])
        length += rows.bundle_at(header, 0, plastic).end

    row = np.zeros(length)
    at = _copy(biases[inputs:], row, _copy(opening, row, 0))
    row[rows.SLOTS], row[rows.BUNDLES] = len(positions), len(groups)
    for number in range(len(groups)):
        _copy(headers[number], row, at)
        bundle, (fixed, changing, kept) = rows.bundle_at(row, at, plastic), plans[number]
        first, _, start, stop, _, _ = groups[number]
        ends, count = np.empty((2, bundle.weights - bundle.sources), np.int64), 0
        for link in range(start, stop):
            if weights[link] != 0.0:
                row[bundle.counts + targets[link] - first] += 1
                row[bundle.sources + count], row[bundle.weights + count] = sources[link], weights[link]
                ends[0, count], ends[1, count] = sources[link], targets[link]
                if plastic:
                    row[bundle.targets + count] = targets[link]
                count += 1
        if plastic:
            _copy(changing.ravel(), row, bundle.program)
            parameters = row[bundle.parameters : bundle.end]
            _query(
                fixed, nodes, kept, positions, ends[0], ends[1], 1.0, _LARGEST_OFFSET if iterated else 1.0, parameters
            )
            if row[rows.WINDOW]:
                _normalise_mixtures(parameters, len(kept))
        row[rows.LINKS] += count
        at = bundle.end
    return row


def _copy(values: Floats, row: Floats, at: int) -> int:
    for index in range(len(values)):
        row[at + index] = values[index]
    return at + len(values)


def _query(
    program: Floats, nodes: int, wanted: Ints, positions: Floats, sources: Ints, targets: Ints,
    scale: float, limit: float, into: Floats,
) -> None:  # fmt: skip
    """Write the `wanted` nodes' values, a line of each per block of links. Without sources, links start at (0, 0)."""
    part, stage = needed_part(program, nodes, wanted), new_stage(nodes)
    for first in range(0, len(targets), BLOCK):
        count = min(BLOCK, len(targets) - first)
        for link in range(count):
            x1, y1, target = 0.0, 0.0, targets[first + link]
            if len(sources):
                x1, y1 = positions[sources[first + link], 0], positions[sources[first + link], 1]
            place(stage, link, x1, y1, positions[target, 0], positions[target, 1])
        evaluate(part, stage, count)
        for line in range(len(wanted)):
            for link in range(count):
                value = bounded(stage[wanted[line] * STRIDE + link], limit, 0.0)
                into[first * len(wanted) + line * BLOCK + link] = scale * value


def _normalise_mixtures(parameters: Floats, lines: int) -> None:
    """Eq. 2's division, by the sum of absolute values so that it is bounded. A block's first line is eta."""
    for block in range(0, len(parameters), lines * BLOCK):
        for mixture in range(block + BLOCK, block + lines * BLOCK, 3 * BLOCK):
            for at in range(mixture, mixture + BLOCK):
                total = abs(parameters[at]) + abs(parameters[at + BLOCK]) + abs(parameters[at + 2 * BLOCK])
                for item in range(at, at + 3 * BLOCK, BLOCK):
                    parameters[item] = 1 / 3 if total < _FAINTEST_MIXTURE else parameters[item] / total
