"""NEAT (Stanley and Miikkulainen, 2002), and NEAT+Q (Whiteson and Stone, 2006)."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.link_genes import LinkGenes
from nearglue.agents.neat_search import NeatSearch
from nearglue.agents.temporal_difference import ValueLearner, require_one_choice
from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, NonNegative, Probability, TaskSpec
from nearglue.population import Population


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Neat(NeatSearch):
    """NEAT: evolves a network's topology and weights, from one without hidden nodes."""

    bias: bool = True
    unsigned_inputs: bool = False
    p_recurrent: Probability = 0.2

    def init(self, spec: TaskSpec) -> None:
        self._squashed = np.repeat(spec.actions.choices == 0, spec.actions.widths)
        super().init(spec)

    def _found(self, random: np.random.Generator) -> None:
        sources, first_hidden = self._inputs + self.bias, self._inputs + 1 + self._outputs
        size = sources * self._outputs
        self._check_genome_size(size)
        weights = random.uniform(-self.weight_power, self.weight_power, self.population * size)
        source, output = np.divmod(np.arange(size), self._outputs)
        genes = LinkGenes.founded(source, self._inputs + 1 + output, weights)
        self._begin(genes, self._inputs, first_hidden, self.p_recurrent)

    def _express(self) -> Population:
        rows, *self._weight_places = self._genes.networks(self._inputs, self._squashed)
        low, high = self._input_ranges.T
        ranges = np.stack([low - (high - low), high], axis=1) if self.unsigned_inputs else self._input_ranges
        return Population("graph", rows, ranges)


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NeatQ(Neat, ValueLearner):
    """NEAT+Q: evolves feed-forward networks that learn action values by Q-learning."""

    alpha: NonNegative = 1e-5
    weight_limit: Annotated[float, Field(gt=0)] = 1e5  # action values are as large as returns
    p_recurrent: Annotated[float, Field(ge=0, le=0)] = 0.0
    lamarckian: bool = False

    def init(self, spec: TaskSpec) -> None:
        require_one_choice(spec)
        super().init(spec)

    def _express(self) -> Population:
        return replace(super()._express(), learning=self._constants())

    def keep_learning(self, weights: Floats) -> None:
        if self.lamarckian:
            (genes, columns), weight = self._weight_places, self._genes.weight.copy()
            weight[genes] = weights[self._genes.genome[genes], columns]
            self._genes = self._genes._replace(weight=weight)
