"""A series as a task: its training part is given out, and forecasts of the rest are scored."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import gymnasium
import numpy as np

from nearglue.arrays import Floats, checked
from nearglue.contract import TaskSpec
from nearglue.errors import NearglueError
from nearglue.series import FEWEST_VALUES, SeriesRules, checked_series
from nearglue.settings import explained


@dataclass(frozen=True, eq=False)
class SeriesTask:
    """The last `validation` rows of `values` are held back. Without any, give the `horizon` to prepare for.

    The first `unscored` forecasts count as exact. The other fields are those of `SeriesRules`.
    """

    values: Any
    validation: int = 0
    _: KW_ONLY
    horizon: int | None = None
    seasons: list[float] = field(default_factory=list)
    washout: int | None = None
    test_horizon: int | None = None
    scaling: tuple[float, float] | None = None
    unscored: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", checked_series(self.values))
        most = len(self.values) - FEWEST_VALUES
        if not isinstance(self.validation, int | np.integer) or not 0 <= self.validation <= most:
            raise NearglueError(f"validation must be a whole number from 0 to {most:,}, not {self.validation!r}")
        if not (self.validation or self.horizon):
            raise NearglueError("a series task needs a validation part or a horizon")
        checked_series(self.training)
        self.spec()

    @property
    def training(self) -> Floats:
        training: Floats = self.values[: len(self.values) - self.validation]
        return training

    def spec(self) -> TaskSpec:
        with explained():
            rules = SeriesRules(
                horizon=self.validation or self.horizon or 0,
                seasons=self.seasons,
                washout=self.washout,
                test_horizon=self.test_horizon,
                scaling=self.scaling,
            )
        row = gymnasium.spaces.Box(-np.inf, np.inf, self.values.shape[1:], np.float64)
        return TaskSpec(row, row, series=rules)

    def nrmse(self, forecast: Floats) -> float:
        """Each column's root mean square error over the deviation of its training part; then their mean.

        Gaps are left out. Without a validation part it is NaN.
        """
        if not self.validation:
            return np.nan
        truth = self.values[len(self.training) :]
        misses = np.where(np.isnan(truth), 0.0, checked("forecast", forecast, truth.shape) - truth)[self.unscored :]
        counts, seen = (~np.isnan(truth)).sum(axis=0), self.training[self.washout or 0 :]
        deviations = np.nanstd(seen, axis=0, ddof=1)
        with np.errstate(all="ignore"):
            errors = np.sqrt((misses**2).sum(axis=0) / counts) / np.where(deviations > 0, deviations, 1.0)
        return float(errors[counts > 0].mean()) if counts.any() else np.nan
