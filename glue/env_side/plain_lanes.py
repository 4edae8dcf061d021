"""The step exchange for Gymnasium environments: each lane is an instance."""

from numbers import Real
from typing import Any

import numpy as np

from nearglue.arrays import Array, Floats, Ints
from nearglue.env_side.loading import Env, LoadedTask, declared_rules
from nearglue.errors import NearglueError
from nearglue.jobs import Observed, Stepped, lane_not_running
from nearglue.seeds import Seeds

Info = dict[str, Any]


class PlainLanes:
    def __init__(self, loaded: LoadedTask, first: Env) -> None:
        self._make, self._envs = loaded.make, {0: first}
        self._observations = loaded.spec.observations
        self._actions = loaded.spec.actions
        self._steps_left: dict[int, int] = {}
        # A stranger's info may use the key "fitness" for something else.
        self._has_fitness = declared_rules(first) is not None

    def reset(self, lanes: Ints, seeds: Seeds, max_steps: int, exact: bool, starts: Floats | None) -> Observed:
        observations, infos = [], []
        for row, (lane, seed) in enumerate(zip(lanes.tolist(), seeds.tolist(), strict=True)):
            env = self._instance(lane)
            observation, info = reset_env(env, seed, None if starts is None else starts[row])
            observations.append(observation)
            infos.append(info)
            self._steps_left[lane] = max_steps
        return Observed(self._observations.pack(observations), self._masks(infos))

    def step(self, lanes: Ints, actions: Array) -> Stepped:
        self._actions.check_choices(actions)
        envs, steps_left = self._envs, self._steps_left
        observations, rewards, infos = [], [], []
        terminated: list[int] = []
        truncated: list[int] = []
        fitness = []
        for row, (lane, action) in enumerate(zip(lanes.tolist(), self._actions.unpack(actions), strict=True)):
            if lane not in steps_left:
                raise lane_not_running(lane)
            result = envs[lane].step(action)
            try:
                observation, reward, is_terminal, is_cut, info = result
            except (TypeError, ValueError):
                raise bad_step_result(result) from None
            observations.append(observation)
            rewards.append(reward)
            infos.append(info)
            steps_left[lane] = left = steps_left[lane] - 1
            if is_terminal or is_cut or not left:
                del steps_left[lane]
                (terminated if is_terminal else truncated).append(row)
                if self._has_fitness and info and "fitness" in info:
                    fitness.append((row, float(info["fitness"])))
        packed = self._observations.pack(observations)
        return Stepped(packed, self._masks(infos), as_rewards(rewards), terminated, truncated, fitness)

    def message(self, text: str) -> str:
        """Every instance hears it; one made later does not."""
        listeners = [getattr(getattr(env, "unwrapped", env), "message", None) for env in self._envs.values()]
        replies = [listen(text) for listen in listeners if callable(listen)]
        return str(replies[0] or "") if replies else ""

    def close(self) -> None:
        for env in self._envs.values():
            if hasattr(env, "close"):
                env.close()

    def _instance(self, lane: int) -> Env:
        if lane not in self._envs:
            env = self._make()
            if getattr(env, "unwrapped", env) is getattr(self._envs[0], "unwrapped", self._envs[0]):
                raise NearglueError("the task's factory returns the same instance each time; set env.lanes=1")
            self._envs[lane] = env
        return self._envs[lane]

    def _masks(self, infos: list[Info]) -> Array | None:
        if not any(infos) or not any(info and "action_mask" in info for info in infos):
            return None
        allowed = np.ones((len(infos), self._actions.width), np.bool_)
        for row, info in enumerate(infos):
            if info and (mask := info.get("action_mask")) is not None:
                allowed[row] = self._actions.pack_mask(mask)
        return allowed


def reset_env(env: Env, seed: int, start: Floats | None = None) -> tuple[Any, Info]:
    result = env.reset(seed=seed) if start is None else env.reset(seed=seed, options={"state": start})
    if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[1], dict):
        raise NearglueError(f"the task's reset must return (observation, info), not {result!r}")
    return result


def bad_step_result(result: object) -> NearglueError:
    shape = "(observation, reward, terminated, truncated, info)"
    return NearglueError(f"the task's step must return {shape}, not {result!r}")


def as_rewards(rewards: list[Any]) -> Floats:
    try:
        return np.array([*map(float, rewards)])
    except (TypeError, ValueError):
        return np.array([*map(_only_number, rewards)])


def _only_number(reward: Any) -> float:
    """Arithmetic on a Box action often leaves the reward as an array of one number."""
    if isinstance(reward, np.ndarray) and reward.size == 1:
        return float(reward.item())
    if isinstance(reward, Real):
        return float(reward)
    raise NearglueError(f"a reward must be one number, not {reward!r}")
