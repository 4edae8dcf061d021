"""Compiled tasks, in the ways that people write them."""

import math
from math import pi, sin

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import CompiledTask, Episode, NearglueError, Rules, TaskEnv, uniform
from nearglue.experiments import check, run

MOVES = ((0, 1), (1, 0), (-1, 0))
PUSHES = [-0.1, 0.0, 0.1]
FORCES = [-1, 0.5, 1]
GRID = np.arange(25.0).reshape(5, 5)


def task_with(step, **parts):
    spaces_ = {"observation_space": spaces.Box(-np.inf, np.inf, (2,), np.float64), "action_space": spaces.Discrete(3)}
    usual = {"start": lambda episode: (0, uniform(episode, 0)), "rules": Rules(max_steps=20), "memory_size": 4}
    return CompiledTask(step=step, **spaces_ | usual | parts)


def branches(state, action, episode):
    x, speed = state
    if action == 0:
        speed -= 0.1
    elif action == 2:
        speed += 0.1
    if x > 3:
        return (3, 0), 10, True
    return (x + speed, speed), -1, False


def integers(state, action, episode):
    right, up = MOVES[action]
    x, y = (int(state[0]) + right) % 5, min(int(state[1]) + up, 4)
    return (x, y), GRID[x, y], x == 4 and y == 4


def damped(value, rate=0.5):
    return value * math.exp(-rate)


def helpers(state, action, episode):
    x, speed = state
    for _ in range(4):
        speed = damped(speed, rate=0.1) + PUSHES[action] * sin(pi * x + 1)
        x = (x + speed) % (2 * np.pi)
    return (x, speed), -np.sqrt(abs(damped(x))) + uniform(episode, 0), False


def memory(state, action, episode):
    episode.memory[episode.step % 4] += action
    return (*state[1:], episode.memory.sum()), max(state), False


def arrays(state, action, episode):
    moved = np.array(state) + 0.1
    return (np.clip(moved[0], -1, 1), moved[1] + FORCES[action]), -np.sum(moved * moved), False


@pytest.mark.parametrize("step", [branches, integers, helpers, memory, arrays])
def test_compiled_code_agrees_with_plain_python(step):
    assert check(task_with(step)).faults == []


def test_a_closures_new_value_is_compiled_afresh():
    def paying(wage=1.0):
        return task_with(lambda state, action, episode: (state, wage, False))

    scores = [
        run(paying, "random", settings={"env.wage": w}, generations=1, coupling="local").score for w in (1.5, 2.5)
    ]
    assert scores == [30, 50]


def test_plain_python_sees_the_state_as_floats_as_compiled_code_does():
    with pytest.raises(IndexError, match="only integers"):
        task_with(lambda state, action, episode: (state, GRID[state[0], 0], False))
    env = TaskEnv(task_with(lambda state, action, episode: ((1, 2), isinstance(state[0], float), False)))
    env.reset()
    assert [env.step(0)[1] for _ in range(2)] == [1, 1]


def test_uniform_is_uniform_and_seed_0_is_nothing_special():
    draws = np.array([[uniform(Episode(seed, 0, None), index) for index in range(2)] for seed in range(4000)])
    assert draws[0].min() > 0
    assert np.abs(np.histogram(draws, 10, (0, 1))[0] - 800).max() < 110
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"start": lambda episode: [0.0, 0.0]}, "start must return a tuple"),
        ({"start": lambda episode: ((0.0, 0.0), 0.0)}, "start must return a flat tuple of numbers"),
        ({"observe": lambda state, episode: state[:1]}, "observe must return a tuple of 2"),
        ({"step": lambda state, action, episode: (state, 0.0)}, r"step .* must return a tuple of 3"),
        ({"step": lambda state, action, episode: (state[:1], 0.0, False)}, "as its state, must return a tuple of 2"),
        ({"mask": lambda state, episode: (True,)}, "mask must return a tuple of 3"),
        ({"action_space": spaces.MultiBinary(2)}, "Discrete or 1-D Box actions"),
        ({"memory_size": -1}, "memory_size must be a whole number"),
    ],
)
def test_a_task_of_the_wrong_form_is_explained_before_it_compiles(parts, message):
    with pytest.raises(NearglueError, match=message):
        task_with(**{"step": branches} | parts)
