"""Tasks and agents as users write them."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Signs(gymnasium.Env):
    """Name the sign of a number that is `scale` large and lies around `offset`. Ten steps; chance scores 5."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, scale=1.0, offset=0.0):
        self.scale, self.offset, self.action_space = scale, offset, spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), self.info()

    def step(self, action):
        self.steps += 1
        reward = float(action == (self.number > 0))
        return self.observe(), reward, self.steps == 10, False, self.info()

    def observe(self):
        self.number = self.np_random.uniform(-1, 1)
        return np.array([self.offset + self.scale * self.number])

    def info(self):
        return {}


def make_signs(scale=2.0):
    return Signs(scale)


class Masked(Signs):
    """Fails on a forbidden action."""

    def info(self):
        self.allowed = self.np_random.permutation([True, False])
        return {"action_mask": self.allowed}

    def step(self, action):
        assert self.allowed[action], "a forbidden action"
        return super().step(action)


class Exploding(Signs):
    def step(self, action):
        return self.burn_fuel()

    def burn_fuel(self):
        raise RuntimeError("out of fuel")


class OnlyOne(Signs):
    """A simulator that allows one instance at a time."""

    in_use = False

    def __init__(self):
        if OnlyOne.in_use:
            raise RuntimeError("the simulator is in use")
        OnlyOne.in_use = True
        super().__init__()

    def close(self):
        OnlyOne.in_use = False


class Strict(gymnasium.Env):
    """Any pair of spaces, with a failure for any action outside its own. Five steps."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps == 5, False, {}


class Follower:
    """Perfect at `Signs`, unless it is contrary."""

    def __init__(self, contrary=False):
        self.contrary = contrary

    def start(self, observation):
        return int((observation[0] > 0) != self.contrary)

    def step(self, reward, observation):
        return self.start(observation)

    def end(self, reward):
        pass


def make_follower():
    return Follower()


class Confused(Follower):
    def step(self, reward, observation):
        return {}["missing key"]


class Sampler(Follower):
    """Takes any allowed action in any space, and fails on an observation outside its own."""

    def init(self, spec):
        self.spec = spec

    def start(self, observation, mask=None):
        assert self.spec.observation_space.contains(observation), observation
        return self.spec.action_space.sample(None if mask is None else mask.astype(np.int8))

    def step(self, reward, observation, mask=None):
        return self.start(observation, mask)
