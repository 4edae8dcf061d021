"""Makes an agent from a name, a class, a factory or an instance, and its settings."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import pydantic

from nearglue import registry
from nearglue.agent_side.input_ranges import measure_input_ranges, play_at_random
from nearglue.agent_side.tally import Tally
from nearglue.contract import Episodes, Learner, TaskSpec
from nearglue.errors import NearglueError
from nearglue.jobs import Lanes
from nearglue.series import SeriesLearner
from nearglue.settings import Settings, explained, split_settings


@pydantic.dataclasses.dataclass(frozen=True)
class _HostSettings:
    """A learner has a setting of this name itself."""

    episodes: Episodes = 10


@dataclass(frozen=True)
class LoadedAgent:
    """`episodes` is the length of a plain agent's generation; `settings` has every setting's value."""

    agent: Any
    episodes: int
    settings: Settings


def find_agent(target: object) -> Any:
    source = registry.load("agent", target)
    if not (callable(source) or _is_agent(source)):
        raise _no_agent(target)
    return source


def load_agent(target: object, given: Settings) -> LoadedAgent:
    source = find_agent(target)
    factory = None if _is_agent(source) else source
    arguments, for_host = split_settings("agent", factory, given, ["episodes"])
    with explained("agent."):
        host = _HostSettings(**for_host)
        agent = factory(**arguments) if factory else source
    if not _is_agent(agent):
        raise _no_agent(target)
    if isinstance(agent, Learner) and for_host:
        agent.episodes = host.episodes
    return LoadedAgent(agent, host.episodes, arguments)


def init_learner(learner: Learner, spec: TaskSpec, environment: Lanes) -> Tally:
    """Play at random first if the learner needs that, and return what it cost.

    Random play is one evaluation; from a fixed start, where one episode is an evaluation, each episode is.
    """
    rules, episodes = spec.rules, learner.random_episodes(spec.rules)
    played = play_at_random(environment, spec, episodes)
    if played and rules.input_ranges is None:
        rules = replace(rules, input_ranges=measure_input_ranges(spec.observations, played).tolist())
    learner.init(replace(spec, rules=rules, random_play=played, measured_ranges=rules is not spec.rules))
    steps = sum(len(observations) - 1 for observations in played)
    return Tally(evaluations=episodes if rules.fixed_start else min(episodes, 1), episodes=episodes, steps=steps)


def _is_agent(candidate: object) -> bool:
    plain = all(callable(getattr(candidate, method, None)) for method in ("start", "step", "end"))
    return isinstance(candidate, Learner | SeriesLearner) or (plain and not inspect.isclass(candidate))


def _no_agent(target: object) -> NearglueError:
    name = registry.name_of(target)
    return NearglueError(f"{name} is no agent: it needs the methods start, step and end, or to be a Learner")
