"""A plain Gymnasium class is a task.

nearglue run examples/plain_task.py:Corridor --generations 20
"""

import gymnasium
from gymnasium import spaces

from nearglue import Rules


class Corridor(gymnasium.Env):
    """Walk to the door, which is somewhere in the corridor. The observation is how far to the right it lies."""

    rules = Rules(max_steps=30)  # optional

    def __init__(self, length=9):
        self.length = length
        self.observation_space = spaces.Discrete(2 * length - 1, start=1 - length)
        self.action_space = spaces.Discrete(2)  # left, right

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.door = self.np_random.choice(self.length, 2, replace=False)
        return self.door - self.position, {}

    def step(self, action):
        self.position = min(max(self.position + (1 if action else -1), 0), self.length - 1)
        return self.door - self.position, -1.0, self.position == self.door, False, {}
