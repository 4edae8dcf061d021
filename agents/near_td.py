"""NEAR with Sarsa(lambda) on the readout, and the baseline that learns on reservoirs without evolving them."""

from dataclasses import replace

import numpy as np
from pydantic.dataclasses import dataclass

from nearglue.agents.esn import readouts
from nearglue.agents.near import NearPS, Units
from nearglue.agents.reservoirs import Reservoirs
from nearglue.agents.species import Parents
from nearglue.agents.steady_learner import SteadyLearner
from nearglue.agents.temporal_difference import ValueLearner, require_one_choice
from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, NonNegative, PopulationSize, Probability, TaskSpec
from nearglue.population import Population


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class _NearTD(NearPS, ValueLearner):
    trace_decay: Probability = 0.0

    def init(self, spec: TaskSpec) -> None:
        require_one_choice(spec)
        super().init(spec)

    def _express(self) -> Population:
        return replace(super()._express(), learning=self._constants(self.trace_decay))


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NearTDL(_NearTD):
    """Lamarckian NEAR: readouts are learned by Sarsa, and the children inherit what was learned."""

    def keep_learning(self, weights: Floats) -> None:
        learned, w_out = readouts(weights, self._inputs), self._genomes.w_out.copy()
        w_out[:, :, : learned.shape[2]] = learned
        self._genomes = self._genomes._replace(w_out=w_out)


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NearTDD(_NearTD):
    """Darwinian NEAR: readouts are learned by Sarsa, from a fresh draw in each generation."""

    def _breed(self, parents: Parents, fitness: Floats, random: np.random.Generator) -> None:
        super()._breed(parents, fitness, random)
        w_out = self._genomes.w_out
        used = np.arange(w_out.shape[2]) < self._inputs + self._genomes.units[:, None, None]
        w_out[:] = np.where(used, random.uniform(-1, 1, w_out.shape), 0.0)


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class EsnTD(SteadyLearner):
    """Random echo state networks whose readouts are learned by Sarsa. Nothing evolves."""

    population: PopulationSize = 100
    units: Units = 5
    noise: NonNegative = 1e-7
    trace_decay: Probability = 0.0

    def _first_networks(self, inputs: int, outputs: int, random: np.random.Generator) -> tuple[str, Floats]:
        return "esn", Reservoirs.founded(self.population, self.units, inputs, outputs, random).networks(self.noise)
