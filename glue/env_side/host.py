"""Answers the protocol's calls for one task."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import ClassVar, Protocol

import numpy as np

from nearglue import registry
from nearglue.arrays import Array, Floats, Ints, checked, kernel_array
from nearglue.compiled_task import CompiledTask
from nearglue.contract import MAX_LANES, Device, TaskSpec
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.devices import rollout_engine
from nearglue.engine.stepping import SteppingPlayer
from nearglue.env_side.loading import LoadedSeries, load_task_or_series
from nearglue.env_side.plain_lanes import PlainLanes
from nearglue.errors import NearglueError
from nearglue.jobs import Job, Lanes, Outcome, check_step_cap
from nearglue.population import Population
from nearglue.protocol.connection import Message
from nearglue.protocol.encoding import PROTOCOL_VERSION
from nearglue.seeds import Seeds
from nearglue.series_task import SeriesTask
from nearglue.settings import Settings, explained


class Player(Protocol):
    def play(self, job: Job) -> Outcome: ...

    def close(self) -> None: ...


Spread = Callable[[object, Settings, TaskSpec, int | None, Device], Player]


class EnvironmentHost:
    """`spread` makes a player that plays rollouts elsewhere. No call carries it, since no peer may choose it."""

    role: ClassVar[str] = "environment"
    calls: ClassVar[frozenset[str]] = frozenset(
        {"hello", "init", "message", "cleanup", "reset", "step", "rollout", "series", "validate", "film"}
    )

    def __init__(self, task: object, settings: Settings | None = None, spread: Spread | None = None) -> None:
        self._target, self._settings, self._spread = task, settings or {}, spread
        self._resources = ExitStack()
        self._lanes: Lanes | None = None
        self._series: SeriesTask | None = None

    def check_settings(self) -> None:
        """Fail now, in the server's own terminal, where `init` would fail later."""
        self.init()
        self.cleanup()

    def hello(self) -> Message:
        name = registry.name_of(self._target)
        return {"protocol": PROTOCOL_VERSION, "role": self.role, "name": name, "settings": self._settings}

    def init(self, settings: Settings | None = None, threads: int | None = None, device: Device = "cpu") -> Message:
        self.cleanup()
        self._asked_for = settings or {}, threads, device
        given = self._settings | (settings or {})
        loaded = load_task_or_series(self._target, given)
        if device != "cpu" and not isinstance(loaded.task, CompiledTask):
            getattr(loaded.task, "close", lambda: None)()
            raise NearglueError(f"only compiled control tasks run on a GPU, and {self.hello()['name']} is not one")
        if isinstance(loaded, LoadedSeries):
            if self._spread:
                raise NearglueError("workers play episodes, and a series has none: use them for several seeds")
            self._series = loaded.task
            return {"spec": loaded.task.spec().to_message(), "settings": loaded.settings, "exchanges": ["series"]}
        self._loaded = loaded
        self._play: Callable[[Job], Outcome]
        if isinstance(loaded.task, CompiledTask):
            self._lanes = CompiledLanes(loaded.task)
        else:
            self._lanes = PlainLanes(loaded, loaded.task)
            self._resources.callback(self._lanes.close)
        if self._spread:
            self._play_with(self._spread(self._target, given, loaded.spec, threads, device))
        elif isinstance(loaded.task, CompiledTask):
            self._play_with(rollout_engine(loaded.task, device, threads))
        else:  # stepping beside the task saves a round trip per step
            self._play = SteppingPlayer(self._lanes, loaded.spec).play
        self._capacity, self._actions = loaded.spec.lanes, loaded.spec.actions
        agreed = {"settings": loaded.settings, "exchanges": ["step", "rollout", "pooled"], "device": device}
        return {"spec": loaded.spec.to_message(), **agreed}

    def reset(
        self, lanes: Ints, seeds: Seeds, max_steps: int, exact: bool = True, starts: Floats | None = None
    ) -> Message:
        task, lanes = self._ready(), _lane_numbers(lanes)
        if not 0 <= lanes.min() <= lanes.max() < self._capacity:
            raise NearglueError(f"lanes are numbered from 0 to {self._capacity - 1}")
        checked("seeds", seeds, lanes.shape, "iu")
        check_step_cap(max_steps)
        if starts is not None:
            checked("starts", starts, (len(lanes), None))
        return _without_blanks(task.reset(lanes, seeds, max_steps, bool(exact), starts)._asdict())

    def step(self, lanes: Ints, actions: Array) -> Message:
        task, lanes = self._ready(), _lane_numbers(lanes)
        self._actions.check_choices(checked("actions", actions, (len(lanes), self._actions.size)))
        stepped = task.step(lanes, actions)
        return _without_blanks(stepped._asdict())

    def rollout(
        self,
        population: Message,
        seeds: Seeds,
        max_steps: int,
        exact: bool = True,
        starts: Floats | None = None,
        pooled: bool = False,
    ) -> Message:
        self._ready()
        outcome = self._play(
            Job(Population.from_message(population), seeds, max_steps, bool(exact), starts, bool(pooled))
        )
        return (outcome.pooled() if pooled else outcome)._asdict()

    def series(self) -> Message:
        return {"values": self._ready_series().training}

    def validate(self, forecast: Floats) -> Message:
        return {"score": self._ready_series().nrmse(forecast)}

    def film(self, shoot: Message, population: Message | None = None, forecast: Floats | None = None) -> Message:
        """Episodes in progress are abandoned."""
        from nearglue.env_side.filming import Shoot, film_episode, film_forecast, needs_own_instance

        with explained():
            wishes = Shoot(**shoot)
        if forecast is not None:
            return {"video": film_forecast(self._ready_series(), forecast, wishes)}
        self._ready()
        network = Population.from_message(population or {})
        if not needs_own_instance(self._loaded):
            return {"video": film_episode(self._loaded.task, self._loaded.spec, network, wishes)}
        self._resources.close()  # a simulator may allow only one instance
        try:
            with closing(self._loaded.make(render_mode="rgb_array")) as env:
                return {"video": film_episode(env, self._loaded.spec, network, wishes)}
        finally:
            self.init(*self._asked_for)

    def message(self, text: str) -> Message:
        task = self._series or self._ready()
        if self._spread:
            raise NearglueError("a message would not reach the instances of the task that workers hold")
        return {"text": task.message(text) if isinstance(task, PlainLanes) else ""}

    def cleanup(self) -> Message:
        self._lanes = self._series = None
        self._resources.close()
        return {}

    def _play_with(self, player: Player) -> None:
        self._resources.callback(player.close)
        self._play = player.play

    def _ready_series(self) -> SeriesTask:
        if self._series is None:
            self._ready()
            raise NearglueError("the task is one of control, so it has no series")
        return self._series

    def _ready(self) -> Lanes:
        if self._series is not None:
            raise NearglueError("the task is a series to forecast, so it has no steps to play")
        if self._lanes is None:
            raise NearglueError("the environment has no task: call init first")
        return self._lanes


def _lane_numbers(lanes: object) -> Ints:
    numbers = kernel_array(checked("lanes", lanes, (None,), "iu"), np.int64)
    if not 0 < len(numbers) <= MAX_LANES:
        raise NearglueError(f"a request needs at least one lane, and at most {MAX_LANES:,}")
    return numbers


def _without_blanks(reply: Message) -> Message:
    return {name: value for name, value in reply.items() if value is not None and len(value)}
