"""NEAT's genomes: one table of link genes for the whole population, sorted by genome and innovation number.

Nodes are numbered: the inputs, the bias, the outputs, then hidden nodes as they arise. Each has a fixed depth,
0 for inputs and 1 for outputs, and a new node lies midway along the link that it splits. Nodes are updated by
depth, then by number, so no crossover can make the order ambiguous; a link that runs against it is recurrent.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from nearglue.agents.graph_network import pack_graphs
from nearglue.arrays import Array, Flags, Floats, Ints

_INNOVATION_BITS = 40


class LinkGenes(NamedTuple):
    genome: Ints
    innovation: Ints
    source: Ints
    target: Ints
    source_depth: Floats
    target_depth: Floats
    weight: Floats
    enabled: Flags

    @classmethod
    def founded(cls, sources: Ints, targets: Ints, weights: Floats) -> Self:
        """Genomes that all have these links from inputs to outputs: as many as there are `weights` for."""
        genome, innovation = np.divmod(np.arange(len(weights)), len(sources))
        ends, depths = (sources[innovation], targets[innovation]), np.zeros(len(weights))
        return cls(genome, innovation, *ends, depths, depths + 1, weights, genome >= 0)

    @classmethod
    def joined(cls, *tables: "LinkGenes") -> Self:
        both = cls._make(np.concatenate(columns) for columns in zip(*tables, strict=True))
        return both.rows(np.argsort(both.keys(), kind="stable"))

    @classmethod
    def from_table(cls, table: Floats) -> Self:
        kinds: list[Any] = [np.int64] * 4 + [np.float64] * 3 + [np.bool_]
        return cls._make(column.astype(kind) for column, kind in zip(table.reshape(-1, 8).T, kinds, strict=True))

    def table(self) -> Floats:
        return np.stack(self, axis=1, dtype=np.float64)

    def rows(self, chosen: Array | slice) -> Self:
        return type(self)._make(column[chosen] for column in self)

    def keys(self) -> Ints:
        return (self.genome << _INNOVATION_BITS) | self.innovation

    def span(self, genome: int) -> slice:
        return slice(*np.searchsorted(self.genome, [genome, genome + 1]))

    def copies(self, parents: Ints) -> Self:
        """A table whose genome i is a copy of `parents[i]`."""
        sizes = np.bincount(self.genome)
        child = np.repeat(np.arange(len(parents)), sizes[parents])
        shift = np.cumsum(sizes)[parents] - np.cumsum(sizes[parents])
        return self.rows(np.arange(len(child)) + shift[child])._replace(genome=child)

    def hidden_counts(self, first_hidden: int) -> Ints:
        """For each genome, with the nodes whose links are all disabled."""
        ends = np.stack([self.source, self.target])
        nodes = np.unique(((self.genome << _INNOVATION_BITS) | ends)[ends >= first_hidden])
        return np.bincount(nodes >> _INNOVATION_BITS, minlength=self.genome[-1] + 1)

    def distances(
        self, other: "LinkGenes", c_excess: float, c_disjoint: float, c_weight: float, normalised: bool
    ) -> Floats:
        """From every genome to the single genome `other`. If `normalised`, unmatched genes count by their share."""
        place, matched = find(other.innovation, self.innovation)
        sizes, matches = np.bincount(self.genome), np.bincount(self.genome, matched)
        newest = self.innovation[np.cumsum(sizes) - 1]
        excess = np.bincount(self.genome, self.innovation > other.innovation[-1])
        excess += len(other.innovation) - np.searchsorted(other.innovation, newest, side="right")
        disjoint = sizes + len(other.innovation) - 2 * matches - excess
        gaps = np.bincount(self.genome, matched * np.abs(self.weight - other.weight[place]))
        larger = np.maximum(sizes, len(other.innovation))
        unmatched = (c_excess * excess + c_disjoint * disjoint) / (larger if normalised else 1)
        distances: Floats = unmatched + c_weight * gaps / np.maximum(matches, 1)
        return distances

    def update_order(self, first_hidden: int) -> tuple[Ints, Ints, Ints]:
        """The enabled genes in the order of updating; their ends, with each genome's hidden nodes numbered
        from `first_hidden` without gaps; and how many of those each genome has.
        """
        order = np.lexsort((self.target, self.target_depth, self.genome))
        order = order[self.enabled[order]]
        genome, ends = self.genome[order], np.stack([self.source[order], self.target[order]])
        hidden, keys = ends >= first_hidden, (genome << _INNOVATION_BITS) | ends
        nodes = np.unique(keys[hidden])
        sizes = np.bincount(nodes >> _INNOVATION_BITS, minlength=self.genome[-1] + 1)
        slots = np.where(hidden, first_hidden + np.searchsorted(nodes, keys) - (np.cumsum(sizes) - sizes)[genome], ends)
        return order, slots, sizes

    def networks(self, inputs: int, squashed: Flags) -> tuple[Floats, Ints, Ints]:
        """Rows of weights; then the enabled genes in the rows' order, and the column of each one's weight."""
        first_hidden = inputs + 1 + len(squashed)
        order, slots, sizes = self.update_order(first_hidden)
        links = np.stack([*slots, self.weight[order]], 1)
        rows, columns = pack_graphs(first_hidden + sizes, squashed, self.genome[order], links)
        return rows, order, columns


def find(sorted_keys: Ints, keys: Ints) -> tuple[Ints, Flags]:
    """Where each key is, and whether it is there at all."""
    place = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return place, sorted_keys[place] == keys
