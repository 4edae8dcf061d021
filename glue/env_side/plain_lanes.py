"""The step exchange for Gymnasium environments: each lane is an instance."""

from collections.abc import Sequence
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
        """The caller has checked the actions. Work per lane is left to C where it can be: a task's step may be tiny."""
        numbers, steps_left = lanes.tolist(), self._steps_left
        try:
            running = [steps_left[lane] for lane in numbers]
        except KeyError as error:
            raise lane_not_running(error.args[0]) from None
        envs = self._envs
        results = [envs[lane].step(action) for lane, action in zip(numbers, self._actions.unpack(actions), strict=True)]
        try:
            observations, rewards, terminals, cuts, infos = zip(*results, strict=True)
        except (TypeError, ValueError):
            raise bad_step_result(next((r for r in results if not isinstance(r, tuple) or len(r) != 5), None)) from None
        steps_left.update(zip(numbers, [left - 1 for left in running], strict=True))
        terminated: list[int] = []
        truncated: list[int] = []
        fitness = []
        for row in range(len(numbers) if any(terminals) or any(cuts) or 1 in running else 0):
            if terminals[row] or cuts[row] or running[row] == 1:
                steps_left.pop(numbers[row], None)
                (terminated if terminals[row] else truncated).append(row)
                if self._has_fitness and infos[row] and "fitness" in infos[row]:
                    fitness.append((row, float(infos[row]["fitness"])))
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

    def _masks(self, infos: Sequence[Info]) -> Array | None:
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


def as_rewards(rewards: Sequence[Any]) -> Floats:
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
