"""The paper's echo state network on a series: `agents/esn.py`'s equations, with the units as SIMD lanes.

Its inputs are the value and a constant, and its output passes through tanh.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nearglue.agents.series.free_running import kernels, tanh
from nearglue.agents.series.intervals import checked_widths, extended
from nearglue.arrays import Floats, checked, kernel_array
from nearglue.maths import fraction, scramble
from nearglue.series import Model

INPUTS = 2


class Dense(NamedTuple):
    """`weights` has a row for each input and unit. A row of features is the inputs, the state, and the time."""

    weights: Floats
    bias: float
    noise: float

    def at_rest(self) -> Floats:
        return np.zeros(len(self.weights) + 1)

    def listen(self, state: Floats, values: Floats) -> Floats:
        """Row t is what the readout sees before value t."""
        features = np.empty((len(values) + 1, len(state)))
        features[0] = state
        kernels(_step, _output).listen(self, values, features)
        return features

    def run_free(self, readout: Floats, state: Floats, leads: int) -> Floats:
        """`state` is left at the end of the run."""
        predictions = np.empty((1, leads))
        kernels(_step, _output).run_free(self, np.append(readout, 0), state[None], predictions)
        return predictions.ravel()


@dataclass(frozen=True, eq=False)
class DenseModel(Model):
    """The network works on (value - centre) / scale."""

    kind: ClassVar[str] = "esn"

    network: Dense
    readout: Floats
    features: Floats
    centre: float
    scale: float
    widths: Floats

    def forecast(self, horizon: int) -> Floats:
        middle = self.centre + self.scale * self.network.run_free(self.readout, self.features.copy(), horizon)
        return middle + np.outer([0, -1, 1], extended(self.widths, horizon))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"network": self.network._asdict()}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        network, size = state["network"], len(checked("readout", state["readout"], (None,)))
        weights = kernel_array(checked("weights", network["weights"], (size, size - INPUTS)), np.float64)
        features = kernel_array(checked("features", state["features"], (size + 1,)), np.float64)
        dense = Dense(weights, float(network["bias"]), float(network["noise"]))
        scaling = float(state["centre"]), float(state["scale"])
        return cls(dense, state["readout"], features, *scaling, checked_widths(state["widths"]))


def _step(network: Dense, before: Floats, value: float, after: Floats) -> None:
    weights, units = network.weights, network.weights.shape[1]
    time = before[INPUTS + units]
    after[0], after[1], after[INPUTS + units] = value, network.bias, time + 1
    for unit in range(units):
        after[INPUTS + unit] = weights[0, unit] * value + weights[1, unit] * network.bias
    for source in range(INPUTS, INPUTS + units):
        state = before[source]
        for unit in range(units):
            after[INPUTS + unit] += weights[source, unit] * state
    first_draw = int(time) * units
    for unit in range(units):
        noise = network.noise * (fraction(scramble((first_draw + unit) & 0xFFFFFFFF)) - 0.5)
        after[INPUTS + unit] = tanh(after[INPUTS + unit]) + noise


def _output(network: Dense, total: float) -> float:
    return tanh(total)
