"""Runs a reservoir on a series, and then on its own predictions.

A reservoir is a function `step(weights, before, value, after)`. `before` and `after` are the rows of features
that a linear readout sees, and hold the reservoir's whole state.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nearglue.arrays import Floats
from nearglue.engine.compiler import Kernel, compile_kernel
from nearglue.maths import clip

WINDOW = 10_000  # networks learn from this many of the latest values

Step = Callable[[Any, Floats, float, Floats], None]


class Kernels(NamedTuple):
    listen: Kernel
    run_free: Kernel


def tanh(x: float) -> float:
    """Exact to rounding, like libm's, but a loop over units can vectorise it.

    Lambert's continued fraction gives the tanh of an eighth of x as a fraction, whose argument is then doubled thrice.
    """
    x = 0.125 * clip(x, -20.0, 20.0)
    square = x * x
    odd = x * (((square + 378.0) * square + 17325.0) * square + 135135.0)
    even = ((28.0 * square + 3150.0) * square + 62370.0) * square + 135135.0
    odd, even = 2 * odd * even, odd * odd + even * even
    odd, even = 2 * odd * even, odd * odd + even * even
    return 2 * odd * even / (odd * odd + even * even)


@cache
def kernels(step: Step, output: Callable[[Any, float], float]) -> Kernels:
    """`output(weights, total)` turns the readout's sum into a prediction."""

    def listen(weights: Any, values: Floats, features: Floats) -> None:
        """Row 0 of `features` is the start. Row t + 1 becomes the features after value t."""
        for time in range(len(values)):
            step(weights, features[time], values[time], features[time + 1])

    def run_free(weights: Any, readout: Floats, states: Floats, predictions: Floats) -> None:
        """Fill a row of `predictions` from each row of `states`, which is left at the end of its run."""
        after = np.empty(states.shape[1])
        for run in range(len(states)):
            state = states[run]
            for lead in range(predictions.shape[1]):
                predictions[run, lead] = value = output(weights, np.dot(readout, state))
                step(weights, state, value, after)
                for index in range(len(after)):
                    state[index] = after[index]

    return Kernels(compile_kernel(listen, exact=True), compile_kernel(run_free, exact=True))
