"""What a search has spent so far."""

from dataclasses import dataclass

import numpy as np

from nearglue.arrays import Floats
from nearglue.jobs import Outcome


@dataclass
class Tally:
    generation: int = 0
    evaluations: int = 0
    episodes: int = 0
    steps: int = 0

    def count(self, outcome: Outcome, episodes: int | None = None) -> Outcome:
        """A pooled outcome does not show its `episodes`."""
        self.episodes += episodes or outcome.steps.size
        self.steps += int(outcome.steps.sum())
        return outcome

    def history_row(self, fitness: Floats) -> dict[str, float]:
        valid = fitness[np.isfinite(fitness)]
        best, mean = (valid.max(), (valid / len(valid)).sum()) if len(valid) else (np.nan, np.nan)
        figures = {"best": float(best), "mean": float(mean)}
        return vars(self) | figures | {"population": len(fitness), "invalid": len(fitness) - len(valid)}


def mean_by_network(values: Floats) -> Floats:
    """NaN for a network with any value that is not finite."""
    with np.errstate(all="ignore"):
        means: Floats = values.mean(axis=1)
    return np.where(np.isfinite(means), means, np.nan)
