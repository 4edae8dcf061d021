"""The baseline that every learner must beat."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic.dataclasses import dataclass

from nearglue.contract import NO_EXTRAS, Learner, Rules, TaskSpec
from nearglue.maths import Rows, draw
from nearglue.population import Forward, PolicyKind, Population


def _build(input_count: int, output_count: int) -> Forward:
    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        for output in range(output_count):
            outputs[output] = 2.0 * draw(stream) - 1.0

    return forward


RANDOM = PolicyKind(_build, memory_size=lambda weights, inputs, outputs: 0)


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class RandomAgent(Learner):
    """Takes a uniformly random action among those allowed."""

    def random_episodes(self, rules: Rules) -> int:
        return 0

    def init(self, spec: TaskSpec) -> None:
        self._population = Population("random", np.zeros((1, 0)), spec.observations.input_ranges())

    def ask(self) -> Population:
        return self._population

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        self._population = self._population.row(0)
        return {}

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass
