"""A compiled task as a Gymnasium environment. It runs the task's functions as plain Python, in float64."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image

from nearglue import registry
from nearglue.arrays import checked
from nearglue.compiled_task import CompiledTask, Episode
from nearglue.errors import NearglueError
from nearglue.packing import Packer
from nearglue.seeds import gymnasium_seed
from nearglue.settings import explained, split_settings

Info = dict[str, Any]


class TaskEnv(gymnasium.Env[Any, Any]):
    """`reset(options={"state": ...})` sets the raw state, and `info["state"]` shows it."""

    def __init__(self, task: CompiledTask, render_mode: str | None = None) -> None:
        self.metadata, self.render_mode = (
            {"render_modes": ["rgb_array"] * bool(task.render), "render_fps": 25},
            render_mode,
        )
        check_render_mode(render_mode, self.metadata["render_modes"])
        self.rules, self._task, self._running = task.rules, task, False
        self.observation_space, self.action_space = deepcopy((task.observation_space, task.action_space))
        self._observations, self._actions = Packer(task.observation_space), Packer(task.action_space, "action")

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        task = self._task
        self._episode = Episode(gymnasium_seed(seed, self.np_random), 0, np.zeros(task.memory_size))
        self._state = task.first_state(self._episode)
        if options and "state" in options:
            self._state = task.given_state(checked("state", np.array(options["state"], float), (task.state_size,)))
        self._total_reward, self._running = 0.0, True
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset first")
        task, packed = self._task, self._actions.pack([action])
        self._actions.check_choices(packed)
        action = int(packed.item()) if isinstance(task.action_space, spaces.Discrete) else tuple(map(float, packed[0]))
        self._episode = episode = Episode(self._episode.seed, self._episode.step + 1, self._episode.memory)
        self._state, reward, terminated = task.next_state(self._state, action, episode)
        self._total_reward += reward
        truncated = not terminated and episode.step >= task.rules.step_cap
        observation, info = self._observe()
        if terminated or truncated:
            self._running = False
            if task.fitness:
                info["fitness"] = float(task.fitness(self._state, self._total_reward, terminated, episode))
        return observation, float(reward), bool(terminated), truncated, info

    def render(self) -> Any:
        return np.array(self.picture().convert("RGB")) if self.render_mode else None

    def picture(self) -> Image.Image:
        drawn = self._task.render and self._task.render(self._state, self._episode)
        return drawn if isinstance(drawn, Image.Image) else Image.fromarray(np.asarray(drawn, np.uint8)).convert("RGB")

    def __getstate__(self) -> Info:
        """A task's functions may be closures, which plain pickle refuses."""
        return vars(self) | {"_task": cloudpickle.dumps(self._task)}

    def __setstate__(self, state: Info) -> None:
        vars(self).update(state, _task=cloudpickle.loads(state["_task"]))

    def _observe(self) -> tuple[Any, Info]:
        task, info = self._task, {"state": np.array(self._state, np.float64)}
        if task.mask:
            info["action_mask"] = np.array(task.mask(self._state, self._episode), np.bool_).astype(np.int8)
        return self._observations.unpack(np.array([task.observation(self._state, self._episode)]))[0], info


class _NoRenderModes(NearglueError, TypeError):
    """Libraries that ask for a render mode by default try again without one after a TypeError."""


def check_render_mode(wanted: str | None, offered: list[str]) -> None:
    if wanted not in (None, *offered):
        raise _NoRenderModes(
            f"there is no render mode {wanted!r} here" + "".join(f", only {mode!r}" for mode in offered)
        )


def registered_task(name: str, **settings: Any) -> Any:
    """A `CompiledTask`, or the Gymnasium environment of a task that is not compiled."""
    factory = registry.load_registered("task", name)
    if settings.get("max_steps") is None:
        settings.pop("max_steps", None)
    arguments, others = split_settings("env", factory, settings, ["max_steps"])
    with explained("env."):
        task = factory(**arguments)
        rules = replace(task.rules, **others)
    if isinstance(task, CompiledTask):
        return replace(task, rules=rules)
    task.rules = rules
    return task


def make_env(
    task: str, max_steps: int | None = None, render_mode: str | None = None, **settings: Any
) -> gymnasium.Env[Any, Any]:
    """Gymnasium's entry point."""
    made = registered_task(task, max_steps=max_steps, **settings)
    if isinstance(made, CompiledTask):
        return TaskEnv(made, render_mode)
    check_render_mode(render_mode, made.metadata["render_modes"])
    env: gymnasium.Env[Any, Any] = made
    env.render_mode = render_mode
    return env
