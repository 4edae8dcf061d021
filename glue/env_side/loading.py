"""Makes a task from a name, a class, a factory or an instance, and its settings."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import pydantic
from gymnasium.envs.registration import load_env_creator

from nearglue import registry
from nearglue.compiled_task import CompiledTask
from nearglue.contract import FALLBACK_STEP_CAP, MAX_LANES, LaneCount, Rules, StepCap, TaskSpec
from nearglue.errors import NearglueError, unknown_name
from nearglue.series_task import SeriesTask
from nearglue.settings import Settings, explained, split_settings

Env = gymnasium.Env[Any, Any]

PLAIN_LANES = 64


@pydantic.dataclasses.dataclass(frozen=True)
class _HostSettings:
    """Every task has these."""

    max_steps: StepCap | None = None
    lanes: LaneCount | None = None


@dataclass(frozen=True)
class LoadedTask:
    """`make` gives a further instance of a task that is not compiled; `settings` has every setting's value."""

    task: CompiledTask | Env
    make: Callable[..., Env]
    spec: TaskSpec
    settings: Settings
    is_made: bool  # False for an instance that the user gave


class LoadedSeries(NamedTuple):
    task: SeriesTask
    settings: Settings


def load_task(target: object, given: Settings) -> LoadedTask:
    loaded = load_task_or_series(target, given)
    if isinstance(loaded, LoadedSeries):
        raise NearglueError(f"the task {registry.name_of(target)} is a series to forecast, so it has no steps to play")
    return loaded


def load_task_or_series(target: object, given: Settings) -> LoadedTask | LoadedSeries:
    source = find_task(target)
    factory = None if _is_task(source) else source
    arguments, for_host = split_settings("env", factory, given, asdict(_HostSettings()))
    with explained("env."):
        host = _HostSettings(**for_host)
        make: Callable[..., Any] = partial(factory, **arguments) if factory else lambda: source
        if isinstance(factory, _GymFactory) and host.max_steps:
            make = partial(make, max_episode_steps=host.max_steps)
        task = make()
    if isinstance(task, SeriesTask):
        if for_host:
            raise NearglueError(f"the task is a series to forecast, so it has no setting env.{next(iter(for_host))}")
        return LoadedSeries(task, arguments)
    if not _is_task(task):
        raise NearglueError(
            f"{registry.name_of(target)} is no task: it needs observation_space, action_space, "
            "reset and step, or to be a CompiledTask"
        )
    if isinstance(task, gymnasium.vector.VectorEnv):
        raise NearglueError("a vector environment is no task: give the single one, and env.lanes for its copies")
    compiled = isinstance(task, CompiledTask)
    lanes = host.lanes or (MAX_LANES if compiled else PLAIN_LANES if factory else 1)
    lanes = min(lanes, getattr(getattr(task, "unwrapped", task), "max_lanes", lanes))
    if lanes > 1 and not (compiled or factory):
        raise NearglueError("an instance of a task has one lane; pass its class or a factory for more")
    rules = _rules(task, host.max_steps, arguments.get("max_steps"))
    spec = TaskSpec(task.observation_space, task.action_space, rules, compiled=compiled, lanes=lanes)
    return LoadedTask(task, make, spec, {"max_steps": rules.max_steps, "lanes": lanes} | arguments, factory is not None)


def find_task(target: object) -> Any:
    """The factory or the instance that `target` names."""
    if isinstance(target, str) and target.startswith(registry.GYM_PREFIX):
        return _GymFactory(target.removeprefix(registry.GYM_PREFIX))
    source = registry.load("task", target)
    if not (callable(source) or _is_task(source)):
        raise NearglueError(f"{registry.name_of(target)} is neither a task nor a way to make one")
    return source


def declared_rules(task: object) -> Rules | None:
    rules = getattr(getattr(task, "unwrapped", task), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _is_task(candidate: object) -> bool:
    parts = "observation_space", "action_space", "reset", "step"
    plain = not inspect.isclass(candidate) and all(hasattr(candidate, part) for part in parts)
    return plain or isinstance(candidate, CompiledTask | SeriesTask)


def _rules(task: object, max_steps: int | None, own_max_steps: object) -> Rules:
    rules, registered = declared_rules(task) or Rules(), getattr(task, "spec", None)
    max_steps = max_steps or rules.max_steps or getattr(registered, "max_episode_steps", None)
    if max_steps is None and isinstance(own_max_steps, int) and own_max_steps > FALLBACK_STEP_CAP:
        max_steps = own_max_steps
    target = getattr(registered, "reward_threshold", None) if rules.target is None else rules.target
    return replace(rules, max_steps=max_steps, target=target)


class _GymFactory:
    """`gymnasium.make` for one id, with the signature of the class behind it."""

    def __init__(self, name: str) -> None:
        module, _, self._id = name.rpartition(":")
        if module or self._id.startswith("nearglue/"):
            registry.import_module(module or "nearglue.environments")
        if self._id not in gymnasium.registry:
            prefix = f"{registry.GYM_PREFIX}{module and module + ':'}"
            error = unknown_name("task", prefix + self._id, [prefix + known for known in gymnasium.registry])
            raise error if module else NearglueError(f"{error}; if a package registers it, write gym:PACKAGE:ID")
        spec = gymnasium.registry[self._id]
        with self._needing_packages():
            creator: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        self.__signature__ = inspect.signature(partial(creator, **spec.kwargs))

    def __call__(self, **arguments: Any) -> Env:
        with self._needing_packages():
            return gymnasium.make(self._id, disable_env_checker=True, **arguments)

    @contextmanager
    def _needing_packages(self) -> Iterator[None]:
        try:
            yield
        except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
            raise NearglueError(f"{self._id} cannot be loaded: {error}") from None
