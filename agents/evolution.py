"""The generation loop of every learner that has species."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.species import Mating, Parents, Species, allocate_offspring, choose_parents, speciate
from nearglue.arrays import Array, Flags, Floats, Ints, checked
from nearglue.contract import NO_EXTRAS, Learner, PopulationSize, Probability, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import Population
from nearglue.seeds import Purpose, stream


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Evolution(Learner):
    """A subclass supplies the genomes: how they begin, differ, breed and become networks."""

    population: PopulationSize = 100
    species_threshold: Annotated[float, Field(ge=0)] = 1.0
    survival: Probability = 0.3
    stagnation: Annotated[int, Field(ge=0)] = 5
    p_interspecies: Probability = 0.001
    equal_shares: bool = False

    _elite_above: ClassVar[int] = 0  # a species with more members than this keeps its best unchanged

    def init(self, spec: TaskSpec) -> None:
        observations = spec.observations
        self._inputs, self._outputs = observations.width, spec.actions.width
        self._input_ranges = observations.input_ranges(spec.rules.input_ranges)
        self._seed, self._generation, self._threshold = spec.seed, 0, self.species_threshold
        self._species: list[Species] = []
        self._asked: Population | None = None
        self._found(stream(spec.seed, Purpose.FOUNDING))

    def ask(self) -> Population:
        if not hasattr(self, "_asked"):
            raise NearglueError("the learner has no task: call init first")
        if self._asked is None:
            self._asked = self._express()
        return self._asked

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        values = self._ranked(fitness, getattr(self, "_asked", None))
        self._generation += 1
        random = stream(self._seed, Purpose.BREEDING, self._generation)
        values = self._merits(values, random)

        species, membership = speciate(self._species, values, self._describe, self._distances, self._threshold)
        fertile = self._review(species, membership, values, random)
        places = allocate_offspring(values, membership, fertile, self.equal_shares)
        self._species = [one for one, count in zip(species, places, strict=True) if count and not one.dissolved]
        figures = {"species": len(species), **self._figures(int(values.argmax()))}
        mating = Mating(self.survival, self.p_interspecies, self._elite_above)
        self._breed(choose_parents(values, membership, places, mating, random), values, random)
        self._asked = None
        return figures

    def state(self) -> dict[str, Any]:
        return {
            "generation": self._generation,
            "threshold": self._threshold,
            "input_ranges": self._input_ranges,
            "species": [vars(one).copy() for one in self._species],
            "genomes": self._genome_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._restore_genomes(state["genomes"])
        self._input_ranges = checked("input_ranges", state["input_ranges"], self._input_ranges.shape)
        self._generation, self._threshold = state["generation"], state["threshold"]
        self._species, self._asked = [Species(**one) for one in state["species"]], None

    def _merits(self, fitness: Floats, random: np.random.Generator) -> Floats:
        """What counts as each genome's fitness when it breeds."""
        return fitness

    @abstractmethod
    def _found(self, random: np.random.Generator) -> None:
        """Make the first population."""

    @abstractmethod
    def _express(self) -> Population:
        """A network for each genome."""

    @abstractmethod
    def _describe(self, genome: int) -> Array:
        """What `_distances` needs to know about a species' representative."""

    @abstractmethod
    def _distances(self, representative: Array) -> Floats: ...

    @abstractmethod
    def _review(self, species: list[Species], membership: Ints, fitness: Floats, random: np.random.Generator) -> Flags:
        """Deal with stagnation and representatives, and return which species may breed."""

    @abstractmethod
    def _figures(self, best: int) -> dict[str, float]:
        """Columns for the history."""

    @abstractmethod
    def _breed(self, parents: Parents, fitness: Floats, random: np.random.Generator) -> None:
        """Replace the genomes by their offspring."""

    @abstractmethod
    def _genome_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_genomes(self, state: dict[str, Any]) -> None: ...
