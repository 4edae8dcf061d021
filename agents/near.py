"""NEAR (Chatzidimitriou and Mitkas, 2013): neuroevolution of echo state networks."""

from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.crossover_choice import chance_of_largest, updated_strengths
from nearglue.agents.evolution import Evolution
from nearglue.agents.near_operators import FITTEST, LARGEST, NO_CROSSOVER, Plan, Rates, breed
from nearglue.agents.reservoirs import PART, Reservoirs, fits
from nearglue.agents.species import Parents, Species
from nearglue.arrays import Array, Flags, Floats, Ints, checked
from nearglue.contract import NO_EXTRAS, NonNegative, Probability
from nearglue.cores import in_parts
from nearglue.engine.compiler import Kernel, compile_kernel
from nearglue.errors import NearglueError
from nearglue.population import Population

Units = Annotated[int, Field(ge=1, le=2000)]


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NearPS(Evolution):
    """NEAR with policy search: evolves a growing echo state network, readout included."""

    initial_units: Units = 1
    max_units: Units = 50
    weight_power: NonNegative = 0.25
    p_weight: Probability = 0.8
    p_replace: Probability = 0.5
    p_radius: Probability = 0.05
    p_density: Probability = 0.05
    p_add_unit: Probability = 0.05
    p_add_link: Probability = 0.1
    p_mutate: Probability = 0.33
    p_mate: Probability = 0.33
    c_radius: NonNegative = 0.5
    c_density: NonNegative = 1.0
    c_units: NonNegative = 1.0
    noise: NonNegative = 1e-7
    fixed_radius: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def __post_init__(self) -> None:
        if self.initial_units > self.max_units:
            raise NearglueError(
                f"agent.initial_units is {self.initial_units}, above agent.max_units ({self.max_units})"
            )

    def warm_up(self) -> None:
        first, no = np.zeros(1, np.int64), np.zeros(1, np.bool_)
        self._offspring(Plan(first, first, first, no, no), np.random.default_rng(0))

    def _found(self, random: np.random.Generator) -> None:
        self._adopt(Reservoirs.founded(self.population, self.initial_units, self._inputs, self._outputs, random))
        self._strengths = np.ones(2)
        self._crossover, self._parent_fitness = np.full(self.population, NO_CROSSOVER), np.zeros(self.population)

    def _adopt(self, genomes: Reservoirs) -> None:
        self._genomes, self._traits = genomes, genomes.traits()

    def _express(self) -> Population:
        return Population("esn", self._genomes.networks(self.noise, self.fixed_radius), self._input_ranges)

    def _describe(self, genome: int) -> Array:
        traits: Array = self._traits[genome].copy()
        return traits

    def _distances(self, representative: Array) -> Floats:
        """Equation 5. A representative without links makes the density count for nothing."""
        weights = np.array([self.c_radius, self.c_density, self.c_units]) * (representative > 0)
        terms: Floats = (
            weights * np.abs(self._traits - representative) / np.where(representative > 0, representative, 1)
        )
        return terms[:, 0] + terms[:, 1] + terms[:, 2]

    def _review(self, species: list[Species], membership: Ints, fitness: Floats, random: np.random.Generator) -> Flags:
        for one in species:
            one.dissolved = one.stale > self.stagnation
        return np.ones(len(species), np.bool_)

    def _figures(self, best: int) -> dict[str, float]:
        units, density, radius = self._genomes.units, self._genomes.density, self._genomes.radius
        own = {"best_units": int(units[best]), "best_density": float(density[best]), "best_radius": float(radius[best])}
        return own | {"mean_units": float(units.mean())}

    def _breed(self, parents: Parents, fitness: Floats, random: np.random.Generator) -> None:
        self._strengths = updated_strengths(self._strengths, self._crossover, fitness, self._parent_fitness)
        way, kind = random.random((2, self.population))
        crossed = ~parents.elite & (way >= self.p_mutate)
        mutated = ~parents.elite & ~(crossed & (way < self.p_mutate + self.p_mate))
        crossover = np.where(
            crossed, np.where(kind < chance_of_largest(self._strengths), LARGEST, FITTEST), NO_CROSSOVER
        )
        fitter, other = parents.by_fitness(fitness, crossed)
        self._adopt(self._offspring(Plan(fitter, other, crossover, mutated, parents.elite), random))
        self._crossover, self._parent_fitness = crossover, fitness[fitter]

    def _offspring(self, plan: Plan, random: np.random.Generator) -> Reservoirs:
        largest = int(self._genomes.units.max())
        limit = self.max_units if fits(self.population, largest + 1, self._inputs, self._outputs) else largest
        children = Reservoirs.blank(len(plan.elite), largest + 1, self._inputs, self._outputs)
        rates = Rates._make([*(float(getattr(self, name)) for name in Rates._fields[:-1]), limit])
        keys = random.integers(2**63, size=len(plan.elite) // PART) if len(plan.elite) > PART else ()

        def breed_part(part: slice) -> None:
            own = np.random.default_rng(keys[part.start // PART - 1]) if part.start else random
            _compiled_breed()(own, self._genomes, children.part(part), Plan._make(each[part] for each in plan), rates)

        in_parts(len(plan.elite), PART, breed_part)
        return children

    def _genome_state(self) -> dict[str, Any]:
        lineage = {"strengths": self._strengths, "crossover": self._crossover, "parent_fitness": self._parent_fitness}
        return self._genomes._asdict() | lineage

    def _restore_genomes(self, state: dict[str, Any]) -> None:
        self._adopt(Reservoirs.restored(state, self.population, self._inputs, self._outputs))
        self._strengths = checked("strengths", state["strengths"], (2,))
        self._crossover = checked("crossover", state["crossover"], (self.population,))
        self._parent_fitness = checked("parent_fitness", state["parent_fitness"], (self.population,))


@cache
def _compiled_breed() -> Kernel:
    return compile_kernel(breed, exact=True)
