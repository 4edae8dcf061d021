"""HyperNEAT (Stanley, D'Ambrosio and Gauci, 2009) and ES-HyperNEAT (Risi and Stanley, 2012)."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.hyperneat import quadtree
from nearglue.agents.hyperneat.cppn_code import BIAS, X2, Y2
from nearglue.agents.hyperneat.cppn_genes import (
    COORDINATES,
    FIRST_HIDDEN,
    Cppn,
    Senses,
    checked_genes,
    cppns,
    first_links,
    senses_of,
)
from nearglue.agents.hyperneat.expression import Expression
from nearglue.agents.hyperneat.layouts import layered_substrate, open_substrate
from nearglue.agents.hyperneat.rows import MAX_COUNT, MAX_WINDOW
from nearglue.agents.hyperneat.rules import RULE_OUTPUTS, RULES
from nearglue.agents.hyperneat.substrate import Substrate
from nearglue.agents.hyperneat.waves import Waves
from nearglue.agents.hyperneat.wiring import Wiring, wire
from nearglue.agents.link_genes import LinkGenes
from nearglue.agents.neat_search import NeatSearch
from nearglue.agents.species import Parents
from nearglue.arrays import Flags, Floats, checked
from nearglue.contract import NO_EXTRAS, NonNegative, Probability, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS, Population

FITTEST_KEPT = 10

GeneRow = tuple[float, float, float, float, float, float, float, float]
Magnitude = Annotated[float, Field(ge=0, le=1e6)]
WaveCount = Annotated[int, Field(ge=0, le=100)]
Depth = Annotated[int, Field(ge=1, le=5)]


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class CppnSearch(NeatSearch):
    """NEAT on CPPNs, each of which paints a network onto a substrate. A subclass says which links are allowed."""

    substrate: Substrate | None = None
    link_threshold: Annotated[float, Field(ge=0, lt=1)] = 0.2
    max_weight: Annotated[float, Field(gt=0, le=1e6)] = 3.0
    scaled_sums: bool = True
    biases: bool | Magnitude = True
    choice_noise: Magnitude = 0.002
    plasticity: Literal["none", "hebb", "abc", "cppn", "history"] = "none"
    plasticity_rate: NonNegative = 1.0
    history_window: Annotated[int, Field(ge=2, le=MAX_WINDOW)] = 5
    history_form: Literal["recommended", "printed"] = "recommended"
    keep_weights: bool = False
    all_rule_outputs: bool = False
    founders: Annotated[list[GeneRow], Field(min_length=1)] | None = None

    target_species: Annotated[int, Field(ge=1)] | None = 8
    max_units: Annotated[int, Field(ge=0, le=1000)] = 50
    weight_power: NonNegative = 1.0
    weight_power_span: Annotated[float, Field(ge=1, le=1e6)] = 10.0
    clear_ties: bool = True
    tie_width: NonNegative = 0.0
    restart: bool = False
    waves: WaveCount = 0
    p_new_wave: Probability = 0.3
    p_each_weight: Probability = 0.25
    p_add_unit: Probability = 0.1
    p_add_link: Probability = 0.2

    def init(self, spec: TaskSpec) -> None:
        printed = self.plasticity == "history" and self.history_form == "printed"
        self._expression = Expression(
            inputs=spec.observations.width,
            squashed=np.repeat(spec.actions.choices == 0, spec.actions.widths),
            rule=RULES["printed history" if printed else self.plasticity],
            threshold=self.link_threshold,
            limit=self.max_weight,
            rate=self.plasticity_rate,
            window=self.history_window,
            scaled_sums=self.scaled_sums,
            bias_limit=self.max_weight if self.biases is True else float(self.biases),
            choice_noise=self.choice_noise if spec.compiled else 0.0,  # other searches are as exact as their scores
        )
        self._waves = Waves(self.waves, self.weight_limit)
        self._weight_senses, self._bias_senses = self._lay_out(spec)
        self._output_stop = max(self._weight_senses | self._bias_senses) + 1
        if self._output_stop > FIRST_HIDDEN:
            raise NearglueError(f"the substrate has too many sheets: a CPPN has at most {FIRST_HIDDEN:,} outputs")
        super().init(spec)

    @abstractmethod
    def _lay_out(self, spec: TaskSpec) -> tuple[Senses, Senses]:
        """Prepare the substrate, and return the CPPN's outputs for weights and for biases."""

    @abstractmethod
    def _wiring(self, cppn: Cppn) -> Wiring: ...

    def _found(self, random: np.random.Generator) -> None:
        if self.founders is None:
            rule, everything = self._expression.rule, self.all_rule_outputs
            used = sorted({node for nodes in self._weight_senses.values() for node in nodes})
            senses = self._weight_senses | (self._bias_senses if self.biases else {})
            senses |= dict.fromkeys(RULE_OUTPUTS if everything else rule.outputs, used)
            iterated = list(self._weight_senses) if everything or rule.iterated else []
            sources, targets = first_links(senses, iterated, self._waves.nodes)
            self._check_genome_size(len(sources))
            genes = LinkGenes.founded(sources, targets, random.uniform(-1, 1, self.population * len(sources)))
            genes = self._waves.founded(genes, random)
        else:
            given = checked_genes(np.array(self.founders), self._output_stop)
            self._check_genome_size(int(np.bincount(given.genome).max()))
            genes = given.copies(np.arange(self.population) % (given.genome[-1] + 1))
        self._begin(genes, BIAS, FIRST_HIDDEN, p_recurrent=0.0)
        self._fittest = np.zeros((0, len(LinkGenes._fields)))

    def _express(self) -> Population:
        rows, kind = [], self._expression.rule.kind
        for cppn in cppns(self._genes, self._output_stop):
            rows.append(self._expression.row(cppn, self._wiring(cppn)))
            if len(rows[-1]) * self.population > MAX_WEIGHTS:
                raise NearglueError(
                    f"{self.population} networks of {len(rows[-1]):,} numbers for this task's inputs pass the limit "
                    f"of {MAX_WEIGHTS:,}; lower agent.population, or give a smaller agent.substrate"
                )
        weights = np.zeros((len(rows), max(map(len, rows))))
        for padded, row in zip(weights, rows, strict=True):
            padded[: len(row)] = row
        return Population(kind, weights, self._input_ranges, np.zeros(0) if self.keep_weights else None)

    def _merits(self, fitness: Floats, random: np.random.Generator) -> Floats:
        """Equal fitness mostly means equal behaviour. Many CPPNs share one, and would crowd out all that differ."""
        if not self.clear_ties:
            return fitness
        order = random.permutation(len(fitness))
        order = order[np.argsort(-fitness[order], kind="stable")]
        levels = np.floor(fitness / self.tie_width) if self.tie_width else fitness
        kept = order[np.unique(levels[order], return_index=True)[1]]
        merits: Floats = np.minimum(fitness, fitness.min(where=np.isfinite(fitness), initial=np.inf))
        merits[kept] = fitness[kept]
        return merits

    def _breed(self, parents: Parents, fitness: Floats, random: np.random.Generator) -> None:
        fittest = self._genes.copies(np.argsort(-fitness, kind="stable")[:FITTEST_KEPT]).table()
        if self.restart and self._stale >= self.population_stagnation:
            self._species, self._threshold = [], self.species_threshold
            self._found(random)
        else:
            super()._breed(parents, fitness, random)
        self._fittest = fittest

    def _reweighted(self, genes: LinkGenes, chosen: Flags, random: np.random.Generator) -> LinkGenes:
        """One gene shapes many links, so only some change at a time, and each genome draws its own step size."""
        if self._waves.number:
            renewed = chosen & (random.random(len(chosen)) < self.p_new_wave)
            genes, chosen = self._waves.redrawn(genes, renewed, random), chosen & ~renewed
        powers = self.weight_power * self.weight_power_span ** -random.random(len(chosen))
        taken = chosen[genes.genome] & (random.random(len(genes.weight)) < self.p_each_weight)
        changes = taken * powers[genes.genome] * random.normal(size=len(taken))
        return genes._replace(weight=np.clip(genes.weight + changes, -self.weight_limit, self.weight_limit))

    def _genome_state(self) -> dict[str, Any]:
        return super()._genome_state() | {"fittest": self._fittest, "waves": self._waves.number}

    def _restore_genomes(self, state: dict[str, Any]) -> None:
        super()._restore_genomes(state)
        self._genes = checked_genes(self._genes.table(), self._output_stop)
        self._fittest = checked("fittest", state["fittest"], (None, len(LinkGenes._fields)))
        self._waves = Waves(min(state.get("waves", 0), self.waves), self.weight_limit)  # early states had none


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class HyperNeat(CppnSearch):
    """HyperNEAT: evolves a pattern of weights over fixed sheets of neurons, and rules that keep changing them."""

    hidden: Annotated[int, Field(ge=0, le=1000)] = 4

    def _lay_out(self, spec: TaskSpec) -> tuple[Senses, Senses]:
        substrate = self.substrate or layered_substrate(spec.observations, spec.actions, self.hidden)
        self._allowed = wire(substrate, spec.observations.width, spec.actions.width)
        return senses_of(self._allowed)

    def _wiring(self, cppn: Cppn) -> Wiring:
        return self._allowed


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class EsHyperNeat(CppnSearch):
    """ES-HyperNEAT: HyperNEAT that places hidden neurons wherever its pattern of weights has detail."""

    initial_depth: Depth = 2
    max_depth: Depth = 3
    division_threshold: NonNegative = 0.5
    variance_threshold: NonNegative = 0.03
    band_threshold: NonNegative = 0.3
    iterations: Annotated[int, Field(ge=0, le=100)] = 1

    biases: bool | Magnitude = 0.3  # a neuron has few links, which a bias as large as a weight would drown
    waves: WaveCount = 3  # a plane has hardly a band, so most CPPNs without them give no link at all
    target_species: Annotated[int, Field(ge=1)] | None = 3  # large enough to keep their best: most mutants break

    def _lay_out(self, spec: TaskSpec) -> tuple[Senses, Senses]:
        substrate, outputs = self.substrate or open_substrate(spec.observations, spec.actions), spec.actions.width
        if substrate.hidden or substrate.links:
            raise NearglueError("es-hyperneat finds hidden neurons and links itself: give only inputs and outputs")
        if self.initial_depth > self.max_depth:
            raise NearglueError("agent.initial_depth cannot be above agent.max_depth")
        slots = substrate.slots(spec.observations.width, outputs)
        read = np.concatenate([slots[sheet.name] for sheet in substrate.inputs])
        thresholds = self.division_threshold, self.variance_threshold, self.band_threshold, self.link_threshold
        depths = self.initial_depth, self.max_depth
        self._tree = quadtree.Quadtree(substrate.positions(slots), read, outputs, *depths, self.iterations, thresholds)
        cells = len(self._tree.cells)
        if (len(read) + cells + outputs) * cells > MAX_COUNT:
            raise NearglueError(f"{len(read):,} inputs could have over {MAX_COUNT:,} links; lower agent.max_depth")
        return {quadtree.WEIGHT_OUTPUT: list(COORDINATES)}, {quadtree.BIAS_OUTPUT: [X2, Y2]}

    def _wiring(self, cppn: Cppn) -> Wiring:
        return self._tree.wire(cppn)
