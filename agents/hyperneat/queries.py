"""Compiled helpers that cut a CPPN's program down to what is asked, and run it for pairs of points."""

import numpy as np

from nearglue.agents.hyperneat.cppn_code import BIAS, CHANGING_INPUTS, STRIDE, X1, X2, Y1, Y2, run_program
from nearglue.arrays import Floats, Ints
from nearglue.engine.pointers import rows_at


def new_stage(nodes: int) -> Floats:
    """A network is built at rest: the inputs for activity and weight stay 0."""
    stage = np.zeros(nodes * STRIDE)
    for link in range(STRIDE):
        stage[BIAS * STRIDE + link] = 1.0
    return stage


def place(stage: Floats, link: int, x1: float, y1: float, x2: float, y2: float) -> None:
    stage[X1 * STRIDE + link], stage[Y1 * STRIDE + link] = x1, y1
    stage[X2 * STRIDE + link], stage[Y2 * STRIDE + link] = x2, y2


def evaluate(program: Floats, stage: Floats, count: int) -> None:
    """Afterwards the stage has each target node's value for the `count` links that were placed."""
    operations, values, cleared = rows_at(program, 0, 1), rows_at(stage, 0, 1), -1
    for operation in range(0, program.size, 3):
        target = int(operations[operation])
        for link in range(count if target != cleared else 0):
            values[target * STRIDE + link] = 0.0
        cleared = target
    run_program(operations, 0, program.size, values, 0, count)


def needed_part(program: Floats, nodes: int, wanted: Ints) -> Floats:
    needed, part, first = np.zeros(nodes), np.empty(program.shape), len(program)
    for node in wanted:
        needed[node] = 1.0
    for operation in range(len(program) - 1, -1, -1):
        target, source, weight = program[operation]
        if needed[int(target)]:
            first -= 1
            part[first, 0], part[first, 1], part[first, 2] = target, source, weight
            if source >= 0:
                needed[int(source)] = 1.0
    return part[first:]


def split_by_activity(program: Floats, nodes: int, output: int) -> tuple[Floats, Floats, Ints]:
    """Split the program for one output into what is fixed for a link, and what has to run at each step.

    The second part is renumbered: after the changing inputs come the nodes of the third result, the output first.
    """
    numbers, remaining = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)  # a number is stored plus 1
    for node in range(CHANGING_INPUTS):
        numbers[node] = node + 1
    numbers[output], remaining[0], count = CHANGING_INPUTS + 1, output, 1
    fixed, changing, fixed_count, changing_count = np.empty(program.shape), np.empty(program.shape), 0, 0
    for operation in range(len(program)):
        target, source, weight = program[operation]
        if not numbers[int(source if source >= 0 else target)]:
            fixed[fixed_count, 0], fixed[fixed_count, 1], fixed[fixed_count, 2] = target, source, weight
            fixed_count += 1
            continue
        if not numbers[int(target)]:
            numbers[int(target)], remaining[count] = CHANGING_INPUTS + count + 1, int(target)
            count += 1
        changing[changing_count, 0], changing[changing_count, 2] = numbers[int(target)] - 1, weight
        changing[changing_count, 1] = numbers[int(source)] - 1 if source >= 0 else source
        changing_count += 1
    return fixed[:fixed_count], changing[:changing_count], remaining[:count]
