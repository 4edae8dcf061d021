"""A reservoir that remembers from the start, so that a readout alone can use the past.

Each line of units hears one input, or one mixture of them. It holds the input's last few values, its recent sum,
and its value when the episode began.
"""

import numpy as np

from nearglue.agents.sensing_esn import LARGEST_RADIUS, block_sizes
from nearglue.arrays import Floats

DELAYS = 4
LINE_UNITS = DELAYS + 3
MOST_LINES = 4
_PRESENT, _FIRST, _SUM, _LAST = range(4)  # a line's units; those after the last hold ever older values
_GAIN = 0.1  # so small that tanh is nearly linear
_SUM_GAIN = 0.01


def delay_lines(lines: int, change_gains: Floats, outputs: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Blocks of a `sensing-esn` row: the fixed weights, and spreads that read each unit as if it were an input."""
    inputs = len(change_gains)
    heard = np.eye(lines) if lines == inputs else random.standard_normal((lines, inputs))
    weights, spreads = np.zeros((2, lines, LINE_UNITS, block_sizes(inputs, outputs)[1]))
    own, chain, levels, changes = 0, 1, slice(2, 2 + inputs), slice(2 + inputs, 2 + 2 * inputs)
    weights[:, [_PRESENT, _FIRST, _LAST], levels] = _GAIN * heard[:, None]
    weights[:, _SUM, levels] = _SUM_GAIN * heard
    weights[:, [_FIRST, _SUM], own] = LARGEST_RADIUS
    # An input less its change is its last value. The unit before cancels that, except at the first step.
    weights[:, [_FIRST, _LAST], changes] = -_GAIN * heard[:, None] / change_gains
    weights[:, _FIRST, chain], weights[:, _LAST + 1 :, chain] = -1, 1
    spreads[:, _PRESENT + 1 :, -outputs:] = 1 / _GAIN
    return weights.ravel(), spreads.ravel()
