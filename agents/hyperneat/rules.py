"""The rules by which a link's weight changes after each step."""

import math
from collections.abc import Callable
from typing import NamedTuple

from nearglue.agents.hyperneat.cppn_code import (
    BLOCK,
    CHANGING_INPUTS,
    INPUT_COUNT,
    SOURCE_OUTPUT,
    STRIDE,
    TARGET_OUTPUT,
    WEIGHT,
    bounded,
    gaussian,
    run_program,
    sigmoid,
)
from nearglue.agents.hyperneat.rows import STEPS, TRACES_PER_SIGNAL, VALUES, WINDOW, Places
from nearglue.maths import Rows, clip, multiply_add, where

# The CPPN's outputs for the rules. The mixtures are the history rule's m: four lines of three.
ETA, A, B, C, FIRST_MIXTURE = range(INPUT_COUNT, INPUT_COUNT + 5)
RULE_OUTPUTS = range(ETA, FIRST_MIXTURE + 12)

_EPSILON_SQUARED, _LARGEST_RATIO = 1e-6, 3.0


class Block(NamedTuple):
    """Up to `BLOCK` links. `weights` is their place in the memory; the other places are in the row."""

    size: int
    weights: int
    sources: int
    targets: int
    parameters: int
    parameter_count: int
    program: int
    program_end: int
    limit: float
    rate: float


class Rule(NamedTuple):
    """`remember` runs once a step, and then `adapt` for each block. Each link keeps the CPPN's `outputs`.

    The `iterated` rule keeps the part of the CPPN that depends on activity instead. The `windowed` one
    needs the neurons' past.
    """

    kind: str
    outputs: tuple[int, ...] = ()
    adapt: Callable[[Rows, Rows, Places, Block], None] = lambda row, memory, places, block: None
    remember: Callable[[Rows, Rows, Places], None] = lambda row, memory, places: None
    plastic: bool = True
    iterated: bool = False
    windowed: bool = False


def _change(memory: Rows, block: Block, link: int, change: float) -> None:
    old = memory[block.weights + link]
    memory[block.weights + link] = bounded(multiply_add(block.rate, change, old), block.limit, old)


def _ends(row: Rows, memory: Rows, block: Block, link: int) -> tuple[float, float]:
    return memory[VALUES + int(row[block.sources + link])], memory[VALUES + int(row[block.targets + link])]


def _hebb(row: Rows, memory: Rows, places: Places, block: Block) -> None:
    for link in range(block.size):
        source, target = _ends(row, memory, block, link)
        _change(memory, block, link, row[block.parameters + link] * source * target)


def _abc(row: Rows, memory: Rows, places: Places, block: Block) -> None:
    for link in range(block.size):
        source, target = _ends(row, memory, block, link)
        at = block.parameters + link
        _change(memory, block, link, row[at] * _mixed(row, at + BLOCK, source * target, source, target))


def _iterated(row: Rows, memory: Rows, places: Places, block: Block) -> None:
    """A link's parameters are what its coordinates add to each node that remains, the output first."""
    stage, output = places.stage, places.stage + CHANGING_INPUTS * STRIDE
    for link in range(block.size):
        source, target = _ends(row, memory, block, link)
        memory[stage + SOURCE_OUTPUT * STRIDE + link] = source
        memory[stage + TARGET_OUTPUT * STRIDE + link] = target
        memory[stage + WEIGHT * STRIDE + link] = memory[block.weights + link]
    for node in range(block.parameter_count):
        for link in range(block.size):
            memory[output + node * STRIDE + link] = row[block.parameters + node * BLOCK + link]
    run_program(row, block.program, block.program_end, memory, stage, block.size)
    for link in range(block.size):
        _change(memory, block, link, clip(memory[output + link], -1.0, 1.0))


def _mixed(row: Rows, at: int, first: float, second: float, third: float) -> float:
    """Weighs three values by three of a link's parameters."""
    return multiply_add(row[at + 2 * BLOCK], third, multiply_add(row[at + BLOCK], second, row[at] * first))


