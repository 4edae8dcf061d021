"""The forms that `near`'s networks take on a series: how genes become a rehearsal, and a fitted forecaster."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from nearglue.agents.series.chain import FIRST_UNIT, GENE_LIMITS, Chain, readouts, ridge_of
from nearglue.agents.series.rehearsal import Rehearsal
from nearglue.agents.series.seasons import Season, with_seasons
from nearglue.agents.series.smoother import continued, smooth
from nearglue.arrays import Floats, checked, kernel_array

_REFITS = 4  # readouts in a rehearsal; each serves the origins up to the next


class Rehearsed(NamedTuple):
    """`cost` is what evolution lowers within a species; `error` compares species."""

    cost: float
    error: float
    predictions: Floats


@dataclass(frozen=True, eq=False)
class View:
    """The series as some networks see it: `values` is what is left once `seasons` are out."""

    values: Floats
    seasons: list[Season]
    rehearsal: Rehearsal

    def judged(self, predictions: Floats) -> tuple[float, Floats]:
        predictions = with_seasons(self.seasons, predictions, self.rehearsal.times - len(self.values))
        return self.rehearsal.error(predictions), predictions


@dataclass(frozen=True, eq=False)
class Smoothing:
    """With one gene it has a level that drifts by a share of the trend; with three, a damped slope."""

    view: View
    drift: float = 0.0
    limits: ClassVar[Floats] = np.array([-4.0, 4.0])

    def rehearse(self, genes: Floats, units: int) -> Rehearsed:
        rehearsal = self.view.rehearsal
        predictions, errors, _ = smooth(self._rates(genes), self.view.values, rehearsal.origins, rehearsal.leads)
        error, predictions = self.view.judged(predictions)
        # There are far more one-step errors than runs, so they choose the rates more reliably.
        return Rehearsed(float(np.abs(errors[3:]).mean()) ** 0.7 * error**0.3, error, predictions)

    def fitted(self, genes: Floats, units: int) -> dict[str, Any]:
        rates, values = self._rates(genes), self.view.values
        return {"damping": float(rates[2]), "state": smooth(rates, values, np.array([len(values)]), 1)[2]}

    def _rates(self, genes: Floats) -> Floats:
        level_rate, *slope = (1.1 * expit(genes) - 0.05).clip(1e-4, 1)
        slope_rate, damping = (0.3 * slope[0], 0.8 + 0.2 * slope[1]) if slope else (0.0, 0.0)
        return np.array([level_rate, slope_rate, damping, self.drift])


class Reservoir:
    """A chain that predicts the next value, or with `changes` the next change."""

    limits = GENE_LIMITS

    def __init__(self, view: View, changes: bool, drawn: Floats) -> None:
        self.view, self._changes, self._drawn = view, changes, drawn
        seen = np.diff(view.values, prepend=2 * view.values[0] - view.values[1]) if changes else view.values
        self._centre = 0.0 if changes else float(seen.mean())
        self._scale = float(np.sqrt(np.mean((seen - self._centre) ** 2))) or 1.0
        self._values = (seen - self._centre) / self._scale
        low, high = float(self._values.min()), float(self._values.max())
        self._bounds = low - (high - low) / 2, high + (high - low) / 2
        self._washout = min(len(seen) // 10, 200)
        self._groups = np.array_split(view.rehearsal.origins, min(_REFITS, len(view.rehearsal.origins)))

    def rehearse(self, genes: Floats, units: int) -> Rehearsed:
        rehearsal, chain = self.view.rehearsal, Chain.expressed(genes, self._drawn[:units], *self._bounds)
        features, ends = chain.listen(self._values), np.array([group[0] for group in self._groups])
        fits = zip(readouts(features, self._values, self._washout, ends, ridge_of(genes)), self._groups, strict=True)
        runs = np.concatenate([chain.run_free(readout, features[group], rehearsal.leads) for readout, group in fits])
        lasts = self.view.values[rehearsal.origins - 1, None] if self._changes else None
        error, predictions = self.view.judged(_unscaled(runs, self._centre, self._scale, lasts))
        return Rehearsed(error, error, predictions)

    def fitted(self, genes: Floats, units: int) -> dict[str, Any]:
        chain, end = Chain.expressed(genes, self._drawn[:units], *self._bounds), np.array([len(self._values)])
        features = chain.listen(self._values)
        (readout,) = readouts(features, self._values, self._washout, end, ridge_of(genes))
        scaling = {"centre": self._centre, "scale": self._scale}
        last = float(self.view.values[-1]) if self._changes else None
        return {"chain": chain._asdict(), "readout": readout, "state": features[-1].copy(), "last": last} | scaling


Form = Smoothing | Reservoir


def checked_member(member: dict[str, Any]) -> dict[str, Any]:
    """For a member from a file, since a kernel will index with its arrays."""
    if "chain" not in member:
        return {"state": checked("state", member["state"], (3,)), "damping": float(member["damping"])}
    units = kernel_array(checked("units", member["chain"]["units"], (6, None)), np.float64)
    chain = Chain(units, *(float(member["chain"][name]) for name in Chain._fields[1:]))
    rows = {name: checked(name, member[name], (FIRST_UNIT + units.shape[1],)) for name in ("readout", "state")}
    scaling = {name: float(member[name]) for name in ("centre", "scale")}
    last = None if member["last"] is None else float(member["last"])
    return (
        {"chain": chain._asdict(), "last": last}
        | scaling
        | {name: kernel_array(row, np.float64) for name, row in rows.items()}
    )


def run_member(member: dict[str, Any], horizon: int) -> Floats:
    """Continue what a form's `fitted` gave."""
    if "chain" not in member:
        return continued(member["state"], member["damping"], horizon)
    runs = Chain(**member["chain"]).run_free(member["readout"], member["state"][None], horizon)
    forecast: Floats = _unscaled(runs, member["centre"], member["scale"], member["last"])[0]
    return forecast


def _unscaled(runs: Floats, centre: float, scale: float, lasts: Floats | float | None) -> Floats:
    values = centre + scale * runs
    return values if lasts is None else lasts + values.cumsum(axis=1)
