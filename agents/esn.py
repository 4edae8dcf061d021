"""The echo state network, and Sarsa(lambda) on its readout.

    state  = tanh(w_in @ inputs + w @ state) + noise * U(-0.5, 0.5)
    output = w_out @ [inputs; state]

After its header, a row of weights holds [w_in | w] and then w_out, line by line, padded to `room` units.
"""

import math

import numpy as np

from nearglue.agents.temporal_difference import (
    CONSTANT_COUNT,
    GAMMA,
    HEALTH,
    LAMBDA,
    epsilon_greedy,
    follow_traces,
    td_step,
    value_of,
)
from nearglue.arrays import Floats, Ints
from nearglue.errors import NearglueError
from nearglue.maths import Rows, draw_where, largest, multiply_add, where
from nearglue.population import Feedback, Forward, LearningCode, LearningRule, PolicyKind, Wiring, numbered

UNITS, ROOM, NOISE, HEADER = range(1, 5)


def row_length(room: int, inputs: int, outputs: int) -> int:
    return HEADER + (room + outputs) * (inputs + room)


def pack_networks(
    units: Ints, w_in: Floats, w: Floats, w_out: Floats, noise: float, rows: Floats | None = None
) -> Floats:
    """Rows of weights, which are new unless `rows` is given. Each array has the networks as its first axis."""
    (count, room, inputs), outputs = w_in.shape, w_out.shape[1]
    rows = np.empty((count, row_length(room, inputs, outputs))) if rows is None else rows
    rows[:, HEALTH], rows[:, UNITS], rows[:, ROOM], rows[:, NOISE] = 0.0, units, room, noise
    lines = rows[:, HEADER:].reshape(count, room + outputs, inputs + room)
    lines[:, :room, :inputs], lines[:, :room, inputs:], lines[:, room:] = w_in, w, w_out
    return rows


def readouts(rows: Floats, inputs: int) -> Floats:
    room = int(rows[0, ROOM])
    return rows[:, HEADER:].reshape(len(rows), -1, inputs + room)[:, room:]


def _build(input_count: int, output_count: int) -> Forward:
    def weigh(weights: Rows, first: int, inputs: Rows, state: Rows, units: int) -> float:
        total = 0.0
        for index in range(input_count):
            total = multiply_add(weights[first + index], inputs[index], total)
        for unit in range(units):
            total = multiply_add(weights[first + input_count + unit], state[unit], total)
        return total

    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        own_units, noise = weights[UNITS], weights[NOISE]
        units, room = largest(own_units), largest(weights[ROOM])
        for unit in range(units):
            memory[units + unit] = weigh(weights, HEADER + unit * (input_count + room), inputs, memory, units)
        for unit in range(units):
            present = float(unit) < own_units
            state = multiply_add(noise, draw_where(present, stream) - 0.5, math.tanh(memory[units + unit]))
            memory[unit] = where(present, state, 0.0)
        for output in range(output_count):
            outputs[output] = weigh(weights, HEADER + (room + output) * (input_count + room), inputs, memory, units)

    return forward


def _build_sarsa(input_count: int, output_count: int) -> LearningCode:
    def update(constants: Rows, weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, feedback: Feedback) -> None:
        units, room = largest(weights[UNITS]), largest(weights[ROOM])
        value = value_of(feedback.chosen, outputs, output_count)
        step, decay = (
            td_step(constants, weights, memory[2 * room], value, feedback),
            constants[GAMMA] * constants[LAMBDA],
        )
        memory[2 * room] = value
        for output in range(output_count):
            first, traces = (
                HEADER + (room + output) * (input_count + room),
                2 * room + 1 + output * (input_count + room),
            )
            chosen = feedback.chosen == float(output)
            follow_traces(weights, first, memory, traces, inputs, input_count, step, decay, chosen)
            follow_traces(
                weights, first + input_count, memory, traces + input_count, memory, units, step, decay, chosen
            )

    return LearningCode(epsilon_greedy(output_count), update)


def _memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    length = weights.shape[1]
    if length >= HEADER and 0 <= weights[0, ROOM] <= length:
        room, units = int(weights[0, ROOM]), weights[:, UNITS]
        alike = (weights[:, ROOM] == room) & (units >= 0) & (units <= room)
        if alike.all() and row_length(room, inputs, outputs) == length:
            return 2 * room
    raise NearglueError(f"these weights are no echo state networks with {inputs} inputs and {outputs} outputs")


def _sarsa_memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    own = _memory_size(weights, inputs, outputs)
    return own + 1 + outputs * (inputs + own // 2)


def _deployed(row: Floats, inputs: int) -> Floats:
    units, room = int(row[UNITS]), int(row[ROOM])
    lines = row[HEADER:].reshape(1, -1, inputs + room)[:, :, : inputs + units]
    w_in, w, w_out = lines[:, :units, :inputs], lines[:, :units, inputs:], lines[:, room:]
    compact: Floats = pack_networks(np.array([units]), w_in, w, w_out, noise=0.0)[0]
    return compact


def _wiring(row: Floats, inputs: int, outputs: int) -> Wiring:
    return Wiring.of(numbered("input", inputs), row[HEADER:].reshape(-1, inputs + int(row[ROOM])))


_SARSA = LearningRule(_build_sarsa, _sarsa_memory_size, CONSTANT_COUNT, side_by_side=True)
ESN = PolicyKind(_build, _memory_size, _deployed, _SARSA, wiring=_wiring, size_column=UNITS)
