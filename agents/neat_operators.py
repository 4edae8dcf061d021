"""NEAT's crossover and mutations. Time and memory are linear in the genes, up to a logarithm for sorting."""

import numpy as np

from nearglue.agents.link_genes import LinkGenes, find
from nearglue.arrays import Flags

Random = np.random.Generator
Gene = tuple[int, int, int, int, float, float, float, bool]

_P_STAYS_DISABLED, _P_REDRAW, _LINK_TRIES = 0.75, 0.1, 20


def cross(
    fitter: LinkGenes, other: LinkGenes, crossed: Flags, averaged: Flags, tied: Flags, random: Random
) -> LinkGenes:
    """Genome i of the result is `fitter`'s, crossed with `other`'s where `crossed[i]`."""
    place, matched = find(other.keys(), fitter.keys())
    child, (side, revival, coin) = fitter.genome, random.random((3, len(matched)))
    blends, theirs = matched & crossed[child], other.weight[place]
    mixed = np.where(averaged[child], (fitter.weight + theirs) / 2, np.where(side < 0.5, fitter.weight, theirs))
    disabled = ~fitter.enabled | (blends & ~other.enabled[place])
    enabled = np.where(crossed[child], ~disabled | (revival >= _P_STAYS_DISABLED), fitter.enabled)
    genes = fitter._replace(weight=np.where(blends, mixed, fitter.weight), enabled=enabled)

    # Between equals, each unmatched gene of either parent has an even chance.
    either = tied & crossed
    offered = either[other.genome] & ~find(fitter.keys(), other.keys())[1] & (random.random(len(other.genome)) < 0.5)
    genes = genes.rows(matched | ~either[child] | (coin < 0.5))
    if not offered.any():
        return genes
    genes = LinkGenes.joined(genes, other.rows(offered))
    order = np.lexsort((genes.target, genes.source, genes.genome))  # a link may have arisen twice, in two generations
    is_new = np.diff(np.stack([genes.genome, genes.source, genes.target])[:, order], prepend=-1).any(axis=0)
    return genes.rows(np.sort(order[is_new]))


def mutate_weights(genes: LinkGenes, chosen: Flags, power: float, limit: float, random: Random) -> LinkGenes:
    change, redrawn = random.uniform(-power, power, len(genes.weight)), random.random(len(genes.weight)) < _P_REDRAW
    changed = np.clip(change + ~redrawn * genes.weight, -limit, limit)
    return genes._replace(weight=np.where(chosen[genes.genome], changed, genes.weight))


class Innovations:
    """Numbers one generation's new structure. The same change in two genomes gets the same numbers."""

    def __init__(self, next_innovation: int, next_node: int) -> None:
        self.next_innovation, self.next_node = next_innovation, next_node
        self._links: dict[tuple[int, int], int] = {}
        self._splits: dict[int, int] = {}

    def link(self, source: int, target: int) -> int:
        if (source, target) not in self._links:
            self._links[source, target] = self.next_innovation
            self.next_innovation += 1
        return self._links[source, target]

    def node_splitting(self, innovation: int) -> int:
        if innovation not in self._splits:
            self._splits[innovation] = self.next_node
            self.next_node += 1
        return self._splits[innovation]


def add_node(own: LinkGenes, bias: int, innovations: Innovations, random: Random) -> list[Gene]:
    """Disable a link of one genome, in place, and return the two genes that replace it."""
    candidates = np.flatnonzero(own.enabled & (own.source != bias))  # a node fed by the bias alone is a constant
    if not len(candidates):
        return []
    split = candidates[random.integers(len(candidates))]
    genome, innovation, source, target, source_depth, target_depth, weight, _ = (column[split].item() for column in own)
    own.enabled[split] = False
    node, depth = innovations.node_splitting(innovation), (source_depth + target_depth) / 2
    return [
        (genome, innovations.link(source, node), source, node, source_depth, depth, 1.0, True),
        (genome, innovations.link(node, target), node, target, depth, target_depth, weight, True),
    ]


def add_link(own: LinkGenes, innovations: Innovations, weight: float, recurrent: bool, random: Random) -> list[Gene]:
    """Return a gene that joins two unjoined nodes of one genome, if a few tries find such a pair."""
    sources, targets = own.source.tolist(), own.target.tolist()
    depths = dict(zip(sources + targets, [*own.source_depth.tolist(), *own.target_depth.tolist()], strict=True))
    nodes, receivers = list(depths), [node for node, depth in depths.items() if depth > 0]
    joined = set(zip(sources, targets, strict=True))
    for first, second in random.random((_LINK_TRIES, 2)).tolist():
        source, target = nodes[int(first * len(nodes))], receivers[int(second * len(receivers))]
        backward = (depths[source], source) >= (depths[target], target)
        if (backward if recurrent else depths[source] < depths[target]) and (source, target) not in joined:
            number = innovations.link(source, target)
            return [(int(own.genome[0]), number, source, target, depths[source], depths[target], weight, True)]
    return []
