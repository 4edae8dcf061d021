"""The smallest networks of `near`: two linear units, a level and a slope, that are fed their own error.

    prediction = level + damping * slope + drift * (the least-squares slope of all values so far)
    level      = prediction + level_rate * error
    slope      = damping * slope + level_rate * slope_rate * error

These are the damped-trend and theta forms of exponential smoothing. On short, noisy series they are hard to beat.
"""

from functools import cache

import numpy as np

from nearglue.arrays import Floats, Ints
from nearglue.engine.compiler import Kernel, compile_kernel


def smooth(rates: Floats, values: Floats, origins: Ints, leads: int) -> tuple[Floats, Floats, Floats]:
    """For rates (level_rate, slope_rate, damping, drift): the runs from `origins`, the one-step errors, and the
    state at the last origin.
    """
    states, errors = np.empty((len(origins), 3)), np.empty(len(values))
    _compiled()(rates, values, origins, states, errors)
    return continued(states, float(rates[2]), leads), errors, states[-1]


def continued(states: Floats, damping: float, leads: int) -> Floats:
    steps = np.arange(1, leads + 1)
    runs: Floats = states @ np.array([np.ones(leads), np.cumsum(damping**steps), steps])
    return runs


def _smooth(rates: Floats, values: Floats, origins: Ints, states: Floats, errors: Floats) -> None:
    level_rate, slope_rate, damping, drift = rates[0], rates[1], rates[2], rates[3]
    level, slope, trend, mean, moment, run = values[0], 0.0, 0.0, 0.0, 0.0, 0
    for time in range(len(values)):
        prediction = level + damping * slope + drift * trend
        errors[time] = error = values[time] - prediction
        # At first the rates are those of a least-squares fit, which needs no starting state.
        young = 1.0 / (time + 1)
        if slope_rate > 0 and time > 0:
            step = max(level_rate, young * (4 * time + 2) / (time + 2))
            slope = damping * slope + max(level_rate * slope_rate, 6 * young / (time + 2)) * error
        else:
            step = max(level_rate, young)
        level = prediction + step * error
        mean += young * (values[time] - mean)
        moment += 0.5 * (time + 1) * (values[time] - mean)
        trend = 12 * moment / max(time * (time + 1.0) * (time + 2.0), 1.0)
        if run < len(origins) and origins[run] == time + 1:
            states[run, 0], states[run, 1], states[run, 2] = level, slope, drift * trend
            run += 1


@cache
def _compiled() -> Kernel:
    return compile_kernel(_smooth, exact=True)
