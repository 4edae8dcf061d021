"""A user's compiled tasks, for runs on a GPU or its simulator."""

import math

import numpy as np
from gymnasium import spaces

from nearglue import CompiledTask, Rules, uniform

PUSHES = np.array([-0.1, 0.0, 0.1])


def _step(state, action, episode):
    episode.memory[0] += 1.0
    position = state[0] + PUSHES[action] * math.exp(-0.01 * episode.memory[0])
    return (position,), -abs(position), abs(position) > 1.0


def _step_past_the_table(state, action, episode):
    return (state[0] + PUSHES[episode.step],), 0.0, False


def homing(step=_step):
    return CompiledTask(
        observation_space=spaces.Box(-1, 1, (1,), np.float64),
        action_space=spaces.Discrete(3),
        start=lambda episode: (uniform(episode, 0, -0.9, 0.9),),
        step=step,
        memory_size=1,
        rules=Rules(max_steps=6, input_ranges=[(-1, 1)]),
    )


def careless():
    return homing(_step_past_the_table)
