"""Tasks and agents that never return, and one that starts a process of its own."""

import contextlib
import subprocess
import time
from pathlib import Path

from faulty_code import Corridor, GoRight, Slow
from gymnasium import spaces

from nearglue import CompiledTask, Rules


class Stuck(Corridor):
    """Its steps take `seconds`, and it retries after any exception."""

    def __init__(self, seconds=3600.0):
        self.seconds = seconds

    def step(self, action):
        while True:
            with contextlib.suppress(Exception):
                time.sleep(self.seconds)
                return super().step(action)


class Pondering(GoRight):
    def start(self, observation):
        while True:
            time.sleep(0.1)


class WithSimulator(Slow):
    def step(self, action):
        Path("simulator").write_text(str(subprocess.Popen(["sleep", "3600"]).pid))
        return super().step(action)


def spinning(limit=1.0):
    """A step never ends once the state is past `limit`."""

    def step(state, action, episode):
        position = state[0] + 1.0
        while position > limit:
            position = position * 0.5 + limit
        return (position,), 0.0, False

    space = spaces.Box(0.0, 9.0, (1,))
    rules = Rules(max_steps=9, fixed_start=True, input_ranges=[(0.0, 9.0)])
    return CompiledTask(
        observation_space=space, action_space=spaces.Discrete(2), start=lambda episode: (0.0,), step=step, rules=rules
    )
