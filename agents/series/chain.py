"""The reservoir of `near` for series: its chain of units, with leaks, and a readout fitted by ridge regression.

    drive[i] = w_in[i] * value + w_change[i] * (value - last value) + own[i] * state[i] + chain[i] * state[i - 1]
    state[i] = state[i] + leak * (tanh(drive[i] + bias[i]) - tanh(bias[i]) - state[i])

Subtracting tanh(bias) keeps the state near zero for small inputs, so a nearly linear reservoir loses no digits.
Each unit's weights are drawn once; the genes scale them. They are the logarithms of the input gain, the change gain
and the bias, the logits of `own`, `chain` and the leak, and the logarithm of the ridge.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import expit

from nearglue.agents.series.free_running import kernels, tanh
from nearglue.arrays import Floats, Ints
from nearglue.maths import clip

# The lowest and the highest mean of each gene. Beyond them it changes nothing, and could drift without return.
GENE_LIMITS = np.array([[-20, -20, -20, -5, -5, -4, -35], [3, 3, 2, 5, 5, 5, 8]], np.float64)
FIRST_UNIT = 3  # a row of features is 1, the value, its change, and the state
_SMALLEST_RIDGE = 1e-15
_ROUNDING = 5e-17  # per feature. Under a ridge as small as the Gram matrix's own errors, refining would amplify them


class Chain(NamedTuple):
    """`units` has the rows w_in, w_change, bias, tanh(bias), own and chain. Predictions stay within the bounds."""

    units: Floats
    leak: float
    low: float
    high: float

    @classmethod
    def expressed(cls, genes: Floats, drawn: Floats, low: float, high: float) -> "Chain":
        """`drawn` has a row per unit of five numbers from -1 to 1."""
        w_in, w_change, bias = np.exp(genes[:3, None].clip(-30, 5)) * drawn.T[:3]
        own, chain, leak = expit(genes[3:6])
        links = 1.2 * chain * np.sign(drawn[:, 4])
        links[:1] = 0
        return cls(
            np.array([w_in, w_change, bias, np.tanh(bias), 0.99 * own * drawn[:, 3], links]), float(leak), low, high
        )

    def listen(self, values: Floats) -> Floats:
        """Row t is what the readout sees before value t."""
        features = np.empty((len(values) + 1, FIRST_UNIT + self.units.shape[1]))
        features[0] = 0
        features[0, :2] = 1, values[0]
        kernels(_step, _output).listen(self, values, features)
        return features

    def run_free(self, readout: Floats, states: Floats, leads: int) -> Floats:
        predictions = np.empty((len(states), leads))
        kernels(_step, _output).run_free(self, readout, np.array(states), predictions)
        return predictions


def ridge_of(genes: Floats) -> float:
    return _SMALLEST_RIDGE + float(np.exp(min(genes[6], 10)))


def readouts(features: Floats, values: Floats, washout: int, ends: Ints, ridge: float) -> Iterator[Floats]:
    """For each end, the readout fitted to the values before it. The ridge is relative to each feature's size."""
    ridge = max(ridge, _ROUNDING * features.shape[1])
    gram, moments, start = np.zeros((features.shape[1],) * 2), np.zeros(features.shape[1]), washout
    for end in ends.tolist():
        block = features[start:end]
        gram += block.T @ block
        moments += values[start:end] @ block
        start, sizes = end, np.sqrt(gram.diagonal()) + 1e-150
        factor = _cholesky(gram / sizes / sizes[:, None], ridge), False
        readout = cho_solve(factor, moments / sizes, check_finite=False) / sizes
        if ridge < 1e-8:  # the Gram matrix has squared the rounding errors; one refinement wins digits back
            seen = features[washout:end]
            rest = (values[washout:end] - seen @ readout) @ seen
            readout += cho_solve(factor, rest / sizes, check_finite=False) / sizes
        yield readout


def _cholesky(gram: Floats, ridge: float) -> Floats:
    """The upper factor. A ridge that is lost in rounding is raised until it shows."""
    try:
        return np.asarray(np.linalg.cholesky(gram + ridge * np.eye(len(gram))).T)
    except np.linalg.LinAlgError:
        return _cholesky(gram, 10 * ridge)


def _step(chain: Chain, before: Floats, value: float, after: Floats) -> None:
    units, change = chain.units, value - before[1]
    after[0], after[1], after[2] = 1.0, value, change
    for unit in range(units.shape[1]):
        state = before[FIRST_UNIT + unit]
        sensed = units[0, unit] * value + units[1, unit] * change
        drive = sensed + units[4, unit] * state + units[5, unit] * before[FIRST_UNIT - 1 + unit]
        after[FIRST_UNIT + unit] = state + chain.leak * (tanh(drive + units[2, unit]) - units[3, unit] - state)


def _output(chain: Chain, total: float) -> float:
    return clip(total, chain.low, chain.high)
