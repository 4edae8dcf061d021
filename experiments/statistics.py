"""Means over seeds, with their confidence intervals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from nearglue.arrays import Floats


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% confidence interval (Student's t)."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Estimate":
        sample = np.array(list(values), np.float64)
        return cls(float(sample.mean()), float(margins(sample)))

    def __str__(self) -> str:
        if 0 < abs(self.mean) < 0.1:
            return f"{self.mean:.2g}" + ("" if np.isnan(self.margin) else f" ± {self.margin:.1g}")
        digits = 0 if abs(self.mean) >= 1000 else 1 if abs(self.mean) >= 10 else 2
        return f"{self.mean:,.{digits}f}" + ("" if np.isnan(self.margin) else f" ± {self.margin:,.{digits}f}")


def margins(samples: Floats) -> Floats:
    """For each column; NaN for a single run."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    half_width: Floats = stdtrit(len(samples) - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    return half_width
