"""`near`: a growing echo state network, whose mutations are adapted by CMA-ES.

It works in one of two ways, which the task's rules decide. In a *hunt* the start is fixed and all that counts is
how soon one network passes the final tests, so small populations of small networks start again when they are
stuck. Otherwise fitness is noisy and quality counts, so one lineage is refined, and grows when it is stuck.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.agents.lineage import Lineage, Spreads
from nearglue.agents.senses import Senses, measure_senses
from nearglue.agents.sensing_esn import block_sizes, pack_chains
from nearglue.arrays import Floats, checked
from nearglue.blas import one_blas_thread
from nearglue.contract import NO_EXTRAS, Learner, Rules, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS, Population
from nearglue.seeds import Purpose, stream
from nearglue.series import Column, ColumnSearch, SeriesLearner

Units = Annotated[int, Field(ge=0, le=2000)]


class _Way(NamedTuple):
    """`readout` and `bias` are the first spreads of the readout's weights, and of its bias relative to them."""

    population: int
    units: int
    stagnation: int
    random_episodes: int
    readout: float
    bias: float


_HUNT = _Way(population=6, units=0, stagnation=15, random_episodes=2, readout=5.0, bias=0.01)
_REFINE = _Way(population=32, units=16, stagnation=150, random_episodes=20, readout=0.5, bias=0.25)

_BUDGET_POPULATION = 100  # a task's budget is its generations of this many networks
_NOMINATE_EVERY = 5


