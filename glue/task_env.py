"""A compiled task as a Gymnasium environment. It runs the task's functions as plain Python, in float64."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from nearglue import registry
from nearglue.arrays import Floats, checked
from nearglue.compiled_task import CompiledTask, Episode
from nearglue.errors import NearglueError
from nearglue.packing import Packer
from nearglue.seeds import gymnasium_seed
from nearglue.settings import explained, split_settings

Info = dict[str, Any]


class TaskEnv(gymnasium.Env[Any, Any]):
    """`reset(options={"state": ...})` sets the raw state, and `info["state"]` shows it."""

    def __init__(self, task: CompiledTask) -> None:
        self.rules, self._task, self._running = task.rules, task, False
        self.observation_space, self.action_space = deepcopy((task.observation_space, task.action_space))
        self._actions = Packer(task.action_space, "action")

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        task = self._task
        self._episode = Episode(gymnasium_seed(seed, self.np_random), 0, np.zeros(task.memory_size))
        self._state = task.start(self._episode)
        if options and "state" in options:
            self._state = tuple(checked("state", np.array(options["state"], float), (task.state_size,)).tolist())
        self._total_reward, self._running = 0.0, True
        return self._observe()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset first")
        task, packed = self._task, self._actions.pack([action])
        self._actions.check_choices(packed)
        action = int(packed.item()) if isinstance(task.action_space, spaces.Discrete) else tuple(map(float, packed[0]))
        self._episode = episode = Episode(self._episode.seed, self._episode.step + 1, self._episode.memory)
        self._state, reward, terminated = task.step(self._state, action, episode)
        self._total_reward += reward
        truncated = not terminated and episode.step >= task.rules.step_cap
        observation, info = self._observe()
        if terminated or truncated:
            self._running = False
            if task.fitness:
                info["fitness"] = float(task.fitness(self._state, self._total_reward, terminated, episode))
        return observation, float(reward), bool(terminated), truncated, info

    def _observe(self) -> tuple[Floats, Info]:
        task, info = self._task, {"state": np.array(self._state, np.float64)}
        if task.mask:
            info["action_mask"] = np.array(task.mask(self._state, self._episode), np.bool_).astype(np.int8)
        return np.array(task.observe(self._state, self._episode), task.observation_space.dtype), info


def registered_task(name: str, render_mode: str | None = None, **settings: Any) -> CompiledTask:
    if render_mode is not None:
        raise NearglueError(f"{name} has no render modes")
    factory = registry.load_registered("task", name)
    arguments, others = split_settings("env", factory, settings, ["max_steps"])
    with explained("env."):
        task: CompiledTask = factory(**arguments)
        return replace(task, rules=replace(task.rules, **others)) if others.get("max_steps") is not None else task


def make_env(task: str, **settings: Any) -> TaskEnv:
    """Gymnasium's entry point."""
    return TaskEnv(registered_task(task, **settings))
