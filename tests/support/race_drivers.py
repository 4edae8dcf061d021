"""Scripted drivers for `racing` and `torcs`."""

from types import SimpleNamespace

import gymnasium
import numpy as np

import nearglue.environments  # noqa: F401
from nearglue.environments.racing.state import FORWARD, GEAR

TOP_SPEEDS = [20.6, 32.6, 44.2, 56.3, 68.8, np.inf]


def cruising(speed):
    """Steers towards the longer ranges, and shifts up when a gear runs out."""

    def driver(observation):
        ranges, status = observation["ranges"], observation["status"]
        shift = TOP_SPEEDS[int(status[GEAR]) - 1] < min(status[FORWARD], speed - 3)
        return status[FORWARD] < speed, 0, shift, (ranges[4:9].sum() - ranges[10:15].sum()) / 400

    return driver


def race(task, driver, state=None, seed=0, **settings):
    with gymnasium.make(f"nearglue/{task}-v0", **{"sensor": "ranges"} | settings) as env:
        observation, info = env.reset(seed=seed, options=None if state is None else {"state": state})
        observations, states, points, terminated, truncated = [observation], [info["state"]], 0.0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, info = env.step(np.array(driver(observation), float))
            observations.append(observation)
            states.append(info["state"])
            points += reward
    return SimpleNamespace(observations=observations, states=np.array(states), points=points, terminated=terminated)
