"""One of our tasks in the place of a classic environment."""

from dataclasses import replace

import numpy as np
from gymnasium.wrappers import TimeLimit

from nearglue.classic.translation import Translation
from nearglue.classic.wire import Value, as_text
from nearglue.compiled_task import CompiledTask
from nearglue.contract import MAX_STEPS
from nearglue.env_side.loading import Env, load_task
from nearglue.env_side.plain_lanes import PlainLanes
from nearglue.errors import NearglueError
from nearglue.seeds import Purpose, episode_seeds
from nearglue.settings import Settings
from nearglue.task_env import TaskEnv

_LANE = np.zeros(1, np.int64)


class OwnTask:
    """The task's step limit is kept here and not in the task, because RL_step may carry on after a cut-off.

    `partner` names whoever chooses the actions.
    """

    def __init__(self, target: object, settings: Settings, seed: int) -> None:
        loaded = load_task(target, settings)
        self._lanes = PlainLanes(loaded, _without_limit(loaded.task))
        self.translation, self.partner = Translation.of_task(loaded.spec), "the classic experiment"
        self._seed, self._limit = seed, loaded.spec.rules.max_steps or MAX_STEPS
        self._episodes, self._steps, self.out_of_time = 0, 0, False
        self._why_idle: str | None = "no episode has started"

    def init(self) -> bytes:
        return self.translation.text

    def start(self) -> Value:
        self._episodes += 1
        seeds = episode_seeds(self._seed, Purpose.EPISODE, self._episodes, (1,))
        seen = self._lanes.reset(_LANE, seeds, MAX_STEPS, True, None)
        self._steps, self.out_of_time, self._why_idle = 0, False, None
        return self.translation.observations.write_row(seen.observations)

    def step(self, action: Value) -> tuple[int, float, Value]:
        if self._why_idle:
            raise NearglueError(f"the classic experiment asked for a step, but {self._why_idle}: call RL_start first")
        stepped = self._lanes.step(_LANE, self.translation.actions.read_row(action, self.partner))
        self._steps += 1
        self.out_of_time = bool(stepped.truncated) or self._steps >= self._limit
        if stepped.terminated:
            self._why_idle = "the episode has terminated"
        elif stepped.truncated:
            self._why_idle = f"the task truncated its episode at step {self._steps}, which only RL_episode can report"
        observation = self.translation.observations.write_row(stepped.observations)
        return int(bool(stepped.terminated)), float(stepped.rewards[0]), observation

    def cleanup(self) -> None:
        """The task stays, since messages and another init may follow."""

    def message(self, text: bytes) -> bytes:
        return self._lanes.message(as_text(text)).encode()

    def close(self) -> None:
        self._lanes.close()


def _without_limit(task: CompiledTask | Env) -> Env:
    if isinstance(task, CompiledTask):
        return TaskEnv(replace(task, rules=replace(task.rules, max_steps=MAX_STEPS)))
    return task.env if isinstance(task, TimeLimit) and task.spec else task
