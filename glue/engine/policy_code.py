"""From an observation to an action: input scaling, the policy's own arithmetic, and action decoding."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Array, kernel_array
from nearglue.maths import Rows, clip, multiply_add, scramble, where
from nearglue.packing import Packer
from nearglue.population import Feedback, LearningCode, PolicyKind, Population


def stream_start(seed: int) -> int:
    """The salt keeps a policy's random numbers apart from the task's."""
    return scramble(seed ^ 0x5BD1E995)


def population_arrays(population: Population, real: type[np.generic]) -> list[Array]:
    """Copies of the weights, the input ranges and the learning constants, for a kernel."""
    constants = np.zeros(0) if population.learning is None else population.learning
    with np.errstate(over="ignore"):
        return [kernel_array(array, real) for array in (population.weights, population.input_ranges, constants)]


class Parts(NamedTuple):
    """Pointers to what a decision reads and writes."""

    weights: Rows
    ranges: Rows
    constants: Rows
    observation: Rows
    mask: Rows
    inputs: Rows
    memory: Rows
    outputs: Rows
    preferences: Rows
    stream: Rows
    action: Rows


def decision_code(
    kind: PolicyKind, input_count: int, action_packer: Packer, masked: bool, learns: bool
) -> Callable[[Parts, float, float], None]:
    """Return decide(parts, reward, continues). Without learning, `preferences` must be `outputs`."""
    forward = kind.build(input_count, action_packer.width)
    explore, update = (
        kind.learning.build(input_count, action_packer.width) if learns and kind.learning else _NO_LEARNING
    )
    columns, choices = action_packer.size, action_packer.choices
    first_output = np.cumsum(action_packer.widths) - action_packer.widths
    low, high = action_packer.low, action_packer.high
    centre, reach = action_packer.centre_and_reach()
    choose = _largest_allowed if masked else _largest

    def decide(parts: Parts, reward: float, continues: float) -> None:
        weights, ranges, constants, observation, mask, inputs, memory, outputs, preferences, stream, action = parts
        for index in range(input_count):
            bottom, top = ranges[2 * index], ranges[2 * index + 1]
            inputs[index] = 2.0 * ((observation[index] - bottom) / (top - bottom)) - 1.0
        forward(weights, inputs, memory, outputs, stream)
        explore(constants, outputs, preferences, stream)
        for column in range(columns):
            first = first_output[column]
            if choices[column]:
                action[column] = choose(preferences, mask, first, choices[column])
            else:
                value = multiply_add(reach[column], preferences[first], centre[column])
                action[column] = clip(value, low[column], high[column])
        greedy = choose(outputs, mask, 0, choices[0]) if learns else 0.0
        update(constants, weights, inputs, memory, outputs, Feedback(action[0], greedy, reward, continues))
        for column in range(columns):
            if choices[column]:
                action[column] = action[column] + low[column]

    return decide


_NO_LEARNING = LearningCode(
    explore=lambda constants, outputs, preferences, stream: None,
    update=lambda constants, weights, inputs, memory, outputs, feedback: None,
)


def _largest(outputs: Rows, mask: Rows, first: int, count: int) -> float:
    chosen, largest = 0.0, outputs[first]
    for option in range(1, count):
        better = outputs[first + option] > largest
        chosen = where(better, float(option), chosen)
        largest = where(better, outputs[first + option], largest)
    return chosen


def _largest_allowed(outputs: Rows, mask: Rows, first: int, count: int) -> float:
    """With no option allowed, the first is taken."""
    chosen, largest = -1.0, 0.0
    for option in range(count):
        better = (mask[first + option] > 0.0) & ((outputs[first + option] > largest) | (chosen < 0.0))
        chosen = where(better, float(option), chosen)
        largest = where(better, outputs[first + option], largest)
    return where(chosen < 0.0, 0.0, chosen)
