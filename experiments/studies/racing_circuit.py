"""Evolves HyperNEAT drivers and races them, in the simulator or in TORCS. Everything is played in float64."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from nearglue import registry
from nearglue.cluster.spreading import SpreadPlayer
from nearglue.contract import Learner, TaskSpec
from nearglue.cores import usable_cores
from nearglue.env_side.host import EnvironmentHost
from nearglue.experiments.files import read_json, write_json
from nearglue.experiments.progress_bar import Update, progress_bar
from nearglue.experiments.studies.findings import Table
from nearglue.experiments.studies.lab import Lab
from nearglue.jobs import Job, Outcome
from nearglue.population import Population
from nearglue.seeds import Purpose, Seeds, episode_seeds
from nearglue.settings import Settings

RULES = "none", "hebb", "abc", "cppn", "history"
DRIVERS, OPPONENTS = 10, 37
# Every input feeds every control, and the CPPNs carry the outputs of all rules.
_AGENT: Settings = {"hidden": 0, "all_rule_outputs": True}
# A rule's rate is this over the number of races: in races of 1,000 steps, its largest change then moves a weight
# from 0 to its limit of 3 over the whole series.
_SERIES_RATE = 0.003
_MOST_PORTIONS = 30

Genomes = list[list[float]]


@dataclass(frozen=True)
class Evolved:
    """`genomes` are the last generation's ten best. The lists have an item per generation."""

    genomes: Genomes
    best: list[float]
    finishers: list[int]


@dataclass(frozen=True)
class Raced:
    """`points` has a row per driver and a column per race. `seconds` is the CPU time that they took."""

    points: list[list[float]]
    frames: int
    seconds: float


def adapting(rule: str, races: int) -> Settings:
    return {"plasticity": rule, "plasticity_rate": _SERIES_RATE / races, "keep_weights": rule != "none"}


def evolution_table(title: str, searches: dict[str, Evolved]) -> Table:
    rows = []
    for name, search in searches.items():
        first = next((number for number, count in enumerate(search.finishers, 1) if count), "never")
        rows.append([name, len(search.best), first, search.finishers[-1], *(f"{search.best[i]:.1f}" for i in (0, -1))])
    return Table(
        title, ["", "Generations", "First lap in", "Finishers at the end", "Best at first", "At the end"], rows
    )


def race_table(results: dict[str, dict[str, Raced]]) -> Table:
    rows = [
        [origin, rule, driver, race, f"{points:.3f}"]
        for origin, by_rule in results.items()
        for rule, raced in by_rule.items()
        for driver, own in enumerate(raced.points, 1)
        for race, points in enumerate(own, 1)
    ]
    return Table("Every race", ["rule_outputs", "rule", "driver", "race", "points"], rows)


@dataclass(frozen=True)
class Circuit:
    """A task with its settings. Each result is kept in the lab's folder, and is made only if it is not there."""

    lab: Lab
    task: str
    settings: Settings
    seed: int = 0

    def evolve(self, title: str, generations: int, races: int = 1, finishers: int = 0, **agent: Any) -> Evolved:
        """Fitness is the mean of so many races. With `finishers`, stop once that many finish in one generation."""

        def make(track: _Track, update: Update) -> Evolved:
            learner, best, finished = track.learner(agent), list[float](), list[int]()
            for generation in range(generations):
                update(generation, generations, f"best {best[-1]:.1f}" if best else "")
                drivers = learner.ask()
                seeds = episode_seeds(self.seed, Purpose.SEARCH, generation, (1, races)).repeat(len(drivers), axis=0)
                points = track.play(drivers, seeds).returns
                learner.tell(points.mean(axis=1))
                best.append(float(points.mean(axis=1).max()))
                finished.append(int((points >= track.spec.rules.final_tests[0].min_return).all(axis=1).sum()))
                if finished[-1] >= finishers > 0:
                    break
            return Evolved(learner.state()["genomes"]["fittest"].tolist(), best, finished)

        return Evolved(**self._kept(title, make, [generations, races, finishers, agent]))

    def race(self, title: str, genomes: Genomes, drivers: int, races: int, **agent: Any) -> Raced:
        """The first drivers among `genomes` race in turn, each against the same opponents under every rule."""

        def make(track: _Track, update: Update) -> Raced:
            field = track.learner(agent | {"founders": genomes, "population": drivers}).ask()
            seeds = episode_seeds(self.seed, Purpose.SCORE, 0, (drivers, races))
            track.play(field, seeds[:, :1], max_steps=1)  # so that compiling is not timed
            outcomes: list[Outcome] = []
            began = track.clock()
            for portion in np.array_split(np.arange(races), min(races, _MOST_PORTIONS)):
                update(int(portion[0]), races, "")
                outcomes.append(outcome := track.play(field, seeds[:, portion]))
                field = field if outcome.learned is None else replace(field, weights=outcome.learned)
            points, frames = np.hstack([each.returns for each in outcomes]), sum(each.steps.sum() for each in outcomes)
            return Raced(points.tolist(), int(frames), track.clock() - began)

        return Raced(**self._kept(title, make, [genomes, drivers, races, agent]))

    def _kept(self, title: str, make: Callable[["_Track", Update], Evolved | Raced], arguments: list[Any]) -> Any:
        identity = version("nearglue"), self.task, self.settings, self.seed, _AGENT, arguments
        folder = self.lab.folder / "runs" / ("races" if self.lab.device == "cpu" else f"races_{self.lab.device}")
        path = folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with self._track() as track, progress_bar(title, self.lab.crew.progress) as update:
                write_json(path, vars(make(track, update)))
        return read_json(path)

    @contextmanager
    def _track(self) -> Iterator["_Track"]:
        host, crew, device = EnvironmentHost(self.task, self.settings), self.lab.crew, self.lab.device
        with ExitStack() as resources:
            resources.callback(host.cleanup)
            agreed = host.init(threads=min(crew.size, usable_cores()), device=device if crew.is_local else "cpu")
            spec, spread = TaskSpec.from_message(agreed["spec"], self.seed), None
            # On this machine, threads serve a compiled task better than workers would.
            if not (spec.compiled and crew.is_local) and crew.cluster:
                spread = SpreadPlayer(crew.cluster, self.task, self.settings, spec, None, device)
                resources.enter_context(closing(spread))
            yield _Track(host, spec, spread)


@dataclass(frozen=True)
class _Track:
    host: EnvironmentHost
    spec: TaskSpec
    spread: SpreadPlayer | None

    def learner(self, settings: Settings) -> Learner:
        learner: Learner = registry.load_registered("agent", "hyperneat")(**_AGENT | settings)
        learner.init(self.spec)
        return learner

    def play(self, drivers: Population, seeds: Seeds, max_steps: int | None = None) -> Outcome:
        job = Job(drivers, seeds, max_steps or self.spec.rules.step_cap, True)
        return self.spread.play(job) if self.spread else Outcome(**self.host.rollout(**job.to_message()))

    def clock(self) -> float:
        return self.spread.seconds if self.spread else time.process_time()