def _basis(x: float) -> tuple[float, float, float]:
    return math.sin(x), gaussian(x), sigmoid(x)


def _history(printed: bool) -> Rule:
    """The history-ratio rule in the recommended reading, or as its Eq. 1 is printed."""

    def remember(row: Rows, memory: Rows, places: Places) -> None:
        """Trace the basis functions of each signal and of its past, once per neuron rather than per link."""
        signals, lags = places.signals, int(row[WINDOW]) - 1
        totals, share = places.past + lags * signals, 1.0 if printed else 1.0 / float(lags)
        for signal in range(signals):
            memory[totals + signal] = 0.0
        for lag in range(lags):
            line = places.past + lag * signals
            newer = line + signals if lag + 1 < lags else VALUES
            for signal in range(signals):
                memory[totals + signal] += memory[line + signal]
                memory[line + signal] = memory[newer + signal]
        for signal in range(signals):
            at = places.traces + TRACES_PER_SIGNAL * signal
            now, before = memory[VALUES + signal], share * memory[totals + signal]
            memory[at], memory[at + 1], memory[at + 2] = _basis(now)
            memory[at + 3], memory[at + 4], memory[at + 5] = _basis(before)

    def adapt(row: Rows, memory: Rows, places: Places, block: Block) -> None:
        present, past = places.stage, places.stage + STRIDE
        for link in range(block.size):
            source = places.traces + TRACES_PER_SIGNAL * int(row[block.sources + link])
            target = places.traces + TRACES_PER_SIGNAL * int(row[block.targets + link])
            summed, at = target + TRACES_PER_SIGNAL * (places.sums - VALUES), block.parameters + BLOCK + link
            now = _product(row, at, memory, source, summed, target)
            before = _product(row, at, memory, source + 3, summed + 3, target + 3)
            memory[present + link], memory[past + link] = now, before
        full, factor = memory[STEPS] >= row[WINDOW], row[WINDOW] - 1.0 if printed else 1.0
        sine_of_one, gaussian_of_one, sigmoid_of_one = _basis(1.0)
        for link in range(block.size):
            now, before = factor * memory[present + link], memory[past + link]
            ratio = (now * before + _EPSILON_SQUARED) / (before * before + _EPSILON_SQUARED)
            sine, bell, rise = _basis(clip(ratio, -_LARGEST_RATIO, _LARGEST_RATIO))
            eta, zeta = block.parameters + link, block.parameters + 10 * BLOCK + link
            if printed:
                old = memory[block.weights + link]
                new = bounded(_mixed(row, zeta, sine, bell, rise), block.limit, old)
                memory[block.weights + link] = where(full, new, old)
            else:
                gap = _mixed(row, zeta, sine - sine_of_one, bell - gaussian_of_one, rise - sigmoid_of_one)
                _change(memory, block, link, where(full, row[eta] * gap, 0.0))

    kind = "substrate-history-printed" if printed else "substrate-history"
    return Rule(kind, (ETA, *range(FIRST_MIXTURE, RULE_OUTPUTS.stop)), adapt, remember, windowed=True)


def _product(row: Rows, at: int, memory: Rows, source: int, summed: int, target: int) -> float:
    """Eq. 1's product of three mixtures, from the traces of a link's three signals."""
    first = _mixed(row, at, memory[source], memory[source + 1], memory[source + 2])
    second = _mixed(row, at + 3 * BLOCK, memory[summed], memory[summed + 1], memory[summed + 2])
    return first * second * _mixed(row, at + 6 * BLOCK, memory[target], memory[target + 1], memory[target + 2])


RULES = {
    "none": Rule("substrate", plastic=False),
    "hebb": Rule("substrate-hebb", (ETA,), _hebb),
    "abc": Rule("substrate-abc", (ETA, A, B, C), _abc),
    "cppn": Rule("substrate-cppn", (), _iterated, iterated=True),
    "history": _history(printed=False),
    "printed history": _history(printed=True),
}
