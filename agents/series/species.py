"""A species of `near` on a series: networks of one form and size, whose genes CMA-ES adapts."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from nearglue.agents.cma import Gaussian
from nearglue.agents.series.members import Form, Rehearsed
from nearglue.arrays import Floats

_PROGRESS = 0.98  # a cost must fall to this share of the record to count as progress


@dataclass
class Standing:
    """`genes` are the best so far, with `best_units` units. `before_growth` is the cost when it last grew."""

    genes: Floats
    units: int
    best_units: int
    record: float = np.inf
    before_growth: float = np.inf
    stale: int = 0
    breeding: bool = True


@dataclass
class Species:
    """`handicap` multiplies its error in the ensemble, since a more flexible form fits more noise."""

    form: Form
    gaussian: Gaussian
    standing: Standing
    patience: int
    handicap: float
    best: Rehearsed = field(default=Rehearsed(np.inf, np.inf, np.zeros(0)))

    def learn(self, draws: Floats, results: list[Rehearsed]) -> None:
        costs, standing = np.nan_to_num([one.cost for one in results], nan=np.inf, posinf=np.inf), self.standing
        fittest = int(costs.argmin())
        if costs[fittest] < self.best.cost:
            self.best, standing.genes = results[fittest], self.gaussian.points(draws)[fittest]
            standing.best_units = standing.units
        gaussian, (low, high) = self.gaussian, self.form.limits
        gaussian.update(draws, -costs)
        gaussian.mean, gaussian.spread = gaussian.mean.clip(low, high), gaussian.spread.clip(max=(high - low) / 5)
        standing.stale += 1
        if self.best.cost < _PROGRESS * standing.record:
            standing.record, standing.stale = self.best.cost, 0

    def grow(self, units: int) -> None:
        self.standing.units, self.standing.stale, self.standing.before_growth = units, 0, self.best.cost

    def state(self) -> dict[str, Any]:
        return {"gaussian": asdict(self.gaussian), "standing": asdict(self.standing), "best": self.best._asdict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.gaussian, self.standing = Gaussian(**state["gaussian"]), Standing(**state["standing"])
        self.best = Rehearsed(**state["best"])
