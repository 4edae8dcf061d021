"""A plain class with start, step and end is an agent. The other methods are optional.

nearglue run examples/plain_task.py:Corridor --agent examples/plain_agent.py:QLearner --generations 30
"""

import numpy as np
from gymnasium import spaces

from nearglue import NearglueError


class QLearner:
    """Tabular Q-learning. Its table starts at zero, which makes it explore where rewards are negative."""

    def __init__(self, rate=0.5, discount=0.95):
        self.rate, self.discount = rate, discount

    def init(self, spec):
        self.states, self.actions = spec.observation_space, spec.action_space
        if not isinstance(self.states, spaces.Discrete) or not isinstance(self.actions, spaces.Discrete):
            raise NearglueError("QLearner needs Discrete observations and actions")
        self.values = np.zeros((self.states.n, self.actions.n))

    def start(self, observation):
        row = observation - self.states.start
        self.last = row, self.values[row].argmax()
        return self.actions.start + self.last[1]

    def step(self, reward, observation):
        self.end(reward + self.discount * self.values[observation - self.states.start].max())
        return self.start(observation)

    def end(self, reward):
        self.values[self.last] += self.rate * (reward - self.values[self.last])

    def freeze(self):
        self.rate = 0.0

    def state(self):
        return {"values": self.values}

    def restore(self, state):
        self.values = state["values"].copy()
