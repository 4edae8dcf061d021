"""Refuses any row that would make a substrate network read or write beyond its row or its memory."""

from functools import cache

import numpy as np

from nearglue.agents.hyperneat.cppn_code import CHANGING_INPUTS, IDENTITY, STRIDE
from nearglue.agents.hyperneat.rows import (
    BUNDLE_HEADER,
    BUNDLES,
    FIRST_TARGET,
    HEADER,
    LINK_COUNT,
    LINKS,
    MAX_COUNT,
    MAX_WINDOW,
    OPERATION_COUNT,
    OUTPUTS,
    PARAMETER_COUNT,
    SLOTS,
    TARGET_COUNT,
    WINDOW,
    bundle_at,
    first_bundle,
    memory_places,
)
from nearglue.agents.hyperneat.rules import Rule
from nearglue.arrays import Floats
from nearglue.engine.compiler import Kernel, compile_kernel
from nearglue.errors import NearglueError

MAX_CPPN_NODES = 10_000
_REFUSED = -1


def checked_memory_size(rule: Rule, weights: Floats, inputs: int, outputs: int) -> int:
    rows = np.ascontiguousarray(weights, np.float64).view()
    rows.flags.writeable = False  # like arrays from the wire, so that one compilation serves both
    parameters = (1, MAX_CPPN_NODES) if rule.iterated else (len(rule.outputs),) * 2
    window = (2, MAX_WINDOW) if rule.windowed else (0, 0)
    size: int = _kernel()(rows, inputs, outputs, rule.plastic, parameters, window)
    if size == _REFUSED:
        raise NearglueError(f"these weights are no {rule.kind} networks with {inputs} inputs and {outputs} outputs")
    return size


@cache
def _kernel() -> Kernel:
    return compile_kernel(_largest_memory, exact=True)


def _largest_memory(
    rows: Floats, inputs: int, outputs: int, plastic: bool, parameters: tuple[int, int], window: tuple[int, int]
) -> int:
    most = 0
    for network in range(len(rows)):
        row = rows[network]
        if not _header_fits(row, inputs, outputs, window):
            return _REFUSED
        at, links, nodes = first_bundle(row, inputs), 0, 0
        for _ in range(int(row[BUNDLES])):
            if not _bundle_fits(row, at, inputs, plastic, parameters):
                return _REFUSED
            links, nodes = links + int(row[at + LINK_COUNT]), max(nodes, int(row[at + PARAMETER_COUNT]))
            at = bundle_at(row, at, plastic).end
        if at > len(row) or links != row[LINKS]:
            return _REFUSED
        places = memory_places(row, inputs)
        most = max(most, places.stage + (CHANGING_INPUTS + nodes) * STRIDE if plastic else places.traces)
    return most


def _whole(value: float, low: float, high: float) -> bool:
    return (value >= low) & (value <= high) & (value == np.floor(value))  # type: ignore[no-any-return]


def _header_fits(row: Floats, inputs: int, outputs: int, window: tuple[int, int]) -> bool:
    return len(row) >= HEADER and (
        (row[OUTPUTS] == outputs)
        & _whole(row[SLOTS], inputs + outputs, MAX_COUNT)
        & _whole(row[BUNDLES], 0, MAX_COUNT)
        & _whole(row[LINKS], 0, MAX_COUNT)
        & _whole(row[WINDOW], window[0], window[1])
    )


def _bundle_fits(row: Floats, at: int, inputs: int, plastic: bool, parameters: tuple[int, int]) -> bool:
    if at + BUNDLE_HEADER > len(row):
        return False
    slots, links = row[SLOTS], row[at + LINK_COUNT]
    fits = (
        _whole(row[at + FIRST_TARGET], inputs, slots)
        & _whole(row[at + TARGET_COUNT], 0, slots - row[at + FIRST_TARGET])
        & _whole(links, 0, MAX_COUNT)
        & _whole(row[at + PARAMETER_COUNT], parameters[0], parameters[1])
        & _whole(row[at + OPERATION_COUNT], 0, MAX_COUNT)
    )
    if not fits:
        return False
    bundle, last_node = bundle_at(row, at, plastic), CHANGING_INPUTS + row[at + PARAMETER_COUNT] - 1
    if bundle.end > len(row):
        return False
    for column in range(bundle.counts, bundle.sources):
        fits &= _whole(row[column], 0, MAX_COUNT)
        links -= row[column]
    for column in range(bundle.sources, bundle.weights):
        fits &= _whole(row[column], 0, slots - 1)
    for column in range(bundle.targets, bundle.program):
        fits &= _whole(row[column], inputs, slots - 1)
    for column in range(bundle.program, bundle.parameters, 3):
        fits &= _whole(row[column], 0, last_node) & _whole(row[column + 1], IDENTITY, last_node)
    return fits and links == 0
