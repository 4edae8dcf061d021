"""The echo state network.

    state  = tanh(w_in @ inputs + w @ state) + noise * U(-0.5, 0.5)
    output = w_out @ [inputs; state]

A row of weights holds the number of units, the noise, then [w_in | w] and w_out, row by row.
"""

import math

import numpy as np

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.maths import Rows, draw, multiply_add
from nearglue.population import Forward, PolicyKind

UNITS, NOISE, HEADER = 0, 1, 2


def row_length(units: int, inputs: int, outputs: int) -> int:
    return HEADER + (units + outputs) * (inputs + units)


def pack_networks(w_in: Floats, w: Floats, w_out: Floats, noise: float) -> Floats:
    """Rows of weights for networks of one size. Each argument has the networks as its first axis."""
    count, units, _ = w.shape
    layers = np.concatenate([np.concatenate([w_in, w], axis=2), w_out], axis=1)
    return np.concatenate([np.full((count, HEADER), [units, noise]), layers.reshape(count, -1)], axis=1)


def _build(input_count: int, output_count: int) -> Forward:
    def weigh(weights: Rows, row: int, inputs: Rows, state: Rows, units: int) -> float:
        first = HEADER + row * (input_count + units)
        total = 0.0
        for index in range(input_count):
            total = multiply_add(weights[first + index], inputs[index], total)
        for unit in range(units):
            total = multiply_add(weights[first + input_count + unit], state[unit], total)
        return total

    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        units, noise = int(weights[UNITS]), weights[NOISE]
        for unit in range(units):
            memory[units + unit] = weigh(weights, unit, inputs, memory, units)
        for unit in range(units):
            memory[unit] = multiply_add(noise, draw(stream) - 0.5, math.tanh(memory[units + unit]))
        for output in range(output_count):
            outputs[output] = weigh(weights, units + output, inputs, memory, units)

    return forward


def _memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    length = weights.shape[1]
    if length >= HEADER and ((weights[:, UNITS] >= 0) & (weights[:, UNITS] <= length)).all():
        units: int = math.ceil(weights[:, UNITS].max())
        if row_length(units, inputs, outputs) <= length:
            return 2 * units
    raise NearglueError(f"these weights are no echo state networks with {inputs} inputs and {outputs} outputs")


def _without_noise(weights: Floats) -> Floats:
    quiet = weights.copy()
    quiet[:, NOISE] = 0
    return quiet


ESN = PolicyKind(_build, _memory_size, _without_noise)
