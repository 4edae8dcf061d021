"""A fitted model for each column of a series."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import validate_call

from nearglue import registry
from nearglue.arrays import Floats
from nearglue.series import MAX_COLUMNS, MAX_VALUES, Horizon, Model
from nearglue.settings import explained


class Prediction(NamedTuple):
    """Each has a row per step and a column per series. The truth should lie between the bounds 80% of the time."""

    forecast: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class SeriesChampion:
    """`blanks` counts the gaps at the end of each column, which its model has to forecast first."""

    models: list[Model]
    blanks: list[int]

    def predict(self, horizon: int) -> Prediction:
        with explained():
            horizon = _checked_horizon(horizon=horizon)
        pairs = zip(self.models, self.blanks, strict=True)
        return Prediction(*np.stack([model.forecast(skip + horizon)[:, skip:] for model, skip in pairs], axis=2))

    def to_message(self) -> dict[str, Any]:
        return {"models": [{"kind": one.kind, "state": one.state()} for one in self.models], "blanks": self.blanks}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> Self:
        models = [registry.load_registered("model", one["kind"]).restored(one["state"]) for one in message["models"]]
        blanks = [int(count) for count in message["blanks"]]
        if not (0 < len(models) == len(blanks) <= MAX_COLUMNS and 0 <= min(blanks) <= max(blanks) <= MAX_VALUES):
            raise ValueError("it needs a model and a count of blanks for each column")
        return cls(models, blanks)


@validate_call
def _checked_horizon(horizon: Horizon) -> int:
    return horizon
