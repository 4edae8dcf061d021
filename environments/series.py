"""The paper's three series. The paper variants are its authors' generators, scaling and error formula."""

import math

import numpy as np
from pydantic import validate_call

from nearglue.arrays import Floats
from nearglue.environments.variants import Variant
from nearglue.series_task import SeriesTask

WASHOUT = 100
_FREQUENCIES = 0.2, 0.311, 0.42, 0.51, 0.63, 0.74, 0.85, 0.97


@validate_call
def mackey_glass(variant: Variant = "standard") -> SeriesTask:
    """Forecast 84 steps of the Mackey-Glass delay equation."""
    generate = _mackey_glass_as_published if variant == "paper" else _mackey_glass
    return _task(generate(WASHOUT + 2900 + 84), 84, 50, variant)


@validate_call
def mso(variant: Variant = "standard") -> SeriesTask:
    """Forecast 1,000 steps of a sum of eight sines."""
    times = range(1, WASHOUT + 1000 + 1000 + 1)
    return _task(np.array([sum(math.sin(w * time) for w in _FREQUENCIES) for time in times]), 1000, 1000, variant)


@validate_call
def lorenz(variant: Variant = "standard") -> SeriesTask:
    """Forecast 20 steps of the Lorenz attractor's x, without seeing y and z."""
    return _task(_lorenz(WASHOUT + 2900 + 20), 20, 20, variant)


def _task(values: Floats, validation: int, test_horizon: int, variant: Variant) -> SeriesTask:
    as_published = variant == "paper"
    scaling = (float(values.mean()), float(np.ptp(values))) if as_published else None
    return SeriesTask(
        values, validation, washout=WASHOUT, test_horizon=test_horizon, scaling=scaling, unscored=int(as_published)
    )


def _mackey_glass_step(x: float, step: float, delayed: tuple[float, float, float]) -> float:
    """Runge-Kutta, given the delayed value at the start, the middle and the end of the step."""
    start, middle, end = (0.2 * d / (1 + d**10) for d in delayed)
    k1 = step * (start - 0.1 * x)
    k2 = step * (middle - 0.1 * (x + 0.5 * k1))
    k3 = step * (middle - 0.1 * (x + 0.5 * k2))
    return x + k1 / 6 + k2 / 3 + k3 / 3 + step * (end - 0.1 * (x + k3)) / 6


def _mackey_glass(length: int) -> Floats:
    """Delay 17, in steps of 0.1, after a constant past of 1.2."""
    x = [1.2] * 171
    for _ in range(10 * (length - 1)):
        x.append(_mackey_glass_step(x[-1], 0.1, (x[-171], (x[-171] + x[-170]) / 2, x[-170])))
    return np.array(x[170::10])


def _mackey_glass_as_published(length: int) -> Floats:
    """The authors' ring buffer gives a delay of 15, at which the series is not chaotic."""
    x = [1.2]
    for time in range(length - 1):
        delayed = x[time - 15] if time >= 17 else 0.0
        x.append(_mackey_glass_step(x[-1], 1.0, (delayed, delayed, delayed)))
    return np.array(x)


def _lorenz(length: int) -> Floats:
    """Chaos would turn any other order of these operations into another series."""

    def rates(r: Floats) -> Floats:
        x, y, z = r.tolist()
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    step, r, values = 0.03, np.array([-1.0, 0.0, 15.0]), np.empty(length)
    for time in range(length):
        values[time], k1 = r[0], rates(r)
        k2 = rates(r + 0.5 * step * k1)
        k3 = rates(r + 0.5 * step * k2)
        r = r + step * (k1 + 2 * k2 + 2 * k3 + rates(r + step * k3)) / 6
    return values
