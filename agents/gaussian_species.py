"""A species in `near`: a Gaussian over the weights of networks of one size."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nearglue.agents.cma import Gaussian
from nearglue.arrays import Flags, Floats

_AVERAGING = 10  # the average spans about the last tenth of a species' life
_PROGRESS = 0.2
_FEWEST_FOR_QUICK_SPREADS = 10  # draws; with fewer, they mostly follow chance


class Spreads(NamedTuple):
    """How widely the weights are first drawn: those of the direct readout, and those of a unit. 0 fixes one at 0."""

    direct: Floats
    unit: Floats
    unit_means: Floats  # the means are random too, so that units differ from the start


@dataclass
class Species:
    """`free` marks the weights that evolve; the others are as in `fixed`. `average` is the mean without its noise."""

    units: int
    free: Flags
    fixed: Floats
    gaussian: Gaussian
    average: Floats
    age: int = 0
    stale: int = 0
    level: float = -np.inf
    first_level: float = -np.inf
    record: float = -np.inf

    @classmethod
    def founded(cls, units: int, spreads: Spreads, random: np.random.Generator) -> Self:
        free = spreads.direct > 0
        gaussian = Gaussian.around(np.zeros(free.sum()), spreads.direct[free])
        return cls(0, free, np.zeros(len(free)), gaussian, gaussian.mean).grown(units, spreads, random)

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        older = {"fixed": np.zeros(len(state["free"]))}  # version 0.1 fixed weights only at 0
        parts: dict[str, Any] = older | state | {"gaussian": Gaussian(**state["gaussian"])}
        return cls(**parts)

    def grown(self, units: int, spreads: Spreads, random: np.random.Generator) -> Self:
        """A descendant with more units. They are not read yet, so its mean network acts as this one's does."""
        spread, variety = np.tile([spreads.unit, spreads.unit_means], units - self.units)
        return self.joined(units - self.units, variety * random.standard_normal(len(spread)), spread)

    def joined(self, units: int, means: Floats, spread: Floats) -> Self:
        """With further units, whose weights are given. Those without a spread keep their means for good."""
        free = spread > 0
        return replace(
            self,
            units=self.units + units,
            free=np.append(self.free, free),
            fixed=np.append(self.fixed, np.where(free, 0.0, means)),
            gaussian=self.gaussian.extended(means[free], spread[free]),
            average=np.append(self.average, means[free]),
            stale=0,
        )

    def weights(self, points: Floats) -> Floats:
        weights = np.tile(self.fixed, (len(points), 1))
        weights[:, self.free] = points
        return weights

    def learn(self, draws: Floats, fitness: Floats, noisy: bool) -> None:
        """`fitness` is -inf where it was not finite."""
        self.gaussian.update(draws, fitness, quick_spreads=len(draws) >= _FEWEST_FOR_QUICK_SPREADS)
        self.age += 1
        self.stale += 1
        self.average = self.average + (self.gaussian.mean - self.average) * min(1, _AVERAGING / self.age)
        valid = fitness[np.isfinite(fitness)] / 4  # so that no difference overflows
        if not len(valid):
            return
        middle, best = float(np.median(valid)), float(valid.max())
        if self.first_level == -np.inf:
            self.first_level = self.level = middle
            self.record = middle if noisy else best
        self.level = self.level + 0.2 * (middle - self.level) if noisy else best
        # Progress is measured against the progress so far, so neither a shift nor a scale of fitness matters.
        if self.level - self.record > _PROGRESS * (self.record - self.first_level):
            self.record, self.stale = self.level, 0
