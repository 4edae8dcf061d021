"""The links that a substrate allows, as arrays. A CPPN decides which of them exist."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from nearglue.agents.hyperneat.rows import MAX_COUNT
from nearglue.agents.hyperneat.rules import RULE_OUTPUTS
from nearglue.agents.hyperneat.substrate import Projection, Substrate
from nearglue.arrays import Floats, Ints
from nearglue.errors import NearglueError, unknown_name

FIRST_PATTERN = RULE_OUTPUTS.stop  # the CPPN's outputs for weights and biases are numbered from here
NO_BIAS = -1
_ROUNDING = 1 + 1e-9  # a neuron on the very edge of a field is in it


class Group(NamedTuple):
    """The links `start:stop`, which become a bundle. The last group of a sheet names the output for its biases."""

    first_target: int
    target_count: int
    start: int
    stop: int
    weight_output: int
    bias_output: int


class Wiring(NamedTuple):
    """`groups` has a `Group` in each row, in the order of updating. A group's links are sorted by target."""

    positions: Floats
    groups: Ints
    sources: Ints
    targets: Ints


def wire(substrate: Substrate, inputs: int, outputs: int) -> Wiring:
    """Each projection, and then the biases of each sheet, get a CPPN output of their own."""
    slots, updated = substrate.slots(inputs, outputs), [sheet.name for sheet in substrate.hidden + substrate.outputs]
    for projection in substrate.links:
        for name, known in (projection.source, list(slots)), (projection.target, updated):
            if name not in known:
                raise unknown_name("sheet in the substrate's links:", name, known)
    positions, groups, ends, start = substrate.positions(slots), [], [], 0
    for sheet, name in enumerate(updated):
        own = [(number, projection) for number, projection in enumerate(substrate.links) if projection.target == name]
        if not own:
            raise NearglueError(f"the substrate has no links into its sheet {name!r}")
        for number, projection in own:
            senders, receivers = slots[projection.source], slots[name]
            target, source = _pairs(positions[receivers], positions[senders], projection, MAX_COUNT - start)
            ends.append((senders[source], receivers[target]))
            bias_output = FIRST_PATTERN + len(substrate.links) + sheet if number == own[-1][0] else NO_BIAS
            stop = start + len(source)
            groups.append(Group(receivers[0], len(receivers), start, stop, FIRST_PATTERN + number, bias_output))
            start = stop
    return Wiring(positions, np.array(groups), *(np.concatenate(column) for column in zip(*ends, strict=True)))


def _pairs(targets: Floats, sources: Floats, projection: Projection, room: int) -> tuple[Ints, Ints]:
    """Numbers of targets and of sources. The cost follows the pairs that are near, not all pairs."""
    if projection.radius is None:
        _check_room(len(targets) * len(sources), room)
        return np.divmod(np.arange(len(targets) * len(sources)), len(sources))
    target_tree, source_tree = (KDTree(points / projection.radius) for points in (targets, sources))
    _check_room(target_tree.count_neighbors(source_tree, _ROUNDING, np.inf), room)
    near = target_tree.sparse_distance_matrix(source_tree, _ROUNDING, np.inf, "ndarray")
    return np.divmod(np.sort(near["i"] * len(sources) + near["j"]), len(sources))


def _check_room(links: int, room: int) -> None:
    if links > room:
        raise NearglueError(
            f"the substrate allows over {MAX_COUNT:,} links; give agent.substrate local fields (radius)"
        )
