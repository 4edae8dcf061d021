"""Sarsa(lambda) on the Fourier basis cos(pi c.s), with s in [0, 1] and a step of alpha / |c|.

After its header, a row of weights holds each feature's c and step scale, and then a line per action.
"""

import math
from itertools import combinations, product
from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.steady_learner import SteadyLearner
from nearglue.agents.temporal_difference import (
    CONSTANT_COUNT,
    GAMMA,
    LAMBDA,
    epsilon_greedy,
    follow_traces,
    td_step,
    value_of,
)
from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, NonNegative, Probability
from nearglue.errors import NearglueError
from nearglue.maths import Rows, multiply_add
from nearglue.population import Feedback, Forward, LearningCode, LearningRule, PolicyKind

FEATURES, HEADER = 1, 2
MAX_FEATURES = 2000


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Fourier(SteadyLearner):
    """Sarsa(lambda) on a Fourier basis."""

    alpha: NonNegative = 0.001
    epsilon: Probability = 0.0
    order: Annotated[int, Field(ge=1, le=MAX_FEATURES)] = 3

    def _first_networks(self, inputs: int, outputs: int, random: np.random.Generator) -> tuple[str, Floats]:
        basis = frequencies(inputs, self.order)
        table = np.column_stack([basis, 1 / np.maximum(np.linalg.norm(basis, axis=1), 1)])
        return "fourier", np.concatenate([[0, len(basis)], table.ravel(), np.zeros(outputs * len(basis))])[None]


def frequencies(inputs: int, order: int) -> Floats:
    """All of {0..order}^inputs; if those are too many, the ones that join as many inputs as still fit."""
    if 1 + inputs * order > MAX_FEATURES:
        raise NearglueError(f"a Fourier basis of order {order} on {inputs} inputs has over {MAX_FEATURES} features")
    basis: list[Floats] = []
    for joined in range(inputs + 1):
        if len(basis) + math.comb(inputs, joined) * order**joined > MAX_FEATURES:
            break
        for columns, values in product(
            combinations(range(inputs), joined), product(range(1, order + 1), repeat=joined)
        ):
            basis.append(np.zeros(inputs))
            basis[-1][list(columns)] = values
    return np.array(basis)


def _build(input_count: int, output_count: int) -> Forward:
    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        count = int(weights[FEATURES])
        for feature in range(count):
            phase = 0.0
            for index in range(input_count):
                phase = multiply_add(weights[HEADER + feature * (input_count + 1) + index], inputs[index] + 1.0, phase)
            memory[feature] = phase
        for feature in range(count):  # a loop of its own vectorises
            memory[feature] = math.cos(0.5 * math.pi * memory[feature])
        for output in range(output_count):
            total, first = 0.0, HEADER + count * (input_count + 1 + output)
            for feature in range(count):
                total = multiply_add(weights[first + feature], memory[feature], total)
            outputs[output] = total

    return forward


def _build_sarsa(input_count: int, output_count: int) -> LearningCode:
    def update(constants: Rows, weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, feedback: Feedback) -> None:
        count, value = int(weights[FEATURES]), value_of(feedback.chosen, outputs, output_count)
        step, decay = td_step(constants, weights, memory[count], value, feedback), constants[GAMMA] * constants[LAMBDA]
        memory[count] = value
        for feature in range(count):  # the traces carry each feature's own step size
            memory[feature] *= weights[HEADER + feature * (input_count + 1) + input_count]
        for output in range(output_count):
            first, traces = HEADER + count * (input_count + 1 + output), count * (1 + output) + 1
            follow_traces(weights, first, memory, traces, memory, count, step, decay, feedback.chosen == float(output))

    return LearningCode(epsilon_greedy(output_count), update)


def _memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    count, rest = divmod(weights.shape[1] - HEADER, inputs + 1 + outputs)
    if count < 0 or rest or (weights[:, FEATURES] != count).any():
        raise NearglueError(f"these weights are no Fourier bases with {inputs} inputs and {outputs} outputs")
    return int(count)


def _sarsa_memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    return _memory_size(weights, inputs, outputs) * (1 + outputs) + 1


FOURIER = PolicyKind(
    _build, _memory_size, learning=LearningRule(_build_sarsa, _sarsa_memory_size, CONSTANT_COUNT), simd=False
)
