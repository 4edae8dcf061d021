"""Sarsa(lambda) with replacing traces on offset tilings. Where the tiles are too many, they share weights by hash.

After its header, a row of weights is the table: one weight per tile and action.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.steady_learner import SteadyLearner
from nearglue.agents.temporal_difference import CONSTANT_COUNT, GAMMA, LAMBDA, epsilon_greedy, td_step, value_of
from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, NonNegative, Probability
from nearglue.errors import NearglueError
from nearglue.maths import Rows
from nearglue.population import Feedback, Forward, LearningCode, LearningRule, PolicyKind

TILINGS, TILES, SIZE, HEADER = range(1, 5)
MAX_SIZE, MAX_COUNT = 262_139, 1000  # the size is a prime, so that shared weights are spread evenly
FAINTEST_TRACE = 1e-3

Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class TileCoding(SteadyLearner):
    """Sarsa(lambda) with tile coding."""

    alpha: NonNegative = 0.3  # shared among the tilings
    epsilon: Probability = 0.0
    tilings: Count = 8
    tiles: Count = 8

    def _first_networks(self, inputs: int, outputs: int, random: np.random.Generator) -> tuple[str, Floats]:
        size = min(self.tilings * outputs * (self.tiles + 1) ** inputs, MAX_SIZE)
        return "tiles", np.concatenate([[0, self.tilings, self.tiles, size], np.zeros(size)])[None]


def _build(input_count: int, output_count: int) -> Forward:
    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        """Leaves each tiling's active tile in memory."""
        tilings, tiles, size = int(weights[TILINGS]), int(weights[TILES]), int(weights[SIZE])
        for output in range(output_count):
            outputs[output] = 0.0
        for tiling in range(tilings):
            tile = tiling
            for index in range(input_count):
                shift = float(tiling * (2 * index + 1) % tilings) / float(tilings)  # odd steps avoid the diagonal
                place = (inputs[index] + 1.0) * 0.5 * float(tiles) + shift
                tile = (tile * (tiles + 1) + (int(min(place, float(tiles))) if place > 0.0 else 0)) % size
            memory[tiling] = tile
            for output in range(output_count):
                outputs[output] += weights[HEADER + (tile * output_count + output) % size]

    return forward


def _build_sarsa(input_count: int, output_count: int) -> LearningCode:
    def update(constants: Rows, weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, feedback: Feedback) -> None:
        """After the tiles, memory holds the last value, then a count and a list of the live traces, then all traces."""
        tilings, size = int(weights[TILINGS]), int(weights[SIZE])
        listed, traces = tilings + 2, tilings + 2 + size
        value = value_of(feedback.chosen, outputs, output_count)
        step = td_step(constants, weights, memory[tilings], value, feedback) / float(tilings)
        live = 0
        for entry in range(int(memory[tilings + 1])):
            index = int(memory[listed + entry])
            weights[HEADER + index] += step * memory[traces + index]
            memory[traces + index] *= constants[GAMMA] * constants[LAMBDA]
            if memory[traces + index] >= FAINTEST_TRACE:
                memory[listed + live] = index
                live += 1
            else:
                memory[traces + index] = 0.0
        for tiling in range(tilings):
            index = (int(memory[tiling]) * output_count + int(feedback.chosen)) % size
            if memory[traces + index] == 0.0:
                memory[listed + live] = index
                live += 1
            memory[traces + index] = 1.0
        memory[tilings], memory[tilings + 1] = value, live

    return LearningCode(epsilon_greedy(output_count), update)


def _memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    size, counts = weights.shape[1] - HEADER, weights[:, TILINGS:SIZE]
    if not (
        1 <= size <= MAX_SIZE and (weights[:, SIZE] == size).all() and ((counts >= 1) & (counts <= MAX_COUNT)).all()
    ):
        raise NearglueError("these weights are no tile codings")
    return int(weights[:, TILINGS].max())


def _sarsa_memory_size(weights: Floats, inputs: int, outputs: int) -> int:
    return _memory_size(weights, inputs, outputs) + 2 + 2 * int(weights[0, SIZE])


TILE_CODING = PolicyKind(
    _build, _memory_size, learning=LearningRule(_build_sarsa, _sarsa_memory_size, CONSTANT_COUNT), simd=False
)
