"""Forecasts made inside the training part, each from what came before it. They give `near` its fitness."""

import numpy as np

from nearglue.arrays import Floats

_MOST_ORIGINS, _FEWEST_ORIGINS = 96, 12
_FIRST_ORIGIN = 0.4  # of the series
_FADING = 1.0


class Rehearsal:
    """A run from origin t knows `values[:t]`, and predicts `leads` steps from `values[t]` on."""

    def __init__(self, values: Floats, horizon: int) -> None:
        count = len(values)
        first = max(int(_FIRST_ORIGIN * count), 3)
        self.leads = min(horizon, count - first)
        runs = int(np.clip(count // self.leads, _FEWEST_ORIGINS, _MOST_ORIGINS)) if count > 1000 else _MOST_ORIGINS
        self.origins = np.unique(np.linspace(first, count - 1, runs).astype(np.int64))
        self.times = self.origins[:, None] + np.arange(self.leads)
        self.truth = values[self.times.clip(max=count - 1)]
        weights = (self.times < count) * np.exp(_FADING * (self.origins[:, None] / count - 1))
        self.weights: Floats = weights / weights.sum()
        self.windows = (count - first) / self.leads  # how many runs would not overlap

    def error(self, predictions: Floats) -> float:
        """The mean absolute error, in which later origins count for more."""
        return float(np.vdot(np.abs(predictions - self.truth), self.weights))
