"""A race of three steps with the settings of `racing`, for tests of the studies."""

import gymnasium
import numpy as np

from nearglue import FinalTest, Rules


class ToyRace(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float64)
    action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,), np.float64)
    rules = Rules(max_steps=3, input_ranges=[(-1, 1)] * 2, final_tests=[FinalTest(max_steps=3, min_return=35)])

    def __init__(self, sensor="camera", width=16, height=8, opponents=0):
        self.pace = 10 if opponents else 30

    def reset(self, *, seed=None, options=None):
        return np.array([1.0, -0.5]), {}

    def step(self, action):
        return np.array([1.0, -0.5]), self.pace * (1 - abs(action[0] - 0.3) / 2), False, False, {}
