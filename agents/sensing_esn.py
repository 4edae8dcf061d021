"""An echo state network that also senses how its inputs change. Its reservoir is a chain.

    sensed   = [inputs; clip(gains * (inputs - last inputs)); 1]
    state[i] = tanh(w_in[i] @ sensed + clip(own[i]) * last state[i] + chain[i] * last state[i - 1])
    output   = direct @ sensed + w_out @ state

In the gated kind, the readout sees `state * (gate @ sensed)`, so that a unit can switch a linear rule on and off.
A chain's spectral radius is its largest `own` weight, so clipping those keeps the echo state property.
A row of weights is the number of units, the gains, `direct` line by line, and then one block per unit:
own, chain, w_in, w_out and any gate. A network therefore grows by appending to its row.
"""

import math
from functools import partial

import numpy as np

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.maths import Rows, clip, multiply_add
from nearglue.population import Forward, PolicyKind, Wiring, numbered

LARGEST_CHANGE = 4.0  # a collision or a wrap-around must not swamp the network
LARGEST_RADIUS = 0.99


def block_sizes(inputs: int, outputs: int, gated: bool = False) -> tuple[int, int]:
    """The weights in `direct`, and those of one unit."""
    sensed = 2 * inputs + 1
    return outputs * sensed, 2 + sensed + outputs + gated * sensed


def _build(input_count: int, output_count: int, gated: bool) -> Forward:
    sensed, (direct_size, unit_size) = 2 * input_count + 1, block_sizes(input_count, output_count, gated)
    direct_at, units_at = 1 + input_count, 1 + input_count + direct_size

    def weigh(weights: Rows, first: int, memory: Rows) -> float:
        total: float = weights[first + sensed - 1]
        for index in range(sensed - 1):
            total = multiply_add(weights[first + index], memory[index], total)
        return total

    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        """Memory holds what was sensed, a zero that stands before the first unit, and the state."""
        started = memory[sensed - 1]  # the bias is still 0 at the first step, which has no changes
        for index in range(input_count):
            change = started * weights[1 + index] * (inputs[index] - memory[index])
            memory[index], memory[input_count + index] = inputs[index], clip(change, -LARGEST_CHANGE, LARGEST_CHANGE)
        memory[sensed - 1] = 1.0
        for output in range(output_count):
            outputs[output] = weigh(weights, direct_at + output * sensed, memory)
        for unit in range(int(weights[0]) - 1, -1, -1):  # backwards, so that the unit before is not yet updated
            first, place = units_at + unit * unit_size, sensed + 1 + unit
            total = multiply_add(weights[first + 1], memory[place - 1], weigh(weights, first + 2, memory))
            state = math.tanh(multiply_add(clip(weights[first], -LARGEST_RADIUS, LARGEST_RADIUS), memory[place], total))
            memory[place] = state
            if gated:
                state = state * weigh(weights, first + 2 + sensed + output_count, memory)
            for output in range(output_count):
                outputs[output] = multiply_add(weights[first + 2 + sensed + output], state, outputs[output])

    return forward


def _memory_size(weights: Floats, inputs: int, outputs: int, gated: bool) -> int:
    direct_size, unit_size = block_sizes(inputs, outputs, gated)
    room, rest = divmod(weights.shape[1] - 1 - inputs - direct_size, unit_size)
    if room < 0 or rest or not ((weights[:, 0] >= 0) & (weights[:, 0] <= room)).all():
        raise NearglueError(f"these weights are no sensing networks with {inputs} inputs and {outputs} outputs")
    return int(2 * inputs + 2 + room)


def pack_chains(units: int, gains: Floats, weights: Floats) -> Floats:
    """Rows for networks of one size."""
    return np.hstack([np.tile([units, *gains], (len(weights), 1)), weights])


def stack_chains(groups: list[Floats]) -> Floats:
    """Rows of several sizes as one array. The shorter ones end in zeros, which are never read."""
    width = max(rows.shape[1] for rows in groups)
    return np.vstack([np.pad(rows, [(0, 0), (0, width - rows.shape[1])]) for rows in groups])


def _wiring(row: Floats, inputs: int, outputs: int, gated: bool) -> Wiring:
    """Gates are left out."""
    (direct_size, unit_size), count = block_sizes(inputs, outputs, gated), int(row[0])
    direct, blocks = np.split(row[1 + inputs :], [direct_size])
    units = blocks.reshape(-1, unit_size)[:count, : block_sizes(inputs, outputs)[1]]
    recurrent = np.diag(units[:, 0].clip(-LARGEST_RADIUS, LARGEST_RADIUS)) + np.eye(count, k=-1) * units[:, 1:2]
    matrix = np.block([[units[:, 2:-outputs], recurrent], [direct.reshape(outputs, -1), units[:, -outputs:].T]])
    return Wiring.of([*numbered("input", inputs), *numbered("change", inputs), "bias"], matrix)


def _kind(gated: bool) -> PolicyKind:
    build, memory_size = partial(_build, gated=gated), partial(_memory_size, gated=gated)
    return PolicyKind(build, memory_size, wiring=partial(_wiring, gated=gated), size_column=0)


SENSING_ESN, GATED_ESN = _kind(gated=False), _kind(gated=True)
