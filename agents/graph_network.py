"""Networks of any topology with NEAT's sigmoid, and Q-learning on them by backpropagation.

Slots hold the nodes' values: the inputs, a bias of 1, the outputs, then the hidden nodes. After its header,
a row of weights has a flag per output, and then links (source slot, target slot, weight), those of one target
together. Nodes are updated in that order, so a link from a later node carries the last step's value.

An output is its node's summed input, or with its flag, the node's value stretched to [-1, 1]. Discrete
actions use the sums: they rank the options as the values do, and no sigmoid saturates them into a tie.
"""

import math

import numpy as np

from nearglue.agents.temporal_difference import CONSTANT_COUNT, epsilon_greedy, td_step, value_of
from nearglue.arrays import Flags, Floats, Ints
from nearglue.errors import NearglueError
from nearglue.maths import Rows, multiply_add
from nearglue.population import Feedback, Forward, LearningCode, LearningRule, PolicyKind, Wiring, numbered

OUTPUTS, SLOTS, LINKS, HEADER = range(1, 5)
STEEPNESS = 4.9


def pack_graphs(slots: Ints, squashed: Flags, network: Ints, links: Floats) -> tuple[Floats, Ints]:
    """Rows of weights from links that are sorted by `network`; and the column of each link's weight."""
    counts = np.bincount(network, minlength=len(slots))
    first = HEADER + len(squashed)
    rows = np.zeros((len(slots), first + 3 * counts.max()))
    rows[:, OUTPUTS], rows[:, SLOTS], rows[:, LINKS], rows[:, HEADER:first] = len(squashed), slots, counts, squashed
    columns = first + 3 * (np.arange(len(network)) - (np.cumsum(counts) - counts)[network])
    rows[network[:, None], columns[:, None] + np.arange(3)] = links
    return rows, columns + 2


def _build(input_count: int, output_count: int) -> Forward:
    first, first_output = HEADER + output_count, input_count + 1

    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        for index in range(input_count):
            memory[index] = inputs[index]
        memory[input_count] = 1.0
        for output in range(output_count):
            outputs[output] = 0.0
        total, end = 0.0, first + 3 * int(weights[LINKS])
        for link in range(first, end, 3):
            total = multiply_add(weights[link + 2], memory[int(weights[link])], total)
            if link + 3 == end or weights[link + 4] != weights[link + 1]:
                target, stretched = int(weights[link + 1]), math.tanh(STEEPNESS / 2.0 * total)
                memory[target] = multiply_add(0.5, stretched, 0.5)
                if target < first_output + output_count:
                    outputs[target - first_output] = stretched if weights[HEADER + target - first_output] else total
                total = 0.0

    return forward


def _build_q_learning(input_count: int, output_count: int) -> LearningCode:
    first, first_output = HEADER + output_count, input_count + 1

    def update(constants: Rows, weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, feedback: Feedback) -> None:
        """After the values, memory holds those of the last step, the errors, and the last option and its value."""
        slots = int(weights[SLOTS])
        earlier, errors, last = slots, 2 * slots, 3 * slots
        step = td_step(constants, weights, memory[last + 1], value_of(feedback.greedy, outputs, output_count), feedback)
        memory[errors + first_output + int(memory[last])] = step
        for link in range(first + 3 * int(weights[LINKS]) - 3, first - 1, -3):
            source, target = int(weights[link]), int(weights[link + 1])
            error, value = memory[errors + target], memory[earlier + target]
            if target >= first_output + output_count:
                error *= STEEPNESS * value * (1.0 - value)
            memory[errors + source] += error * weights[link + 2]
            weights[link + 2] += error * memory[earlier + source]
        for slot in range(slots):
            memory[earlier + slot], memory[errors + slot] = memory[slot], 0.0
        memory[last], memory[last + 1] = feedback.chosen, value_of(feedback.chosen, outputs, output_count)

    return LearningCode(epsilon_greedy(output_count), update)


def _memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    room, rest = divmod(weights.shape[1] - HEADER - outputs, 3)
    if room >= 0 and not rest:
        slots, counts = weights[:, SLOTS, None], weights[:, LINKS, None]
        sources, targets = weights[:, HEADER + outputs :: 3], weights[:, HEADER + outputs + 1 :: 3]
        sized = (
            (slots > inputs + outputs) & (slots <= inputs + 1 + outputs + 2 * room) & (counts >= 0) & (counts <= room)
        )
        inside = (sources >= 0) & (sources <= slots - 1) & (targets >= inputs + 1) & (targets <= slots - 1)
        whole = (slots % 1 == 0) & (weights[:, OUTPUTS, None] == outputs) if sized.all() else sized
        if whole.all() and (inside | (np.arange(room) >= counts)).all():
            return int(slots.max())
    raise NearglueError(f"these weights are no graph networks with {inputs} inputs and {outputs} outputs")


def _deployed(row: Floats, inputs: int) -> Floats:
    return row[: HEADER + int(row[OUTPUTS]) + 3 * int(row[LINKS])].copy()


def _wiring(row: Floats, inputs: int, outputs: int) -> Wiring:
    links = _deployed(row, inputs)[HEADER + outputs :].reshape(-1, 3)
    return Wiring.by_slots([*numbered("input", inputs), "bias"], outputs, int(row[SLOTS]), links)


GRAPH = PolicyKind(
    _build,
    _memory_size,
    _deployed,
    LearningRule(_build_q_learning, lambda *networks: 3 * _memory_size(*networks) + 2, CONSTANT_COUNT),
    wiring=_wiring,
)
