"""From an observation to an action: input scaling, the policy's own arithmetic, and action decoding."""

from collections.abc import Callable

import numpy as np

from nearglue.maths import Rows, clip, multiply_add, scramble, where
from nearglue.packing import Packer
from nearglue.population import PolicyKind


def stream_start(seed: int) -> int:
    """The salt keeps a policy's random numbers apart from the task's."""
    return scramble(seed ^ 0x5BD1E995)


def decision_code(kind: PolicyKind, input_count: int, action_packer: Packer, masked: bool) -> Callable[..., None]:
    """Return decide(weights, ranges, observation, mask, inputs, memory, outputs, stream, action)."""
    forward = kind.build(input_count, action_packer.width)
    columns, choices = action_packer.size, action_packer.choices
    first_output = np.cumsum(action_packer.widths) - action_packer.widths
    low, high = action_packer.low, action_packer.high
    centre, reach = action_packer.centre_and_reach()
    choose = _largest_allowed if masked else _largest

    def decide(
        weights: Rows,
        ranges: Rows,
        observation: Rows,
        mask: Rows,
        inputs: Rows,
        memory: Rows,
        outputs: Rows,
        stream: Rows,
        action: Rows,
    ) -> None:
        for index in range(input_count):
            bottom, top = ranges[2 * index], ranges[2 * index + 1]
            inputs[index] = 2.0 * ((observation[index] - bottom) / (top - bottom)) - 1.0
        forward(weights, inputs, memory, outputs, stream)
        for column in range(columns):
            first = first_output[column]
            if choices[column]:
                action[column] = low[column] + choose(outputs, mask, first, choices[column])
            else:
                value = multiply_add(reach[column], outputs[first], centre[column])
                action[column] = clip(value, low[column], high[column])

    return decide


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
