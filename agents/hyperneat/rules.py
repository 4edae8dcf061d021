"""The rules by which a link's weight changes after each step."""

import math
from collections.abc import Callable
from typing import NamedTuple

from nearglue.agents.hyperneat.cppn_code import (
    BLOCK,
    CHANGING_INPUTS,
    INPUT_COUNT,
    SLACK,
    SOURCE_OUTPUT,
    STRIDE,
    TARGET_OUTPUT,
    WEIGHT,
    bounded,
    gaussian,
    run_program,
    sigmoid,
)
from nearglue.agents.hyperneat.rows import STEPS, VALUES, WINDOW, Places
from nearglue.maths import Rows, clip, multiply_add, where

# The CPPN's outputs for the rules. The mixtures are the history rule's m: four lines of three.
ETA, A, B, C, FIRST_MIXTURE = range(INPUT_COUNT, INPUT_COUNT + 5)
RULE_OUTPUTS = range(ETA, FIRST_MIXTURE + 12)

_EPSILON_SQUARED, _LARGEST_RATIO = 1e-6, 3.0

Three = tuple[float, float, float]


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
        _change(memory, block, link, row[at] * _mixed(row, at + BLOCK, (source * target, source, target)))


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


def _mixed(row: Rows, at: int, values: Three) -> float:
    """Weighs three values by three of a link's parameters."""
    first, second, third = values
    return multiply_add(row[at + 2 * BLOCK], third, multiply_add(row[at + BLOCK], second, row[at] * first))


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
        _trace(memory, VALUES, 1.0, signals, places.traces, signals)
        _trace(memory, totals, share, signals, places.traces + 3 * signals, signals)

    def adapt(row: Rows, memory: Rows, places: Places, block: Block) -> None:
        """Several short loops, since one long chain of divisions would keep the processor waiting."""
        present, past, lines = places.stage, places.stage + STRIDE, places.stage + 2 * STRIDE
        _target_products(row, memory, places, block, present, past)
        for link in range(block.size):
            now, before = _traces(memory, places.traces + int(row[block.sources + link]), places.signals)
            psi = block.parameters + BLOCK + link
            memory[lines + link], memory[lines + STRIDE + link] = _mixed(row, psi, now), _mixed(row, psi, before)
        full, factor = memory[STEPS] >= row[WINDOW], row[WINDOW] - 1.0 if printed else 1.0
        for link in range(block.size):
            p = factor * memory[lines + link] * memory[present + link]
            q = memory[lines + STRIDE + link] * memory[past + link]
            ratio = (p * q + _EPSILON_SQUARED) / (q * q + _EPSILON_SQUARED)
            memory[present + link] = clip(ratio, -_LARGEST_RATIO, _LARGEST_RATIO)
        _trace(memory, present, 1.0, block.size, lines, STRIDE)
        sine_of_one, gaussian_of_one, sigmoid_of_one = math.sin(1.0), gaussian(1.0), sigmoid(1.0)
        for link in range(block.size):
            (sine, bell, rise), _ = _traces(memory, lines + link, STRIDE)
            eta, zeta = block.parameters + link, block.parameters + 10 * BLOCK + link
            if printed:
                old = memory[block.weights + link]
                new = bounded(_mixed(row, zeta, (sine, bell, rise)), block.limit, old)
                memory[block.weights + link] = where(full, new, old)
            else:
                gap = _mixed(row, zeta, (sine - sine_of_one, bell - gaussian_of_one, rise - sigmoid_of_one))
                _change(memory, block, link, where(full, row[eta] * gap, 0.0))

    kind = "substrate-history-printed" if printed else "substrate-history"
    return Rule(kind, (ETA, *range(FIRST_MIXTURE, RULE_OUTPUTS.stop)), adapt, remember, windowed=True)


def _trace(memory: Rows, origin: int, scale: float, count: int, into: int, line: int) -> None:
    """Write a line for each basis function of `count` values. A single loop for all three would not vectorise."""
    for index in range(count):
        memory[into + index] = math.sin(scale * memory[origin + index])
    for index in range(count):
        memory[into + line + index] = gaussian(scale * memory[origin + index])
    for index in range(count):
        memory[into + 2 * line + index] = sigmoid(scale * memory[origin + index])


def _traces(memory: Rows, at: int, line: int) -> tuple[Three, Three]:
    """The basis functions of a signal, and of its past."""
    now = memory[at], memory[at + line], memory[at + 2 * line]
    return now, (memory[at + 3 * line], memory[at + 4 * line], memory[at + 5 * line])


def _target_products(row: Rows, memory: Rows, places: Places, block: Block, present: int, past: int) -> None:
    """The second and third factors of Eq. 1's products. A target's links share their signals, so they vectorise."""
    second, third = block.parameters + 4 * BLOCK, block.parameters + 7 * BLOCK
    start = 0
    while start < block.size:
        target, stop = row[block.targets + start], start + 1
        while stop + 4 <= block.size and row[block.targets + stop + 3] == target:
            stop += 4
        while stop < block.size and row[block.targets + stop] == target:
            stop += 1
        sum_now, sum_before = _traces(memory, places.traces + places.sums - VALUES + int(target), places.signals)
        now, before = _traces(memory, places.traces + int(target), places.signals)
        padded = stop + (start - stop) % SLACK  # whole vectors: the next target overwrites the rest
        for link in range(start, padded):
            memory[present + link] = _mixed(row, second + link, sum_now) * _mixed(row, third + link, now)
        for link in range(start, padded):  # in one loop, twelve traces would not fit the registers
            memory[past + link] = _mixed(row, second + link, sum_before) * _mixed(row, third + link, before)
        start = stop


RULES = {
    "none": Rule("substrate", plastic=False),
    "hebb": Rule("substrate-hebb", (ETA,), _hebb),
    "abc": Rule("substrate-abc", (ETA, A, B, C), _abc),
    "cppn": Rule("substrate-cppn", (), _iterated, iterated=True),
    "history": _history(printed=False),
    "printed history": _history(printed=True),
}
