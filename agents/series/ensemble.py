"""`near`'s champion on a series: the best network of each species, weighted by how well it rehearsed."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nearglue.agents.series.intervals import checked_widths, extended
from nearglue.agents.series.members import checked_member, run_member
from nearglue.agents.series.seasons import Season, with_seasons
from nearglue.arrays import Floats, checked
from nearglue.errors import NearglueError
from nearglue.series import Model


@dataclass(frozen=True, eq=False)
class Ensemble(Model):
    """Each member has a `weight`, and says whether it is `seasonal`. No forecast or bound is below `floor`."""

    kind: ClassVar[str] = "ensemble"

    members: list[dict[str, Any]]
    profiles: list[Season]
    widths: Floats
    floor: float

    def forecast(self, horizon: int) -> Floats:
        times, runs = np.arange(horizon), []
        for member in self.members:
            runs.append(with_seasons(self.profiles if member["seasonal"] else [], run_member(member, horizon), times))
        # As a step from the first member, so that members which agree give their value exactly.
        middle = runs[0] + np.array([member["weight"] for member in self.members]) @ (np.array(runs) - runs[0])
        middle, widths = middle.clip(min=self.floor), extended(self.widths, horizon) * swell(self.profiles, times)
        return np.array([middle, (middle - widths).clip(min=self.floor), middle + widths])

    def seasons(self) -> list[float]:
        used = sum(member["weight"] for member in self.members if member["seasonal"]) > 0.1
        return [season.period for season in self.profiles if used]

    def state(self) -> dict[str, Any]:
        return asdict(self) | {"profiles": [season._asdict() for season in self.profiles]}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        members = [
            checked_member(one) | {"weight": float(one["weight"]), "seasonal": bool(one["seasonal"])}
            for one in state["members"]
        ]
        profiles = [
            Season(float(one["period"]), checked("profile", one["profile"], (None,)), bool(one["relative"]))
            for one in state["profiles"]
        ]
        if not members or not all(season.period > 0 and len(season.profile) for season in profiles):
            raise NearglueError("the saved ensemble has no member, or an empty season")
        return cls(members, profiles, checked_widths(state["widths"]), float(state["floor"]))


def swell(seasons: list[Season], times: Any) -> Floats:
    """Where a season multiplies the series, it multiplies the errors too."""
    return with_seasons([season for season in seasons if season.relative], np.ones(times.shape), times)
