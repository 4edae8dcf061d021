"""Speciation, stagnation and the choice of parents. Nothing here knows what a genome is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Array, Flags, Floats, Ints


@dataclass
class Species:
    """`stale` counts generations without a better `best`. A dissolved species breeds once more, and is forgotten."""

    representative: Array
    best: float = -np.inf
    stale: int = 0
    dissolved: bool = False


class Mating(NamedTuple):
    survival: float
    p_interspecies: float
    elite_above: int


class Parents(NamedTuple):
    """For each place in the next population. An elite is its first parent, unchanged."""

    first: Ints
    second: Ints
    elite: Flags

    def by_fitness(self, fitness: Floats, crossed: Flags) -> tuple[Ints, Ints]:
        """The fitter parent and the other. Without a crossover, the first parent counts as the fitter."""
        swap = crossed & (fitness[self.second] > fitness[self.first])
        return np.where(swap, self.second, self.first), np.where(swap, self.first, self.second)


def speciate(
    species: list[Species],
    fitness: Floats,
    describe: Callable[[int], Array],
    distances: Callable[[Array], Floats],
    threshold: float,
) -> tuple[list[Species], Ints]:
    """Each genome joins the first species within `threshold` or founds one. Return those with members.

    `fitness` is -inf where it was not finite. The second result is each genome's index in the first.
    """
    membership = np.full(len(fitness), -1)
    homeless = np.ones(len(fitness), np.bool_)
    living: list[Species] = []
    older = iter(species)
    while homeless.any():
        one, founder = next(older, None), int(homeless.argmax())
        is_new = one is None
        one = one or Species(describe(founder))
        members = homeless & (distances(one.representative) <= threshold)
        members[founder] |= is_new
        if members.any():
            best = float(fitness[members].max())
            one.best, one.stale = (best, 0) if best > one.best else (one.best, one.stale + 1)
            membership[members] = len(living)
            homeless &= ~members
            living.append(one)
    return living, membership


def allocate_offspring(fitness: Floats, membership: Ints, fertile: Flags, equal_shares: bool = False) -> Ints:
    """Places per species, in proportion to shared fitness above the generation's worst. They sum exactly.

    The species of the best genome is always fertile, and always gets a place.
    """
    valid, sizes, favourite = np.isfinite(fitness), np.bincount(membership), membership[fitness.argmax()]
    above = np.zeros(len(fitness))
    if valid.any():
        above[valid] = fitness[valid] / 2 - fitness[valid].min() / 2  # halves cannot overflow
    if above.any() and not equal_shares:
        scores = np.bincount(membership, above / above.max()) / sizes
    else:
        scores = np.bincount(membership, valid if valid.any() else ~valid).clip(max=1)
    scores *= fertile | (np.arange(len(sizes)) == favourite)
    quotas = len(fitness) * scores / scores.sum()
    places: Ints = quotas.astype(np.int64)
    places[np.argsort(places - quotas, kind="stable")[: len(fitness) - places.sum()]] += 1
    if not places[favourite]:
        places[places.argmax()] -= 1
        places[favourite] = 1
    return places


def choose_parents(
    fitness: Floats, membership: Ints, places: Ints, mating: Mating, random: np.random.Generator
) -> Parents:
    """A species' first place is its best genome; the others get two parents from its top."""
    ranking, sizes = np.lexsort((-fitness, membership)), np.bincount(membership)
    leaders = np.cumsum(sizes) - sizes
    valid = np.bincount(membership, np.isfinite(fitness))
    tops = np.maximum(np.minimum(mating.survival * sizes + 1e-9, valid).astype(np.int64), 1)  # 0.29 * 100 is below 29
    own = np.repeat(np.arange(len(sizes)), places)
    elite = (np.diff(own, prepend=-1) > 0) & (sizes[own] > mating.elite_above)

    breeding, mates = np.flatnonzero(places), own
    if len(breeding) > 1:
        others = breeding[
            (np.searchsorted(breeding, own) + random.integers(1, len(breeding), len(own))) % len(breeding)
        ]
        mates = np.where(random.random(len(own)) < mating.p_interspecies, others, own)
    first = leaders[own] + np.where(elite, 0, random.integers(tops[own]))
    return Parents(ranking[first], ranking[leaders[mates] + random.integers(tops[mates])], elite)
