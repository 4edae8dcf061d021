"""Plays a task at random: is every value what it should be, and does one seed give one episode?"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from nearglue.agent_side.input_ranges import random_action
from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.env_side.loading import Env, LoadedTask, declared_rules
from nearglue.env_side.plain_lanes import as_rewards, bad_step_result, reset_env
from nearglue.errors import NearglueError
from nearglue.experiments.check_report import CheckReport
from nearglue.experiments.check_values import misfits
from nearglue.seeds import Purpose, episode_seeds, stream
from nearglue.task_env import TaskEnv

_COMPARED_STEPS = 20  # chaos would blow up a last-digit difference between Python and compiled code
_LANE = np.zeros(1, np.int64)


class _Moment(NamedTuple):
    """What a reset or a step gave, packed, and the action that led to it."""

    observation: Array
    reward: float
    ending: tuple[bool, bool]
    mask: Array | None
    fitness: float | None
    action: Array | None


class _Unplayable(NearglueError):
    """A fault that has been reported, after which no episode can go on."""


class TaskCheck:
    def __init__(self, loaded: LoadedTask, report: CheckReport, seed: int, episodes: int, steps: int) -> None:
        self._loaded, self._spec, self._report = loaded, loaded.spec, report
        self._seeds = episode_seeds(seed, Purpose.EPISODE, 0, (episodes,)).tolist()
        self._steps = min(steps, loaded.spec.rules.step_cap)
        self._place, self._kinds_seen = "in its declarations", set[str]()
        self._instances = ExitStack()

    def run(self) -> None:
        task = self._loaded.task
        with self._report.catching(lambda: self._place), self._instances:
            env = self._kept(TaskEnv(task) if isinstance(task, CompiledTask) else task)
            self._check_input_ranges()
            try:
                played = [list(self._episode(env, number)) for number in range(len(self._seeds))]
                self._sum_up(played)
                repeats = self._repeats(env, played)
            except _Unplayable:
                return
            if isinstance(task, CompiledTask) and repeats:
                self._check_compiled(task, played)

    def _kept(self, env: Env) -> Env:
        if hasattr(env, "close"):
            self._instances.callback(env.close)
        return env

    def _fault(self, kind: str, text: str) -> None:
        if kind not in self._kinds_seen:
            self._kinds_seen.add(kind)
            self._report.faults.append(f"{self._place}: {text}")

    def _check_input_ranges(self) -> None:
        low, high = self._spec.observations.input_ranges(self._spec.rules.input_ranges).T
        if not (low < high).all():
            self._fault("ranges", "each of its input_ranges must have its low end below its high end")

    def _episode(self, env: Env, number: int, seed: int | None = None) -> Iterator[_Moment]:
        """An episode's number fixes its actions, and by default its seed."""
        seed = self._seeds[number] if seed is None else seed
        random, actions = stream(self._seeds[number], Purpose.PROBE), self._spec.actions
        self._place = f"episode {number + 1}, reset(seed={seed})"
        observation, info = reset_env(env, seed)
        yield (moment := self._examined(env, (observation, 0.0, False, False, info), None))
        for step in range(1, self._steps + 1):
            self._place = f"episode {number + 1}, step {step}"
            action = random_action(actions, None if moment.mask is None else moment.mask[None], random)
            yield (moment := self._examined(env, env.step(actions.unpack(action)[0]), action))
            if any(moment.ending):
                return

    def _examined(self, env: Env, result: Any, action: Array | None) -> _Moment:
        if not isinstance(result, tuple | list) or len(result) != 5 or not isinstance(result[4], dict):
            raise bad_step_result(result)
        observation, reward, terminated, truncated, info = result
        for kind, text in misfits("observation", observation, self._spec.observation_space):
            self._fault(kind, text)
            if kind.endswith("form"):
                raise _Unplayable
        for name, flag in ("terminated", terminated), ("truncated", truncated):
            if np.ndim(flag) or flag not in (True, False):
                raise NearglueError(f"{name} must be True or False, not {flag!r}")
        ended, mask = terminated or truncated, info.get("action_mask")
        reward = float(as_rewards([reward])[0])
        fitness = float(info["fitness"]) if ended and "fitness" in info and declared_rules(env) else None
        for name, number in ("reward", reward), ("fitness", fitness or 0.0):
            if not np.isfinite(number):
                self._fault(name, f"the {name} is {'NaN' if np.isnan(number) else number}, which is not finite")
        if mask is not None:
            mask, actions = self._spec.actions.pack_mask(mask), self._spec.actions
            some_allowed = np.logical_or.reduceat(mask, np.cumsum(actions.widths) - actions.widths)
            if not ended and not some_allowed[actions.choices > 0].all():
                self._fault("mask", "action_mask allows no action, yet the episode goes on")
        packed = self._spec.observations.pack([observation])[0]
        return _Moment(packed, reward, (bool(terminated), bool(truncated)), mask, fitness, action)

    def _sum_up(self, played: list[list[_Moment]]) -> None:
        rules, notes = self._spec.rules, self._report.notes
        self._report.tried = f"{len(played)} episodes ({sum(map(len, played)) - len(played):,} steps) of random actions"
        if rules.max_steps is None and not all(any(episode[-1].ending) for episode in played):
            notes.append(
                f"it declares no step limit, so a run cuts episodes at {rules.step_cap:,}; see Rules.max_steps"
            )
        grades = {(sum(moment.reward for moment in episode), episode[-1].fitness) for episode in played}
        if len(grades) == 1 < len(played):
            notes.append(f"every episode returned {grades.pop()[0]:g}, so a search may find nothing to climb")

    def _repeats(self, env: Env, played: list[list[_Moment]]) -> bool:
        """Each comparison adds one possible cause to those that the earlier ones ruled out."""
        unseeded = "take all randomness from the seed, as self.np_random does after super().reset(seed=seed)"
        if isinstance(self._loaded.task, CompiledTask):
            unseeded = "take all randomness from nearglue.uniform, and keep all else in the state or episode.memory"
        leftovers = "reset must clear all that an earlier episode left behind"
        other = None
        if self._spec.lanes > 1 and not self._spec.compiled:
            self._place = "making a second instance (if there can be only one, set env.lanes=1)"
            other = self._kept(self._loaded.make())
            if not self._same(played[0], self._episode(other, 0), f"on a new instance: {unseeded}"):
                return False
        advice = f"after other episodes: {leftovers}" + ("" if other else f"; and {unseeded}")
        if not all(self._same(played[n], self._episode(env, n), advice) for n in reversed(range(len(played)))):
            return False
        if other:
            advice = "while a second instance plays: they share a global or its random numbers; or set env.lanes=1"
            pairs = zip_longest(self._episode(other, len(played) - 1), self._episode(env, 0))
            if not self._same(played[0], (mine for _, mine in pairs if mine), advice):
                return False
        if self._spec.rules.fixed_start:
            again = self._episode(env, 0, self._seeds[0] + 1)
            return self._same(played[0], again, "under another seed, although its rules say fixed_start")
        return True

    def _same(self, before: list[_Moment], again: Iterable[_Moment], circumstances: str) -> bool:
        for old, new in zip(before, again, strict=False):
            for name in _Moment._fields:
                if not _equal(getattr(old, name), getattr(new, name)):
                    self._fault("repeat", f"the {name} does not repeat {circumstances}")
                    return False
        return True

    def _check_compiled(self, task: CompiledTask, played: list[list[_Moment]]) -> None:
        self._place, lanes = "when compiled", CompiledLanes(task)
        lanes.reset(_LANE, np.zeros(1, np.uint32), 1, False, None)  # the search's float32 code must compile too
        lanes.step(_LANE, np.asarray(played[0][1].action))
        for number, (seed, episode) in enumerate(zip(self._seeds, played, strict=True)):
            seen: Any = lanes.reset(_LANE, np.array([seed], np.uint32), self._steps, True, None)
            for step, moment in enumerate(islice(episode, _COMPARED_STEPS + 1)):
                found = [*seen.observations[0], 0.0, 0.0]
                if moment.action is not None:
                    seen = lanes.step(_LANE, moment.action)
                    found = [*seen.observations[0], seen.rewards[0], len(seen.terminated)]
                wanted = [*moment.observation, moment.reward, moment.ending[0]]
                if not np.allclose(found, wanted, rtol=1e-5, atol=1e-7, equal_nan=True):
                    causes = "compiled integers have 64 bits, and globals keep the values that they first had"
                    self._fault("compiled", f"episode {number + 1}, step {step} differs from plain Python; {causes}")
                    return


def _equal(one: Any, other: Any) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other, equal_nan=True)
