"""NEAT's way of breeding link genes, whatever the genes stand for."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.evolution import Evolution
from nearglue.agents.link_genes import LinkGenes
from nearglue.agents.neat_operators import Gene, Innovations, add_link, add_node, cross, mutate_weights
from nearglue.agents.species import Parents, Species
from nearglue.arrays import Array, Flags, Floats, Ints, checked
from nearglue.contract import NO_EXTRAS, NonNegative, PopulationSize, Probability
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS

Whole = Annotated[int, Field(ge=0)]


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NeatSearch(Evolution):
    """A subclass hands its first genomes to `_begin`, and turns genomes into networks."""

    population: PopulationSize = 150
    species_threshold: Annotated[float, Field(ge=0)] = 3.0
    survival: Probability = 0.2
    stagnation: Whole = 15
    population_stagnation: Whole = 20
    target_species: Annotated[int, Field(ge=1)] | None = None
    threshold_step: NonNegative = 0.3
    max_units: Whole = 50
    weight_power: NonNegative = 2.5
    weight_limit: Annotated[float, Field(gt=0)] = 8.0
    p_weight: Probability = 0.8
    p_add_unit: Probability = 0.03
    p_add_link: Probability = 0.05
    p_mutate: Probability = 0.25
    p_mate_only: Probability = 0.2
    p_average: Probability = 0.4
    c_excess: NonNegative = 1.0
    c_disjoint: NonNegative = 1.0
    c_weight: NonNegative = 0.4
    normalised_distance: bool = False

    _elite_above: ClassVar[int] = 5

    def _check_genome_size(self, links: int) -> None:
        if 3 * links * self.population > MAX_WEIGHTS // 2:
            raise NearglueError(f"{self.population} networks of {links:,} links are too many; lower agent.population")

    def _begin(self, genes: LinkGenes, bias_node: int, first_hidden: int, p_recurrent: float) -> None:
        self._genes, self._bias_node, self._first_hidden = genes, bias_node, first_hidden
        next_node = max(first_hidden, int(genes.source.max()) + 1, int(genes.target.max()) + 1)
        self._next_numbers, self._p_recurrent = [int(genes.innovation.max()) + 1, next_node], p_recurrent
        self._record, self._stale = -np.inf, 0

    def _describe(self, genome: int) -> Array:
        return self._genes.rows(self._genes.span(genome)).table()

    def _distances(self, representative: Array) -> Floats:
        other = LinkGenes.from_table(representative)
        return self._genes.distances(other, self.c_excess, self.c_disjoint, self.c_weight, self.normalised_distance)

    def _review(self, species: list[Species], membership: Ints, fitness: Floats, random: np.random.Generator) -> Flags:
        for number, one in enumerate(species):
            members = np.flatnonzero(membership == number)
            one.representative = self._describe(int(members[random.integers(len(members))]))
        if self.target_species is not None:
            moved = self._threshold + self.threshold_step * np.sign(len(species) - self.target_species)
            self._threshold = max(float(moved), self.threshold_step)
        best = float(fitness.max())
        self._record, self._stale = (best, 0) if best > self._record else (self._record, self._stale + 1)
        if self._stale <= self.population_stagnation:
            return np.array([one.stale < self.stagnation for one in species])
        self._stale = 0
        by_best = list(dict.fromkeys(membership[np.argsort(-fitness, kind="stable")].tolist()))
        for number in by_best[:2]:
            species[number].stale = 0
        return np.isin(np.arange(len(species)), by_best[:2])

    def _figures(self, best: int) -> dict[str, float]:
        own = self._genes.rows(self._genes.span(best))
        return {"best_units": self._hidden_count(own), "best_links": int(own.enabled.sum())}

    def _hidden_count(self, own: LinkGenes) -> int:
        return int(own.hidden_counts(self._first_hidden).sum())

    def _breed(self, parents: Parents, fitness: Floats, random: np.random.Generator) -> None:
        way, only_mated, averaged, reweighted, node, link = random.random((6, self.population))
        crossed = ~parents.elite & (way >= self.p_mutate)
        fitter, other = parents.by_fitness(fitness, crossed)
        # A genome crossed with itself would be a mere copy.
        mutated = ~parents.elite & (~crossed | (only_mated >= self.p_mate_only) | (fitter == other))
        own, theirs, tied = self._genes.copies(fitter), self._genes.copies(other), fitness[fitter] == fitness[other]
        if (tied & (fitter != other)).any():  # equals pool their nodes, which could pass the cap
            tied &= LinkGenes.joined(own, theirs).hidden_counts(self._first_hidden) <= self.max_units
        genes = cross(own, theirs, crossed, averaged < self.p_average, tied, random)
        gets_node = mutated & (node < self.p_add_unit)
        gets_link = mutated & ~gets_node & (link < self.p_add_link)
        genes = self._reweighted(genes, mutated & (reweighted < self.p_weight), random)
        self._genes = self._grown(genes, gets_node, gets_link, random)

    def _reweighted(self, genes: LinkGenes, chosen: Flags, random: np.random.Generator) -> LinkGenes:
        return mutate_weights(genes, chosen, self.weight_power, self.weight_limit, random)

    def _grown(self, genes: LinkGenes, gets_node: Flags, gets_link: Flags, random: np.random.Generator) -> LinkGenes:
        innovations = Innovations(*self._next_numbers)
        added: list[Gene] = []
        for genome in np.flatnonzero(gets_node | gets_link).tolist():
            own = genes.rows(genes.span(genome))
            if gets_link[genome]:
                weight, recurrent = random.uniform(-1, 1) * self.weight_power, random.random() < self._p_recurrent
                added += add_link(own, innovations, weight, recurrent, random)
            elif self._hidden_count(own) < self.max_units:
                added += add_node(own, self._bias_node, innovations, random)
        self._next_numbers = [innovations.next_innovation, innovations.next_node]
        return LinkGenes.joined(genes, LinkGenes.from_table(np.array(added, np.float64)))

    def _genome_state(self) -> dict[str, Any]:
        progress = {"next_numbers": self._next_numbers, "record": self._record, "stale": self._stale}
        return {"genes": self._genes.table()} | progress

    def _restore_genomes(self, state: dict[str, Any]) -> None:
        genes = LinkGenes.from_table(checked("genes", state["genes"], (None, len(LinkGenes._fields))))
        if not np.array_equal(np.unique(genes.genome), np.arange(self.population)):
            raise NearglueError(f"the saved genes are not those of {self.population} genomes")
        self._genes, self._next_numbers = genes, list(state["next_numbers"])
        self._record, self._stale = state["record"], state["stale"]
