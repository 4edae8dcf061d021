"""Where things are in a substrate network's row of weights, and in its memory.

Neurons have slots: the inputs, the outputs, then the hidden ones. After its header, a row has a mode per output,
a bias per neuron that is no input, and then *bundles*: the links into one run of slots. `Bundle` lists their parts.
The mode is 1 for a real-valued control. For an option of a choice it is minus the noise in its sum, so 0 or less.
"""

from typing import NamedTuple

from nearglue.agents.hyperneat.cppn_code import BLOCK
from nearglue.maths import Rows

MAX_COUNT = 2**24  # of links or neurons: float32 holds no larger index exactly
MAX_WINDOW = 100

OUTPUTS, SLOTS, BUNDLES, LINKS, LIMIT, RATE, WINDOW, HEADER = range(8)
FIRST_TARGET, TARGET_COUNT, LINK_COUNT, GAIN, IS_LAST, PARAMETER_COUNT, OPERATION_COUNT, BUNDLE_HEADER = range(8)

STEPS, VALUES = 0, 1
TRACES_PER_SIGNAL = 6


class Bundle(NamedTuple):
    """The columns at which a bundle's parts begin. A static network's bundles end after the weights.

    `counts` has the number of links of each target. `sources`, `weights` and `targets` have an item per link.
    `parameters` has, for each block of links, a line of `BLOCK` items per parameter of the rule.
    """

    counts: int
    sources: int
    weights: int
    targets: int
    program: int
    parameters: int
    end: int


class Places(NamedTuple):
    """Where the parts of the memory begin. It starts with the steps made and the value of each slot.

    A neuron's summed input is at `sums + slot`. Values and sums lie together, and are the `signals` that the
    history rule remembers. A static network has nothing after them.
    """

    sums: int
    signals: int
    traces: int
    past: int
    weights: int
    stage: int


def first_bundle(row: Rows, inputs: int) -> int:
    return HEADER + int(row[OUTPUTS]) + int(row[SLOTS]) - inputs


def bundle_at(row: Rows, at: int, plastic: bool) -> Bundle:
    links, counts = int(row[at + LINK_COUNT]), at + BUNDLE_HEADER
    sources = counts + int(row[at + TARGET_COUNT])
    program = sources + (3 if plastic else 2) * links
    parameters = program + 3 * int(row[at + OPERATION_COUNT])
    end = parameters + int(row[at + PARAMETER_COUNT]) * BLOCK * ((links + BLOCK - 1) // BLOCK)
    return Bundle(counts, sources, sources + links, sources + 2 * links, program, parameters, end)


def memory_places(row: Rows, inputs: int) -> Places:
    slots, window = int(row[SLOTS]), int(row[WINDOW])
    signals = 2 * slots - inputs
    traces = VALUES + signals
    past = traces + (TRACES_PER_SIGNAL * signals if window else 0)
    weights = past + window * signals
    return Places(VALUES + slots - inputs, signals, traces, past, weights, weights + int(row[LINKS]))
