"""`near`: species of growing echo state networks, whose mutations are adapted by CMA-ES.

It works in one of two ways, which the task's rules decide. In a *hunt* the start is fixed and all that counts is
how soon one network passes the final tests, so small species of small networks follow each other. Otherwise fitness
is noisy and quality counts: two species race, the winner is refined, and when it is stuck it gets a new rival.
"""

import math
from dataclasses import asdict
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.gaussian_species import Species, Spreads
from nearglue.agents.race import FEWEST_TO_SHARE, Race
from nearglue.agents.senses import Senses, measure_senses, typical_ranges
from nearglue.agents.sensing_esn import block_sizes, pack_chains, stack_chains
from nearglue.arrays import Floats, checked
from nearglue.blas import one_blas_thread
from nearglue.contract import NO_EXTRAS, Learner, Rules, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS, Population
from nearglue.seeds import Purpose, stream
from nearglue.series import Column, ColumnSearch, SeriesLearner

Units = Annotated[int, Field(ge=0, le=2000)]


class _Way(NamedTuple):
    """`sizes` are the units of the first species. Each stall multiplies `stagnation` by `backing_off`.

    `readout` and `bias` are the first spreads of the readout's weights, and of its bias relative to them.
    `variety` is how much more new units' input weights differ between units than between networks.
    """

    population: int
    sizes: tuple[int, ...]
    stagnation: int
    backing_off: int
    random_episodes: int
    readout: float
    bias: float
    variety: float


_HUNT = _Way(
    population=6, sizes=(0,), stagnation=20, backing_off=1, random_episodes=2, readout=5.0, bias=0.01, variety=1
)
_REFINE = _Way(
    population=48, sizes=(16, 0), stagnation=50, backing_off=2, random_episodes=20, readout=0.5, bias=0.25, variety=2
)
# With episodes to spare and no target to stop at, the large network wins in the end, and rivals only delay it.
_LONG_REFINE = _REFINE._replace(sizes=(16,), stagnation=400)

_BUDGET_POPULATION = 100  # a task's budget is its generations of this many networks
_LONG_BUDGET = 500_000  # episodes
_NOMINATE_EVERY = 5
_MOST_UNITS = 32


def _episode_budget(rules: Rules) -> int:
    return rules.generations * _BUDGET_POPULATION * rules.episodes


