"""`near`: species of growing echo state networks, whose mutations are adapted by CMA-ES."""

import math
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.delay_lines import LINE_UNITS, MOST_LINES, delay_lines
from nearglue.agents.gaussian_species import Species, Spreads
from nearglue.agents.near_ways import HUNT, episode_budget, way_for
from nearglue.agents.race import FEWEST_TO_SHARE, Race
from nearglue.agents.senses import Senses, flags, measure_senses, typical_ranges
from nearglue.agents.sensing_esn import block_sizes, pack_chains, stack_chains
from nearglue.arrays import Floats, checked
from nearglue.blas import one_blas_thread
from nearglue.contract import NO_EXTRAS, Learner, Rules, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS, Population
from nearglue.seeds import Purpose, stream
from nearglue.series import Column, ColumnSearch, SeriesLearner

Units = Annotated[int, Field(ge=0, le=2000)]

_NOMINATE_EVERY = 5
_MOST_UNITS = 32
_GATE_SPREAD = 0.5
_FEWEST_STEPS = 48  # different ones, that random play would make in a network's episodes
_MOST_FOR_BRIEF = 3  # times the task's episodes
_TRIALS_FOR_BRIEF = 12  # times a network's episodes


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Near(Learner, SeriesLearner):
    """The default: evolves a growing echo state network, with one set of defaults for every task."""

    population: Annotated[int, Field(ge=2, le=100_000)] | None = None
    initial_units: Units | None = None
    max_units: Units | None = None
    stagnation: Annotated[int, Field(ge=1)] | None = None
    race: Annotated[int, Field(ge=0)] = 30
    input_changes: bool = True
    delay_lines: bool = True
    gates: bool = True
    typical_scales: bool = True
    averaging: bool = True

    def __post_init__(self) -> None:
        self._brief_episodes = 0
        if self.max_units is not None and (self.initial_units or 0) > self.max_units:
            raise NearglueError(
                f"agent.initial_units is {self.initial_units}, above agent.max_units ({self.max_units})"
            )

    def episodes_per_network(self, rules: Rules) -> int:
        """Few will do, since all networks of a generation meet the same starts. Brief ones say little, though."""
        return self.episodes or max(math.ceil(rules.episodes * 8 / 25), self._brief_episodes)

    def episodes_per_selection(self, rules: Rules) -> int:
        usual = min(max(5 * rules.episodes, _TRIALS_FOR_BRIEF * self._brief_episodes), 500)
        return self.selection_episodes or (1 if rules.fixed_start else usual)

    def random_episodes(self, rules: Rules) -> int:
        return max(super().random_episodes(rules), way_for(rules).random_episodes * self.input_changes)

    def generation_budget(self, rules: Rules) -> int:
        """As many as the task's budget of episodes pays for, with random play and the nominees' trials."""
        trials = 0 if way_for(rules) is HUNT else self.episodes_per_selection(rules)
        episodes = episode_budget(rules) - self.random_episodes(rules)
        episodes -= (_NOMINATE_EVERY - 1) * trials
        cost = (self.population or way_for(rules).population) * self.episodes_per_network(rules)
        return max(int(episodes / (cost + trials / _NOMINATE_EVERY)), 1)

    def init(self, spec: TaskSpec) -> None:
        self._way, self._seed, self._generation = way_for(spec.rules), spec.seed, 0
        self._inputs, self._outputs = spec.observations.width, spec.actions.width
        self._count = self.population or self._way.population
        remembers = self.delay_lines and self._way is not HUNT and bool(flags(spec).all())
        self._gated = self.gates and self._way.gated and not remembers
        direct_size, unit_size = block_sizes(self._inputs, self._outputs, self._gated)
        self._unit_cap = max(_MOST_UNITS, self.initial_units or 0) if self.max_units is None else self.max_units
        self._most_units = min(
            self._unit_cap, (MAX_WEIGHTS // self._count - 1 - self._inputs - direct_size) // unit_size
        )
        if self._most_units < (self.initial_units or 0):
            raise NearglueError(
                f"{self._count} networks with {self._inputs} inputs and {self._outputs} outputs have more than "
                f"{MAX_WEIGHTS:,} weights; lower agent.population"
            )
        self._ranges = spec.observations.input_ranges(spec.rules.input_ranges)
        if spec.measured_ranges and self.typical_scales:
            self._ranges = typical_ranges(spec, self._ranges)
        with one_blas_thread():
            self._senses = measure_senses(spec, self._ranges)
        self._lines = min(self._inputs, MOST_LINES, self._most_units // LINE_UNITS) if remembers else 0
        # The direct readout of a single symbol is a full table, to which units can add nothing but memory.
        self._first_lines = self._lines if spec.observations.size == 1 else 0
        self._brief_episodes, self._target, self._on_target = _brief_episodes(spec), spec.rules.target, False
        first = self._founded(0 if self._head_start else self._first_units, self._first_lines)
        self._stalls, self._race = 0, Race(self.race, [first])
        self._asked: Population | None = None

    def search_series(self, column: Column) -> ColumnSearch:
        from nearglue.agents.series.near_search import NearSearch, Sizes  # control needs none of SciPy

        return NearSearch(column, Sizes(self.population, self.initial_units, self.max_units, self.stagnation))

    def chosen_settings(self) -> dict[str, Any]:
        sizes = {"initial_units": self._first_units, "max_units": self._unit_cap}
        return {"population": self._count, "stagnation": self._patience} | sizes

    def ask(self) -> Population:
        if not hasattr(self, "_asked"):
            raise NearglueError("the learner has no task: call init first")
        if self._asked is None:
            random, living = stream(self._seed, Purpose.BREEDING, self._generation), self._race.species
            places = self._race.places(self._count)
            self._draws = [species.gaussian.draw(count, random) for species, count in zip(living, places, strict=True)]
            with one_blas_thread():
                rows = [
                    self._rows(species, species.gaussian.points(draws))
                    for species, draws in zip(living, self._draws, strict=True)
                ]
            self._asked = self._population(stack_chains(rows))
        return self._asked

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        values, race = self._ranked(fitness, getattr(self, "_asked", None)), self._race
        places = race.places(self._count)
        by_species = np.split(values, np.cumsum(places)[:-1])
        best_units = np.repeat([species.units for species in race.species], places)[values.argmax()]
        figures: dict[str, float] = {"species": len(places), "stalls": self._stalls, "best_units": int(best_units)}
        self._generation, self._asked = self._generation + 1, None
        with one_blas_thread():
            for species, draws, own in zip(race.species, self._draws, by_species, strict=True):
                species.learn(draws, own, noisy=self._way is not HUNT)
        race.judge(by_species)
        self._on_target = self._target is not None and 2 * int((values >= self._target).sum()) >= len(values)
        if len(race.species) == 1:
            self._meet_rivals(race.leader)
        return figures

    def nominee(self, best: Population) -> Population | None:
        """The middle of a species is better than its luckiest member, and need not be tried as often."""
        if self._way is HUNT or self._generation < _NOMINATE_EVERY:
            return best
        if self._generation % _NOMINATE_EVERY and not self._on_target:
            return None
        leader = self._race.leader
        middle = leader.average if self.averaging else leader.gaussian.mean
        return self._population(self._rows(leader, middle[None]))

    def state(self) -> dict[str, Any]:
        return {
            "generation": self._generation,
            "stalls": self._stalls,
            "gated": self._gated,
            "input_ranges": self._ranges,
            "senses": self._senses._asdict(),
            "race": asdict(self._race),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._ranges = checked("input_ranges", state["input_ranges"], self._ranges.shape)
        self._generation, self._stalls = state["generation"], state["stalls"]
        self._gated = state.get("gated", False)  # version 0.1 had no gates
        self._senses, self._race, self._asked = Senses(**state["senses"]), Race.restored(state["race"]), None

    @property
    def _first_units(self) -> int:
        usual = LINE_UNITS * self._first_lines or min(self._way.units, self._most_units)
        return usual if self.initial_units is None else self.initial_units

    @property
    def _head_start(self) -> int:
        return self._way.head_start if self._races and self._first_units else 0

    @property
    def _patience(self) -> int:
        return self.stagnation or self._way.stagnation

    @property
    def _races(self) -> bool:
        return self._way is not HUNT and self.race > 0 and self._count >= FEWEST_TO_SHARE

    def _population(self, rows: Floats) -> Population:
        return Population("gated-esn" if self._gated else "sensing-esn", rows, self._ranges)

    def _rows(self, species: Species, points: Floats) -> Floats:
        return pack_chains(species.units, self._senses.gains, species.weights(points))

    def _founded(self, units: int, most_lines: int) -> Species:
        """Its units are delay lines as far as they can be. Those have no gates."""
        random, spreads = stream(self._seed, Purpose.FOUNDING, self._generation), self._spreads()
        lines = 0 if self._gated else min(units // LINE_UNITS, most_lines)
        weights, reading = delay_lines(lines, self._senses.gains, self._outputs, random)
        species = Species.founded(0, spreads, random).joined(lines * LINE_UNITS, weights, self._way.direct * reading)
        return species.grown(units, spreads, random)

    def _meet_rivals(self, alone: Species) -> None:
        if self._generation < self._head_start:
            return
        if self._generation == self._head_start:
            self._race = Race(self.race, [alone, self._founded(self._first_units, self._first_lines)])
        elif alone.stale > self._patience * self._way.backing_off**self._stalls:
            self._stalls, alone.stale = self._stalls + 1, 0
            self._race = Race(self.race, self._after_a_stall(alone))

    def _after_a_stall(self, stuck: Species) -> list[Species]:
        random, stalls = stream(self._seed, Purpose.FOUNDING, self._generation), self._stalls
        # Random play can mislead, so some species that start afresh use all the changes.
        if self._way is HUNT:
            rounds, turn = divmod(stalls, 4)
            units = min(self._first_units + (rounds + 1) * (turn == 3), self._most_units)
            return [Species.founded(units, self._spreads(all_changes=turn == 2), random)]
        if stalls == 1 and self._lines > self._first_lines and self._races:
            return [stuck, self._founded(LINE_UNITS * self._lines, self._lines)]
        larger = min(max(2 * stuck.units, self._way.units), self._most_units)
        if larger > stuck.units and (stalls % 2 or not self._races):
            descendant = stuck.grown(larger, self._spreads(), random)
            return [stuck, descendant] if self._races else [descendant]
        if not self._races:
            return [stuck]
        return [stuck, Species.founded(stuck.units, self._spreads(all_changes=stalls % 2 == 0), random)]

    def _spreads(self, all_changes: bool = False) -> Spreads:
        changes = 0.5 * self.input_changes * (self._senses.telling | all_changes)
        sensed, way = np.append(np.ones(self._inputs), changes), self._way
        heard = np.append(sensed, 1.0) * min(1, 2 / math.sqrt(self._inputs))
        w_in, gate = way.w_in * heard, _GATE_SPREAD * heard if self._gated else np.zeros(0)
        recurrent, w_out = np.full(2, 0.3), np.full(self._outputs, way.w_out)
        direct = way.direct * np.tile(np.append(sensed, way.bias), self._outputs)
        unit_means = np.concatenate([recurrent, way.variety * w_in, 0 * w_out, way.variety * gate])
        return Spreads(direct, np.concatenate([recurrent, w_in, w_out, gate]), unit_means)


def _brief_episodes(spec: TaskSpec) -> int:
    """How many episodes a network needs to meet enough different steps, where chance decides the starts."""
    if spec.rules.fixed_start or spec.rules.search_starts:
        return 0
    steps = [len(np.unique(np.hstack([seen[:-1], seen[1:]]), axis=0)) for seen in spec.random_play]
    return min(_FEWEST_STEPS * len(steps) // max(sum(steps), 1), _MOST_FOR_BRIEF * spec.rules.episodes)
