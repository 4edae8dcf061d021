"""Small tasks on which to try an agent whose own task is not known."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from nearglue.contract import Rules
from nearglue.packing import Packer
from nearglue.series_task import SeriesTask
from nearglue.spaces import Space


class Probe(gymnasium.Env[Any, Any]):
    """Random observations and masks, rewards that depend on the action, and both kinds of ending."""

    rules = Rules(max_steps=20)

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self._observations, self._actions = Packer(observation_space), Packer(action_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = float(np.cos(self._actions.pack([action]).item() - self._row[0, 0]))
        observation, info = self._observe()
        return observation, reward, self.np_random.random() < 0.04, False, info

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        self._row = self.np_random.uniform(self._observations.low, self._observations.high)[None]
        options, info = self._actions.width, {}
        if options > 1:
            info["action_mask"] = (np.arange(options) != self.np_random.integers(2 * options)).astype(np.int8)
        return self._observations.unpack(self._row)[0], info


def _box(size: int) -> spaces.Box:
    return spaces.Box(-1.0, 1.0, (size,), np.float64)


# Agents without `init` assume some spaces, so these have the sizes of the best-known tasks.
PROBES = {
    "a trial task with 2 inputs and 3 actions": partial(Probe, _box(2), spaces.Discrete(3)),
    "a trial task with 4 inputs and 2 actions": partial(Probe, _box(4), spaces.Discrete(2)),
    "a trial task with 3 inputs and a Box action": partial(Probe, _box(3), _box(1)),
    "a trial task with 16 states and 4 actions": partial(Probe, spaces.Discrete(16), spaces.Discrete(4)),
    "a trial series": lambda: SeriesTask(np.sin(np.arange(60.0)) + np.random.default_rng(0).random(60), 5),
}
