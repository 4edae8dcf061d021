"""Small tasks and agents for testing runs, most of them with one awkward trait."""

import ctypes
import math
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from nearglue import Rules


class Corridor(gymnasium.Env):
    """Walk right to leave. Each step costs 1."""

    observation_space = spaces.Box(0.0, 4.0, (1,), np.float64)
    action_space = spaces.Discrete(2)
    rules = Rules(max_steps=8, generations=3, episodes=2, input_ranges=[(-4.0, 0.0)])  # a constant sign

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = float(self.np_random.integers(3))
        return np.array([self.position]), {}

    def step(self, action):
        self.position = max(0.0, self.position + (1 if action else -1))
        return np.array([self.position]), self.reward(action), self.position >= 4, False, {}

    def reward(self, action):
        return -1.0

    def message(self, text):
        return text.upper()


class Constant(Corridor):
    def __init__(self, value=0.0):
        self.value = value

    def reward(self, action):
        return self.value


class NanToTheLeft(Corridor):
    def reward(self, action):
        return -1.0 if action else math.nan


class Endless(Corridor):
    rules = Rules(episodes=1, fixed_start=True, input_ranges=[(0.0, 4.0)])

    def step(self, action):
        return np.zeros(1), 1.0, False, False, {}


class Raises(Corridor):
    def reward(self, action):
        raise ValueError("the wheel came off \udcff")


class Slow(Corridor):
    """Each step keeps the interpreter's lock, as a simulator written in C may."""

    def __init__(self, seconds=0):
        self.seconds = seconds

    def reward(self, action):
        Path("stepping").touch()
        ctypes.PyDLL(None).sleep(self.seconds)
        return -1.0


class Noisy(Corridor):
    def __init__(self):
        print("a task that prints")

    def close(self):
        Path("closed").touch()


class ReadsAFile(Corridor):
    def __init__(self, path="cost.txt"):
        self.cost = float(Path(path).read_text())

    def reward(self, action):
        return -self.cost


class Configured(Corridor):
    """Its rewards depend on the exact values and types of its settings."""

    def __init__(self, **settings):
        self.cost = sum(repr(settings).encode())

    def reward(self, action):
        return -self.cost


class GoRight:
    """Tells what it has heard."""

    def __init__(self):
        self.heard = []

    def start(self, observation):
        self.heard.append("start")
        return 1

    def step(self, reward, observation):
        self.heard.append("step")
        return 1

    def end(self, reward):
        self.heard.append("end")

    def message(self, text):
        return " ".join([text, *self.heard])


class Tabular:
    """Its state has what the wire finds hard: tuples as keys, 128-bit integers and an array changed in place."""

    def __init__(self):
        self.visits, self.random, self.totals = {}, np.random.default_rng(0), np.zeros(2)

    def start(self, observation):
        return self.step(0.0, observation)

    def step(self, reward, observation):
        key = int(observation[0]), "seen"
        self.visits[key] = self.visits.get(key, 0) + 1
        action = int(self.random.integers(2) + self.visits[key] + self.totals[0]) % 2
        self.totals[action] += 1
        return action

    def end(self, reward):
        pass

    def state(self):
        return {"visits": self.visits, "random": self.random.bit_generator.state, "totals": self.totals}

    def restore(self, state):
        self.visits, self.random.bit_generator.state, self.totals = state["visits"], state["random"], state["totals"]
