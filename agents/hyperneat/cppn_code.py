"""Runs a CPPN for a block of links at once, both to build a network and in the iterated rule.

A program is a list of operations (target, source, weight) on the rows of a stage. A row is a node, with one item
per link. An operation adds `weight` times its source to its target; or, if the source is negative, applies
the function with that code to the target. The loops over links are innermost, so that they vectorise.
"""

import math

from nearglue.maths import Rows, multiply_add, where

BLOCK, SLACK = 64, 8  # a loop may run on into the slack, to fill its last vector
STRIDE = BLOCK + SLACK  # and rows a power of two apart would compete for the same cache lines
SINE, GAUSSIAN, SIGMOID, ABSOLUTE, IDENTITY = FUNCTIONS = -1, -2, -3, -4, -5

# The nodes that every CPPN has. Its outputs follow.
SOURCE_OUTPUT, TARGET_OUTPUT, WEIGHT, X1, Y1, X2, Y2, BIAS, INPUT_COUNT = range(9)
CHANGING_INPUTS = X1


def sigmoid(x: float) -> float:
    """2 / (1 + exp(-x)) - 1."""
    return math.tanh(0.5 * x)


def gaussian(x: float) -> float:
    """exp(-x * x), through the tanh that the search can vectorise."""
    rise = sigmoid(x * x)
    return (1.0 - rise) / (1.0 + rise)


def bounded(value: float, limit: float, if_nan: float) -> float:
    return where(value > limit, limit, where(value < -limit, -limit, where(value == value, value, if_nan)))


def run_program(program: Rows, first: int, stop: int, stage: Rows, stage_at: int, count: int) -> None:
    operation = first
    while operation < stop:
        target, source = stage_at + STRIDE * int(program[operation]), int(program[operation + 1])
        if source >= 0 and _begins_three_terms(program, operation, stop):
            _add_three_terms(program, operation, stage, stage_at, target, count)
            operation += 6
        elif source >= 0:
            origin, weight = stage_at + STRIDE * source, program[operation + 2]
            for link in range(count):
                stage[target + link] = multiply_add(weight, stage[origin + link], stage[target + link])
        elif source == SINE:
            for link in range(count):
                stage[target + link] = math.sin(stage[target + link])
        elif source == GAUSSIAN:
            for link in range(count):
                stage[target + link] = gaussian(stage[target + link])
        elif source == SIGMOID:
            for link in range(count):
                stage[target + link] = sigmoid(stage[target + link])
        elif source == ABSOLUTE:
            for link in range(count):
                stage[target + link] = abs(stage[target + link])
        operation += 3


def _begins_three_terms(program: Rows, at: int, stop: int) -> bool:
    if at + 9 > stop:
        return False
    same_target: bool = (program[at + 3] == program[at]) & (program[at + 6] == program[at])
    return same_target and (program[at + 4] >= 0.0) & (program[at + 7] >= 0.0)


def _add_three_terms(program: Rows, at: int, stage: Rows, stage_at: int, target: int, count: int) -> None:
    """Rounds as three operations do, with a third of the stores."""
    first, first_weight = stage_at + STRIDE * int(program[at + 1]), program[at + 2]
    second, second_weight = stage_at + STRIDE * int(program[at + 4]), program[at + 5]
    third, third_weight = stage_at + STRIDE * int(program[at + 7]), program[at + 8]
    for link in range(count):
        total = multiply_add(first_weight, stage[first + link], stage[target + link])
        total = multiply_add(second_weight, stage[second + link], total)
        stage[target + link] = multiply_add(third_weight, stage[third + link], total)
