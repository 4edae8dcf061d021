"""The width of 80% intervals, from the errors of a rehearsal."""

import math

import numpy as np
from scipy.optimize import isotonic_regression

from nearglue.agents.series.rehearsal import Rehearsal
from nearglue.arrays import Floats, checked
from nearglue.errors import NearglueError

# The networks were chosen on these same errors, which flatters them most where windows are few.
_OPTIMISM = 0.5


def half_widths(rehearsal: Rehearsal, errors: Floats) -> Floats:
    """For each lead: the mean error, made to grow with the lead, times the factor that covers 80% of them."""
    weights, sizes = rehearsal.weights, np.abs(errors)
    by_lead = weights.sum(axis=0)
    typical: Floats = isotonic_regression((sizes * weights).sum(axis=0) / by_lead, weights=by_lead).x
    factor = np.quantile(sizes / (typical + 1e-300), 0.8, weights=weights, method="inverted_cdf")
    return typical * float(factor) * (1 + _OPTIMISM / math.sqrt(rehearsal.windows))


def checked_widths(saved: object) -> Floats:
    widths = checked("widths", saved, (None,), "f")
    if not len(widths) or ((widths < 0) | (widths > widths[-1])).any():
        raise NearglueError("the saved widths of the intervals do not grow with the lead")
    return widths


def extended(widths: Floats, horizon: int) -> Floats:
    """Beyond the rehearsed leads, widths grow as the power of the lead that they grew by before."""
    leads, middle = len(widths), (len(widths) + 3) // 4
    known = leads > middle and widths[middle - 1] > 0
    power = math.log(widths[-1] / widths[middle - 1]) / math.log(leads / middle) if known else 0.5
    further = widths[-1] * (np.arange(leads + 1, horizon + 1) / leads) ** min(power, 1.0)
    return np.append(widths, further)[:horizon]
