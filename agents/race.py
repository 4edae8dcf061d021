"""How `near`'s species share a population: a newcomer is protected for a while, and then the better one stays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearglue.agents.gaussian_species import Species
from nearglue.arrays import Floats

FEWEST_TO_SHARE = 8  # networks; a species learns little from under two pairs
_FORGETTING = 0.15
_LONGER_FOR_THE_LARGER = 5  # it has more to learn, and is often better in the end


@dataclass
class Race:
    """`species` is the incumbent and at most one newcomer, whose `lead` runs from -1 (always worse) to 1.

    `length` is the fewest generations for which both live, and `generations` how many they have had.
    """

    length: int
    species: list[Species]
    lead: float = 0.0
    generations: int = 0

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = state | {"species": [Species.restored(one) for one in state["species"]]}
        return cls(**parts)

    @property
    def leader(self) -> Species:
        return self.species[int(self.lead > 0)]

    def places(self, population: int) -> list[int]:
        """Half each, in mirrored pairs. A smaller species that is stuck keeps a sixth, as the mark to beat."""
        if len(self.species) == 1:
            return [population]
        resting = [self._is_smaller(species) and species.stale > self.length for species in self.species]
        fewer = max(population // (12 if any(resting) else 4), 2) * 2
        return [fewer, population - fewer] if resting[0] else [population - fewer, fewer]

    def judge(self, fitness: list[Floats]) -> None:
        """Compare upper quartiles, since a species' worst members only show how widely it explores."""
        if len(self.species) == 1:
            return
        incumbent, newcomer = (float(np.sort(own)[len(own) * 3 // 4]) for own in fitness)
        self.lead += _FORGETTING * ((newcomer > incumbent) - (newcomer < incumbent) - self.lead)
        self.generations += 1
        if self.generations >= self.length * (_LONGER_FOR_THE_LARGER if self._is_smaller(self.leader) else 1):
            self.species, self.lead, self.generations = [self.leader], 0.0, 0

    def _is_smaller(self, species: Species) -> bool:
        return any(other.units > species.units for other in self.species)
