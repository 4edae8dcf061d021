"""The paper's way to train and test one network on a series."""

from typing import NamedTuple

import numpy as np

from nearglue.agents.esn import HEADER, NOISE, ROOM, UNITS
from nearglue.agents.series.dense import INPUTS, Dense, DenseModel
from nearglue.agents.series.free_running import WINDOW
from nearglue.arrays import Floats
from nearglue.series import Column

_USUAL_WASHOUT = 100


class Tested(NamedTuple):
    nrmse: float
    model: DenseModel


class PaperProtocol:
    """A network sees `gain * (value - mean) / (max - min)` and `bias`."""

    def __init__(self, column: Column, gain: float, bias: float, least_squares: bool) -> None:
        values, rules = column.values[-WINDOW:], column.rules
        self._centre, span = rules.scaling or (float(values.mean()), float(np.ptp(values)) or 1.0)
        self._scale, self._bias, self._least_squares = span / gain, bias, least_squares
        self._values = (values - self._centre) / self._scale
        self._washout = min(rules.washout or _USUAL_WASHOUT, len(values) // 4)
        self._leads = min(rules.test_horizon or rules.horizon, len(values) - self._washout)
        self._deviation = float(self._values[self._washout :].std(ddof=1)) or 1.0
        period = self._washout + self._leads
        self._starts = range(0, len(values) // period * period, period)
        self.steps = len(values) + len(self._starts) * (period + 1)

    def test(self, row: Floats) -> Tested:
        """Train the network in a row of the policy kind `esn`, and let it run free in windows of the training part."""
        units, lines = int(row[UNITS]), row[HEADER:].reshape(-1, INPUTS + int(row[ROOM]))
        network = Dense(np.ascontiguousarray(lines[:units, : INPUTS + units].T), self._bias, float(row[NOISE]))
        features = network.listen(network.at_rest(), self._values)
        readout = self._fitted(features) if self._least_squares else lines[-1, : INPUTS + units].copy()
        state, misses = features[-1], np.full((len(self._starts), self._leads + 1), np.nan)
        for window, start in enumerate(self._starts):
            origin = start + self._washout
            state = network.listen(state, self._values[start:origin])[-1]
            truth = self._values[origin : origin + self._leads + 1]
            misses[window, : len(truth)] = network.run_free(readout, state, len(truth)) - truth
        nrmse = np.sqrt(np.nanmean(misses[:, 1:] ** 2, axis=1)).mean() / self._deviation  # the first is not scored
        widths = np.maximum.accumulate(np.quantile(np.abs(misses[:, :-1]), 0.8, axis=0)) * self._scale
        return Tested(
            float(nrmse), DenseModel(network, readout, features[-1].copy(), self._centre, self._scale, widths)
        )

    def _fitted(self, features: Floats) -> Floats:
        """Least squares by QR, since the units' states are nearly collinear and there is no ridge."""
        table = features[self._washout : -1].copy()
        table[:, -1] = np.arctanh(self._values[self._washout :].clip(-0.999999, 0.999999))
        triangle = np.asarray(np.linalg.qr(table, mode="r"))
        readout: Floats = np.linalg.lstsq(triangle[:, :-1], triangle[:, -1])[0]
        return readout