def _way(rules: Rules) -> _Way:
    return _HUNT if rules.fixed_start and rules.final_tests else _REFINE


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Near(Learner, SeriesLearner):
    """The default: evolves a growing echo state network, with one set of defaults for every task."""

    population: Annotated[int, Field(ge=2, le=100_000)] | None = None
    initial_units: Units | None = None
    max_units: Units = 32
    stagnation: Annotated[int, Field(ge=1)] | None = None
    input_changes: bool = True

    def __post_init__(self) -> None:
        if (self.initial_units or 0) > self.max_units:
            raise NearglueError(
                f"agent.initial_units is {self.initial_units}, above agent.max_units ({self.max_units})"
            )

    def episodes_per_network(self, rules: Rules) -> int:
        """Few will do, since all networks of a generation meet the same starts."""
        return self.episodes or math.ceil(rules.episodes / 3)

    def episodes_per_selection(self, rules: Rules) -> int:
        return self.selection_episodes or (1 if rules.fixed_start else min(5 * rules.episodes, 500))

    def random_episodes(self, rules: Rules) -> int:
        return max(super().random_episodes(rules), _way(rules).random_episodes * self.input_changes)

    def generation_budget(self, rules: Rules) -> int:
        """As many as the task's budget of episodes pays for, with random play and the nominees' trials."""
        trials = 0 if _way(rules) is _HUNT else self.episodes_per_selection(rules)
        episodes = rules.generations * _BUDGET_POPULATION * rules.episodes - self.random_episodes(rules)
        episodes -= (_NOMINATE_EVERY - 1) * trials
        cost = (self.population or _way(rules).population) * self.episodes_per_network(rules)
        return max(int(episodes / (cost + trials / _NOMINATE_EVERY)), 1)

    def init(self, spec: TaskSpec) -> None:
        self._way, self._seed, self._generation, self._lineages = _way(spec.rules), spec.seed, 0, 0
        self._has_tests = bool(spec.rules.final_tests)
        self._inputs, self._outputs = spec.observations.width, spec.actions.width
        self._count = self.population or self._way.population
        direct_size, unit_size = block_sizes(self._inputs, self._outputs)
        self._most_units = min(
            self.max_units, (MAX_WEIGHTS // self._count - 1 - self._inputs - direct_size) // unit_size
        )
        if self._most_units < (self.initial_units or 0):
            raise NearglueError(
                f"{self._count} networks with {self._inputs} inputs and {self._outputs} outputs have more than "
                f"{MAX_WEIGHTS:,} weights; lower agent.population"
            )
        self._ranges = spec.observations.input_ranges(spec.rules.input_ranges)
        with one_blas_thread():
            self._senses = measure_senses(spec, self._ranges)
        self._found(stream(spec.seed, Purpose.FOUNDING))
        self._asked: Population | None = None

    def search_series(self, column: Column) -> ColumnSearch:
        from nearglue.agents.series.near_search import NearSearch, Sizes  # control needs none of SciPy

        return NearSearch(column, Sizes(self.population, self.initial_units, None, self.stagnation))

    def chosen_settings(self) -> dict[str, Any]:
        return {"population": self._count, "initial_units": self._first_units, "stagnation": self._patience}

    def ask(self) -> Population:
        if not hasattr(self, "_asked"):
            raise NearglueError("the learner has no task: call init first")
        if self._asked is None:
            gaussian = self._lineage.gaussian
            self._draws = gaussian.draw(self._count, stream(self._seed, Purpose.BREEDING, self._generation))
            with one_blas_thread():
                self._asked = self._networks(gaussian.points(self._draws))
        return self._asked

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        values, lineage = self._ranked(fitness, getattr(self, "_asked", None)), self._lineage
        self._generation, self._asked = self._generation + 1, None
        with one_blas_thread():
            lineage.learn(self._draws, values, noisy=self._way is _REFINE)
        figures: dict[str, float] = {"lineage": self._lineages, "best_units": lineage.units}
        if lineage.stale > self._patience:
            random = stream(self._seed, Purpose.FOUNDING, self._generation)
            if self._way is _REFINE and lineage.units < self._most_units:
                lineage.grow(min(max(2 * lineage.units, 4), self._most_units), self._spreads(), random)
            elif self._has_tests:  # unsolved and stuck: there is nothing to refine
                self._found(random)
        return figures

    def nominee(self, best: Population) -> Population | None:
        """The middle of a lineage is better than its luckiest member, and need not be tried as often."""
        if self._way is _HUNT or self._generation < _NOMINATE_EVERY:
            return best
        return None if self._generation % _NOMINATE_EVERY else self._networks(self._lineage.average[None])

    def state(self) -> dict[str, Any]:
        return {
            "generation": self._generation,
            "lineages": self._lineages,
            "input_ranges": self._ranges,
            "senses": self._senses._asdict(),
            "lineage": self._lineage.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._ranges = checked("input_ranges", state["input_ranges"], self._ranges.shape)
        self._generation, self._lineages = state["generation"], state["lineages"]
        self._senses, self._lineage, self._asked = Senses(**state["senses"]), Lineage.restored(state["lineage"]), None

    @property
    def _first_units(self) -> int:
        return min(self._way.units, self._most_units) if self.initial_units is None else self.initial_units

    @property
    def _patience(self) -> int:
        return self.stagnation or self._way.stagnation

    def _networks(self, points: Floats) -> Population:
        rows = pack_chains(self._lineage.units, self._senses.gains, self._lineage.weights(points))
        return Population("sensing-esn", rows, self._ranges)

    def _found(self, random: np.random.Generator) -> None:
        """Every third lineage has a unit more than the last such one."""
        self._lineages += 1
        extra = 0 if self._lineages % 3 else self._lineages // 3
        self._lineage = Lineage.founded(min(self._first_units + extra, self._most_units), self._spreads(), random)

    def _spreads(self) -> Spreads:
        # Random play can mislead, so every other lineage uses all the changes.
        changes = 0.5 * self.input_changes * (self._senses.telling | (self._lineages % 2 == 0))
        sensed, readout = np.append(np.ones(self._inputs), changes), self._way.readout
        w_in = 2.0 * np.append(sensed, 0.5) * min(1, 2 / math.sqrt(self._inputs))
        unit = np.concatenate([[0.3, 0.3], w_in, np.full(self._outputs, readout)])
        direct = readout * np.tile(np.append(sensed, self._way.bias), self._outputs)
        return Spreads(direct, unit, drawn=np.arange(len(unit)) < len(unit) - self._outputs)
