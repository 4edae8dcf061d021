"""An environment server as a Gymnasium environment, so that other libraries can train on it."""

import contextlib
import secrets
from typing import Any

import gymnasium
import numpy as np

from nearglue.arrays import Array
from nearglue.contract import MAX_STEPS, TaskSpec
from nearglue.errors import NearglueError, PeerError
from nearglue.protocol.connection import Connection, greet
from nearglue.protocol.default_addresses import ENV_ADDRESS
from nearglue.protocol.environment_proxy import EnvironmentProxy
from nearglue.protocol.keys import Keys
from nearglue.seeds import gymnasium_seed

Info = dict[str, Any]

_LANE = np.zeros(1, np.int64)


class RemoteEnv(gymnasium.Env[Any, Any]):
    """Holds the server until `close`. `keys` is its folder of keys; other keywords are the task's settings."""

    def __init__(self, address: str = ENV_ADDRESS, *, keys: Keys | None = None, **settings: Any) -> None:
        self._connection = Connection("environment", address, secrets.token_hex(8), keys=keys)
        try:
            greet(self._connection, "environment")
            spec = TaskSpec.from_message(self._connection.call("init", settings=settings)["spec"])
            if spec.series:
                self._connection.call("cleanup")
                raise NearglueError("the task is a series to forecast, so it has no steps to play")
        except BaseException:
            self._connection.close()
            raise
        self.observation_space, self.action_space, self.rules = spec.observation_space, spec.action_space, spec.rules
        self.action_space.seed()
        self._proxy, self._open = EnvironmentProxy(self._connection, spec), True
        self._observations, self._actions = spec.observations, spec.actions

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        seeds = np.array([gymnasium_seed(seed, self.np_random)], np.uint32)
        starts = np.array([options["state"]], np.float64) if options and "state" in options else None
        return self._observe(*self._proxy.reset(_LANE, seeds, self.rules.max_steps or MAX_STEPS, True, starts))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        stepped = self._proxy.step(_LANE, self._actions.pack([action]))
        observation, info = self._observe(stepped.observations, stepped.masks)
        if stepped.fitness:
            info["fitness"] = stepped.fitness[0][1]
        return observation, float(stepped.rewards[0]), bool(stepped.terminated), bool(stepped.truncated), info

    def close(self) -> None:
        if self._open:
            self._open = False
            with contextlib.closing(self._connection), contextlib.suppress(PeerError):
                self._connection.call("cleanup")

    def _observe(self, observations: Array, masks: Array | None) -> tuple[Any, Info]:
        info = {} if masks is None else {"action_mask": masks[0].astype(np.int8)}
        return self._observations.unpack(observations)[0], info
