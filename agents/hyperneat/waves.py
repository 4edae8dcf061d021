"""Waves: steep sine nodes that a CPPN has from the start.

A node that NEAT adds is nearly linear, and small steps do not lead from there to a rule that treats close activities
differently. So waves are drawn whole, at first and as a mutation.
"""

from typing import NamedTuple

import numpy as np

from nearglue.agents.hyperneat.cppn_code import FUNCTIONS, SINE
from nearglue.agents.hyperneat.cppn_genes import FIRST_HIDDEN
from nearglue.agents.link_genes import LinkGenes
from nearglue.arrays import Flags, Floats

_DEPTH, _LARGEST_AMPLITUDE, _AMPLITUDE_SPAN = 0.5, 0.5, 50.0


class Waves(NamedTuple):
    """The weights into a wave are from -`frequency` to `frequency`."""

    number: int
    frequency: float

    @property
    def nodes(self) -> list[int]:
        return [FIRST_HIDDEN + len(FUNCTIONS) * wave + FUNCTIONS.index(SINE) for wave in range(self.number)]

    def founded(self, genes: LinkGenes, random: np.random.Generator) -> LinkGenes:
        """Give their depths and weights to the waves of first genomes."""
        into, out_of = genes.target >= FIRST_HIDDEN, genes.source >= FIRST_HIDDEN
        return genes._replace(
            source_depth=np.where(out_of, _DEPTH, genes.source_depth),
            target_depth=np.where(into, _DEPTH, genes.target_depth),
            weight=self._drawn(genes.weight, into, out_of, 1.0, random),
        )

    def redrawn(self, genes: LinkGenes, chosen: Flags, random: np.random.Generator) -> LinkGenes:
        """Replace one wave in each chosen genome. Most new ones are faint, and leave intact what the others do."""
        node, taken = random.choice(self.nodes, len(chosen))[genes.genome], chosen[genes.genome]
        into, out_of = taken & (genes.target == node), taken & (genes.source == node)
        return genes._replace(weight=self._drawn(genes.weight, into, out_of, _AMPLITUDE_SPAN, random))

    def _drawn(self, weights: Floats, into: Flags, out_of: Flags, span: float, random: np.random.Generator) -> Floats:
        drawn, outgoing = weights.copy(), int(out_of.sum())
        drawn[into] = self.frequency * random.uniform(-1, 1, into.sum())
        drawn[out_of] = _LARGEST_AMPLITUDE * random.uniform(-1, 1, outgoing) / span ** random.random(outgoing)
        return drawn
