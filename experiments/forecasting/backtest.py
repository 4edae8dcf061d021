"""How a forecast of the last rows, made without them, compares with three simple rules."""

from typing import NamedTuple

import numpy as np

from nearglue.arrays import Floats
from nearglue.series import without_gaps
from nearglue.series_champion import Prediction


class Backtest(NamedTuple):
    """Mean absolute errors over `rows` known values, and the share of them inside the 80% interval.

    `seasonal` repeats the last `season` values; both are None without a season.
    """

    column: str
    rows: int
    forecast: float
    last_value: float
    drift: float
    seasonal: float | None
    season: float | None
    coverage: float


def backtests(names: list[str], values: Floats, prediction: Prediction, seasons: list[list[float]]) -> list[Backtest]:
    """`seasons` has each column's candidates, of which the baseline takes the longest that fits."""
    held, found = len(prediction.forecast), []
    for index, name in enumerate(names):
        (past, blanks), truth = without_gaps(values[:-held, index]), values[-held:, index]
        if not (known := ~np.isnan(truth)).any():
            continue
        truth, leads = truth[known], blanks + 1 + np.flatnonzero(known)
        forecast, lower, upper = (part[known, index] for part in prediction)
        season = max((one for one in seasons[index] if 2 <= one <= len(past)), default=None)
        drifted = past[-1] + leads * (past[-1] - past[0]) / (len(past) - 1)
        errors = [float(np.abs(guess - truth).mean()) for guess in (forecast, past[-1], drifted)]
        seasonal = None
        if season:
            lags = np.rint(np.ceil(leads / season) * season).astype(int).clip(min=leads)
            seasonal = float(np.abs(past[(leads - lags - 1).clip(min=-len(past))] - truth).mean())
        rounding = 1e-9 * np.abs(truth)  # an exact forecast has an interval of no width
        coverage = float(((lower - rounding <= truth) & (truth <= upper + rounding)).mean())
        found.append(Backtest(name, len(truth), errors[0], errors[1], errors[2], seasonal, season, coverage))
    return found
