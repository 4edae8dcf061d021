"""Value learners that do not evolve: the same networks go on learning from one generation to the next."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic.dataclasses import dataclass

from nearglue.agents.temporal_difference import ValueLearner, require_one_choice
from nearglue.arrays import Floats, checked
from nearglue.contract import NO_EXTRAS, Probability, TaskSpec
from nearglue.population import Population
from nearglue.seeds import Purpose, stream


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class SteadyLearner(ValueLearner):
    trace_decay: Probability = 0.9

    def init(self, spec: TaskSpec) -> None:
        require_one_choice(spec)
        random = stream(spec.seed, Purpose.FOUNDING)
        kind, weights = self._first_networks(spec.observations.width, spec.actions.width, random)
        ranges = spec.observations.input_ranges(spec.rules.input_ranges)
        self._networks, self._learned = Population(kind, weights, ranges, self._constants(self.trace_decay)), weights

    def ask(self) -> Population:
        return self._networks

    def keep_learning(self, weights: Floats) -> None:
        self._learned = weights

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        self._networks = replace(self._networks, weights=self._learned)
        return {}

    def state(self) -> dict[str, Any]:
        return {"weights": self._networks.weights, "input_ranges": self._networks.input_ranges}

    def restore(self, state: dict[str, Any]) -> None:
        self._learned = checked("weights", state["weights"], self._networks.weights.shape)
        self._networks = replace(self._networks, weights=self._learned, input_ranges=state["input_ranges"])

    @abstractmethod
    def _first_networks(self, inputs: int, outputs: int, random: np.random.Generator) -> tuple[str, Floats]:
        """The policy kind, and a row of weights per network."""
