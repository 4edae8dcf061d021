"""The paper's learners for series: `near-ls`, `near-mut` and the baseline `esn-random`."""

from dataclasses import fields
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field, FiniteFloat
from pydantic.dataclasses import dataclass

from nearglue.agents.near import NearPS, Units
from nearglue.agents.reservoirs import Reservoirs
from nearglue.agents.series.dense import INPUTS, DenseModel
from nearglue.agents.series.paper_protocol import PaperProtocol, Tested
from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, NonNegative, PopulationSize, Probability, TaskSpec
from nearglue.errors import NearglueError
from nearglue.seeds import Purpose, stream
from nearglue.series import Column, ColumnSearch, SeriesLearner, Trial

Gain = Annotated[float, Field(gt=0, le=1)]


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NearLS(NearPS, SeriesLearner):
    """NEAR for series: evolves the reservoir, and fits the readout by least squares."""

    population: PopulationSize = 50
    initial_units: Units = 25
    max_units: Units = 200
    weight_power: NonNegative = 1.0
    p_radius: Probability = 0.03
    p_density: Probability = 0.03
    p_add_unit: Probability = 0.33
    p_add_link: Probability = 0.22
    input_gain: Gain = 1.0
    bias: FiniteFloat = 0.5

    _least_squares: ClassVar[bool] = True

    def init(self, spec: TaskSpec) -> None:
        raise NearglueError("this agent forecasts a series, and the task is one of control; near-ps is its match")

    def search_series(self, column: Column) -> ColumnSearch:
        evolution = NearPS(**{field.name: getattr(self, field.name) for field in fields(NearPS)})
        evolution.init(TaskSpec(Box(-1.0, 1.0, (INPUTS,)), Box(-1.0, 1.0, (1,)), seed=column.seed))
        return _Evolving(column, PaperProtocol(column, self.input_gain, self.bias, self._least_squares), evolution)


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class NearMut(NearLS):
    """NEAR for series, with the readout left to mutation and crossover."""

    _least_squares: ClassVar[bool] = False


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class EsnRandom(SeriesLearner):
    """The best on a series of many random echo state networks, each with a least-squares readout."""

    population: PopulationSize = 100
    units: Units = 100
    density: Probability = 0.1
    radius: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 0.85
    noise: NonNegative = 1e-7
    input_gain: Gain = 1.0
    bias: FiniteFloat = 0.5

    def search_series(self, column: Column) -> ColumnSearch:
        return _Drawing(column, PaperProtocol(column, self.input_gain, self.bias, least_squares=True), self)


class _Tournament(ColumnSearch):
    """Keeps the network with the lowest test error of all that it is shown."""

    def __init__(self, column: Column, protocol: PaperProtocol) -> None:
        self._column, self._protocol = column, protocol
        self._best: Tested | None = None

    def warm_up(self) -> None:
        random = np.random.default_rng(0)
        self._protocol.test(Reservoirs.founded(1, 1, INPUTS, 1, random).networks(0.0)[0])

    def champion(self) -> DenseModel:
        assert self._best
        return self._best.model

    def state(self) -> dict[str, Any]:
        return {"best": self._best and [self._best.nrmse, self._best.model.state()]}

    def restore(self, state: dict[str, Any]) -> None:
        self._best = state["best"] and Tested(state["best"][0], DenseModel.restored(state["best"][1]))

    def _trial(self, rows: Floats) -> Trial:
        tested: list[Tested] = list(self._column.each(self._protocol.test, rows))
        self._best = min([self._best, *tested] if self._best else tested, key=lambda one: one.nrmse)
        errors = np.array([one.nrmse for one in tested])
        return Trial(errors, self._best.nrmse, len(rows) * self._protocol.steps, {})


class _Evolving(_Tournament):
    generations = 100

    def __init__(self, column: Column, protocol: PaperProtocol, evolution: NearPS) -> None:
        super().__init__(column, protocol)
        self._evolution = evolution

    def warm_up(self) -> None:
        super().warm_up()
        self._evolution.warm_up()

    def generation(self) -> Trial:
        trial = self._trial(self._evolution.ask().weights)
        return trial._replace(figures=self._evolution.tell(1 / trial.errors.clip(min=1e-100)))

    def state(self) -> dict[str, Any]:
        return super().state() | {"evolution": self._evolution.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._evolution.restore(state["evolution"])


class _Drawing(_Tournament):
    generations = 1

    def __init__(self, column: Column, protocol: PaperProtocol, agent: EsnRandom) -> None:
        super().__init__(column, protocol)
        self._agent, self._generation = agent, 0

    def generation(self) -> Trial:
        agent, random = self._agent, stream(self._column.seed, Purpose.FOUNDING, self._generation)
        self._generation += 1
        genomes = Reservoirs.founded(agent.population, agent.units, INPUTS, 1, random, agent.density)
        return self._trial(genomes.networks(agent.noise, agent.radius))

    def state(self) -> dict[str, Any]:
        return super().state() | {"generation": self._generation}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._generation = state["generation"]
