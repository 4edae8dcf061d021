"""CPPNs as NEAT's link genes: the first ones, those that a user gives, and their programs.

Nodes are numbered: the inputs, the rules' outputs, the outputs for weights and biases, and from `FIRST_HIDDEN` the
hidden nodes. A hidden node's number picks its function, so no gene has to. Outputs are their plain sums.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearglue.agents.hyperneat.cppn_code import BIAS, CHANGING_INPUTS, FUNCTIONS, INPUT_COUNT, X1, X2, Y1, Y2
from nearglue.agents.hyperneat.wiring import NO_BIAS, Group, Wiring
from nearglue.agents.link_genes import LinkGenes
from nearglue.arrays import Floats, Ints
from nearglue.errors import NearglueError

FIRST_HIDDEN = 100_000
COORDINATES = X1, Y1, X2, Y2
_LARGEST_NUMBER = 2**32

Senses = dict[int, list[int]]  # for each output, the coordinates that can matter to it


class Cppn(NamedTuple):
    """A row of `program` is an operation on nodes below `nodes`."""

    program: Floats
    nodes: int


def senses_of(wiring: Wiring) -> tuple[Senses, Senses]:
    """For weights and for biases. A coordinate that is always 0, such as y on a line, would only waste mutations."""
    weights, biases, off_centre = {}, {}, wiring.positions != 0
    for group in map(Group._make, wiring.groups.tolist()):
        ends = wiring.sources[group.start : group.stop], slice(group.first_target, sum(group[:2]))
        used = np.concatenate([off_centre[slots].any(axis=0) for slots in ends])
        weights[group.weight_output] = np.array(COORDINATES)[used].tolist()
        if group.bias_output != NO_BIAS:
            biases[group.bias_output] = [node for node in weights[group.weight_output] if node >= X2]
    return weights, biases


def first_links(senses: Senses, iterated: list[int], hidden: list[int]) -> Ints:
    """The sources and the targets of the first CPPNs. The outputs in `iterated` also see activity.

    Each `hidden` node lies between all the inputs that are in use and all the outputs.
    """
    links = [(source, output) for output, sources in senses.items() for source in [*sources, BIAS]]
    links += [(source, output) for output in iterated for source in range(CHANGING_INPUTS)]
    inputs = sorted({source for source, _ in links})
    for node in hidden:
        links += [(source, node) for source in inputs] + [(node, output) for output in senses]
    return np.array(links).T


def checked_genes(table: Floats, output_stop: int) -> LinkGenes:
    """The genomes of a table from outside, for a substrate whose CPPN outputs end at `output_stop`."""
    numbers = table[:, :4]
    if not (np.isfinite(table).all() and ((numbers >= 0) & (numbers < _LARGEST_NUMBER) & (numbers % 1 == 0)).all()):
        raise NearglueError("a CPPN's genes must be finite, and begin with four whole numbers, 0 or more")
    genomes = np.unique(table[:, 0], return_inverse=True)[1]
    genes = LinkGenes.joined(LinkGenes.from_table(table)._replace(genome=genomes))
    sends = (genes.source < INPUT_COUNT) | (genes.source >= FIRST_HIDDEN)
    receives = (genes.target >= INPUT_COUNT) & ((genes.target < output_stop) | (genes.target >= FIRST_HIDDEN))
    if not (sends & receives & (genes.source_depth <= genes.target_depth)).all():
        raise NearglueError("a CPPN's genes must lead from inputs towards the outputs that this substrate has")
    if not np.diff(genes.keys()).all() or np.unique(genes.innovation, return_counts=True)[1].max() <= genomes.max():
        raise NearglueError("CPPNs must have a gene in common, and none of them any gene twice")
    return genes


def cppns(genes: LinkGenes, output_stop: int) -> Iterator[Cppn]:
    order, slots, hidden_counts = genes.update_order(FIRST_HIDDEN)
    source, target = np.where(slots < FIRST_HIDDEN, slots, slots - FIRST_HIDDEN + output_stop)
    genome, node = genes.genome[order], genes.target[order]
    complete = np.diff(np.stack([genome, node]), append=-1).any(axis=0)
    last = np.flatnonzero(complete & (node >= FIRST_HIDDEN))
    functions = np.stack([target[last], np.array(FUNCTIONS)[node[last] % len(FUNCTIONS)], 0 * last], axis=1)
    operations = np.insert(np.stack([target, source, genes.weight[order]], axis=1), last + 1, functions, axis=0)
    bounds = np.searchsorted(np.insert(genome, last + 1, genome[last]), np.arange(len(hidden_counts) + 1)).tolist()
    for number, count in enumerate(hidden_counts.tolist()):
        yield Cppn(operations[bounds[number] : bounds[number + 1]], output_stop + count)
