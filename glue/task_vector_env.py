"""A compiled task as a Gymnasium vector environment: all copies step in one compiled loop, in float64."""

import operator
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from nearglue.arrays import Array, Ints, checked
from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.errors import NearglueError
from nearglue.packing import Packer
from nearglue.seeds import gymnasium_seed
from nearglue.task_env import Info, check_render_mode, registered_task


class TaskVectorEnv(VectorEnv[Array, Array, Array]):
    """Copy i behaves as a `TaskEnv` seeded with `seed + i`. A copy that has ended resets at its next step."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, task: CompiledTask, num_envs: int) -> None:
        if num_envs < 1:
            raise NearglueError(f"num_envs must be at least 1, not {num_envs}")
        self.num_envs, self._task, self._lanes = num_envs, task, CompiledLanes(task)
        self.single_observation_space, self.single_action_space = deepcopy((task.observation_space, task.action_space))
        self.observation_space = batch_space(task.observation_space, num_envs)
        self.action_space = batch_space(task.action_space, num_envs)
        self._all, self._randoms = np.arange(num_envs), [seeding.np_random()[0] for _ in range(num_envs)]
        self._observations, self._actions = Packer(task.observation_space), Packer(task.action_space, "action")
        self._ended: Array | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        seeds = _seed_of_each(seed, self.num_envs)
        super().reset(seed=seeds[0])
        options = options or {}
        chosen = checked("reset_mask", np.asarray(options.get("reset_mask", self._all >= 0)), self._all.shape)
        if self._ended is None:
            self._ended, chosen = np.zeros(self.num_envs, np.bool_), self._all >= 0
        lanes, starts = np.flatnonzero(chosen), None
        if "state" in options:
            state, shape = np.array(options["state"], float), (self.num_envs, self._task.state_size)
            starts = np.broadcast_to(checked("state", state, shape if state.ndim > 1 else shape[1:]), shape)[lanes]
        self._restart(lanes, [seeds[lane] for lane in lanes.tolist()], starts)
        self._ended[lanes] = False
        return self._observe()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        rows = checked("actions", np.asarray(actions), self.action_space.shape or ()).reshape(self.num_envs, -1)
        running, ended = np.flatnonzero(~self._ended), np.flatnonzero(self._ended)
        self._actions.check_choices(rows[running])
        stepped = self._lanes.step(running, rows[running])
        self._restart(ended, [None] * len(ended), None)
        rewards, (terminated, truncated) = np.zeros(self.num_envs), np.zeros((2, self.num_envs), np.bool_)
        rewards[running] = stepped.rewards
        terminated[running[stepped.terminated]] = truncated[running[stepped.truncated]] = True
        self._ended = terminated | truncated
        observations, info = self._observe()
        if stepped.fitness:
            info["fitness"], info["_fitness"] = np.zeros(self.num_envs), self._ended.copy()
            info["fitness"][self._ended] = [fitness for _, fitness in stepped.fitness]
        return observations, rewards, terminated, truncated, info

    def _restart(self, lanes: Ints, seeds: list[int | None], starts: Array | None) -> None:
        episode_seeds = []
        for lane, seed in zip(lanes.tolist(), seeds, strict=True):
            if seed is not None:
                self._randoms[lane] = seeding.np_random(seed)[0]
            episode_seeds.append(gymnasium_seed(seed, self._randoms[lane]))
        if episode_seeds:
            self._lanes.reset(lanes, np.array(episode_seeds, np.uint32), self._task.rules.step_cap, True, starts)

    def _observe(self) -> tuple[Any, Info]:
        observations, masks = self._lanes.observe(self._all)
        info = {"state": self._lanes.states(self._all), "_state": np.ones(self.num_envs, np.bool_)}
        if masks is not None:
            info |= {"action_mask": masks.astype(np.int8), "_action_mask": np.ones(self.num_envs, np.bool_)}
        space = self.single_observation_space
        if isinstance(space, gymnasium.spaces.Box):
            return observations.astype(space.dtype).reshape(-1, *space.shape), info
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, self._observations.unpack(observations), batch), info


def _seed_of_each(seed: Any, copies: int) -> list[int | None]:
    if seed is None:
        return [None] * copies
    seeds = range(seed, seed + copies) if np.ndim(seed) == 0 else seed
    if len(seeds) != copies:
        raise NearglueError(f"give one seed, or one for each of the {copies} copies, not {len(seeds)}")
    return [None if one is None else operator.index(one) for one in seeds]


def make_vector_env(
    task: str, num_envs: int = 1, max_episode_steps: int | None = None, **settings: Any
) -> VectorEnv[Any, Any, Any]:
    """Gymnasium's entry point."""
    check_render_mode(settings.pop("render_mode", None), [])
    settings.setdefault("max_steps", max_episode_steps)
    make = partial(registered_task, task, **settings)
    made = make()
    return TaskVectorEnv(made, num_envs) if isinstance(made, CompiledTask) else SyncVectorEnv([make] * num_envs)