def _way(rules: Rules) -> _Way:
    if rules.fixed_start and rules.final_tests:
        return _HUNT
    may_stop_early = rules.target is not None or rules.final_tests
    return _REFINE if may_stop_early or _episode_budget(rules) < _LONG_BUDGET else _LONG_REFINE


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Near(Learner, SeriesLearner):
    """The default: evolves a growing echo state network, with one set of defaults for every task."""

    population: Annotated[int, Field(ge=2, le=100_000)] | None = None
    initial_units: Units | None = None
    max_units: Units | None = None
    stagnation: Annotated[int, Field(ge=1)] | None = None
    race: Annotated[int, Field(ge=0)] = 30
    input_changes: bool = True
    typical_scales: bool = True
    averaging: bool = True

    def __post_init__(self) -> None:
        if self.max_units is not None and (self.initial_units or 0) > self.max_units:
            raise NearglueError(
                f"agent.initial_units is {self.initial_units}, above agent.max_units ({self.max_units})"
            )

    def episodes_per_network(self, rules: Rules) -> int:
        """Few will do, since all networks of a generation meet the same starts."""
        return self.episodes or math.ceil(rules.episodes * 8 / 25)

    def episodes_per_selection(self, rules: Rules) -> int:
        return self.selection_episodes or (1 if rules.fixed_start else min(5 * rules.episodes, 500))

    def random_episodes(self, rules: Rules) -> int:
        return max(super().random_episodes(rules), _way(rules).random_episodes * self.input_changes)

    def generation_budget(self, rules: Rules) -> int:
        """As many as the task's budget of episodes pays for, with random play and the nominees' trials."""
        trials = 0 if _way(rules) is _HUNT else self.episodes_per_selection(rules)
        episodes = _episode_budget(rules) - self.random_episodes(rules)
        episodes -= (_NOMINATE_EVERY - 1) * trials
        cost = (self.population or _way(rules).population) * self.episodes_per_network(rules)
        return max(int(episodes / (cost + trials / _NOMINATE_EVERY)), 1)

    def init(self, spec: TaskSpec) -> None:
        self._way, self._seed, self._generation = _way(spec.rules), spec.seed, 0
        self._inputs, self._outputs = spec.observations.width, spec.actions.width
        self._count = self.population or self._way.population
        direct_size, unit_size = block_sizes(self._inputs, self._outputs)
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
        self._stalls, random = 0, stream(spec.seed, Purpose.FOUNDING)
        rivals = [units for units in self._way.sizes[1:] if self._races and units < self._first_units]
        sizes = self._first_units, *rivals
        self._race = Race(self.race, [Species.founded(units, self._spreads(), random) for units in sizes])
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
            self._asked = Population("sensing-esn", stack_chains(rows), self._ranges)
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
                species.learn(draws, own, noisy=self._way is not _HUNT)
        race.judge(by_species)
        if len(race.species) == 1 and race.leader.stale > self._patience * self._way.backing_off**self._stalls:
            self._stalls, race.leader.stale = self._stalls + 1, 0
            self._race = Race(self.race, self._after_a_stall(race.leader))
        return figures

    def nominee(self, best: Population) -> Population | None:
        """The middle of a species is better than its luckiest member, and need not be tried as often."""
        if self._way is _HUNT or self._generation < _NOMINATE_EVERY:
            return best
        if self._generation % _NOMINATE_EVERY:
            return None
        leader = self._race.leader
        middle = leader.average if self.averaging else leader.gaussian.mean
        return Population("sensing-esn", self._rows(leader, middle[None]), self._ranges)

    def state(self) -> dict[str, Any]:
        return {
            "generation": self._generation,
            "stalls": self._stalls,
            "input_ranges": self._ranges,
            "senses": self._senses._asdict(),
            "race": asdict(self._race),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._ranges = checked("input_ranges", state["input_ranges"], self._ranges.shape)
        self._generation, self._stalls = state["generation"], state["stalls"]
        self._senses, self._race, self._asked = Senses(**state["senses"]), Race.restored(state["race"]), None

    @property
    def _first_units(self) -> int:
        return min(self._way.sizes[0], self._most_units) if self.initial_units is None else self.initial_units

    @property
    def _patience(self) -> int:
        return self.stagnation or self._way.stagnation

    @property
    def _races(self) -> bool:
        return self._way is not _HUNT and self.race > 0 and self._count >= FEWEST_TO_SHARE

    def _rows(self, species: Species, points: Floats) -> Floats:
        return pack_chains(species.units, self._senses.gains, species.weights(points))

    def _after_a_stall(self, stuck: Species) -> list[Species]:
        random, stalls = stream(self._seed, Purpose.FOUNDING, self._generation), self._stalls
        # Random play can mislead, so some species that start afresh use all the changes.
        if self._way is _HUNT:
            rounds, turn = divmod(stalls, 4)
            units = min(self._first_units + (rounds + 1) * (turn == 3), self._most_units)
            return [Species.founded(units, self._spreads(all_changes=turn == 2), random)]
        larger = min(max(2 * stuck.units, self._way.sizes[0]), self._most_units)
        if larger > stuck.units and (stalls % 2 or not self._races):
            descendant = stuck.grown(larger, self._spreads(), random)
            return [stuck, descendant] if self._races else [descendant]
        if not self._races:
            return [stuck]
        return [stuck, Species.founded(stuck.units, self._spreads(all_changes=stalls % 2 == 0), random)]

    def _spreads(self, all_changes: bool = False) -> Spreads:
        changes = 0.5 * self.input_changes * (self._senses.telling | all_changes)
        sensed, readout = np.append(np.ones(self._inputs), changes), self._way.readout
        w_in = 2.0 * np.append(sensed, 1.0) * min(1, 2 / math.sqrt(self._inputs))
        recurrent, w_out = np.full(2, 0.3), np.full(self._outputs, readout)
        direct = readout * np.tile(np.append(sensed, self._way.bias), self._outputs)
        unit_means = np.concatenate([recurrent, self._way.variety * w_in, 0 * w_out])
        return Spreads(direct, np.concatenate([recurrent, w_in, w_out]), unit_means)
