"""Mountain car in two and three dimensions. The two variants are the same task."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State, uniform
from nearglue.contract import Rules
from nearglue.environments.pictures import car_from_above, car_in_valley
from nearglue.environments.variants import Variant
from nearglue.maths import clip

LEFT_WALL, GOAL, TOP_SPEED = -1.2, 0.5, 0.07
RIGHT_WALL_3D = 0.6
RULES = Rules(max_steps=2499, generations=100, episodes=100)


@validate_call
def mountain_car(variant: Variant = "standard", start: Literal["random", "valley"] = "random") -> CompiledTask:
    """Rock an underpowered car out of a valley."""
    task = _task([(LEFT_WALL, GOAL), (-TOP_SPEED, TOP_SPEED)], 3, start=_start, step=_step)
    if start == "valley":
        return replace(task, start=lambda episode: (-0.5, 0.0), rules=replace(task.rules, fixed_start=True, episodes=1))
    return task


@validate_call
def mountain_car_no_velocity(variant: Variant = "standard") -> CompiledTask:
    """Mountain car, seeing only the position."""
    return _task([(LEFT_WALL, GOAL)], 3, start=_start, step=_step, observe=lambda state, episode: (state[0],))


@validate_call
def mountain_car_3d(variant: Variant = "standard") -> CompiledTask:
    """Mountain car on two axes, pushing along one at a time."""
    ranges = [(LEFT_WALL, RIGHT_WALL_3D)] * 2 + [(-TOP_SPEED, TOP_SPEED)] * 2
    return _task(ranges, 5, start=_start_3d, step=_step_3d)


@validate_call
def mountain_car_3d_no_velocity(variant: Variant = "standard") -> CompiledTask:
    """The 3D mountain car, seeing only the positions."""
    ranges = [(LEFT_WALL, RIGHT_WALL_3D)] * 2
    return _task(ranges, 5, start=_start_3d, step=_step_3d, observe=lambda state, episode: (state[0], state[1]))


def _task(ranges: list[tuple[float, float]], actions: int, **dynamics: Any) -> CompiledTask:
    low, high = np.transpose(ranges)
    return CompiledTask(
        observation_space=spaces.Box(low, high, dtype=np.float64),
        action_space=spaces.Discrete(actions),
        render=car_in_valley if actions == 3 else car_from_above,
        rules=replace(RULES, input_ranges=ranges),
        **dynamics,
    )


def _push(action: int, backward: int, forward: int) -> float:
    return 1.0 if action == forward else -1.0 if action == backward else 0.0


def _roll(position: float, velocity: float, push: float, right_wall: float) -> tuple[float, float]:
    velocity = clip(velocity + (push * 0.001 + math.cos(3.0 * position) * -0.0025), -TOP_SPEED, TOP_SPEED)
    position = clip(position + velocity, LEFT_WALL, right_wall)
    return position, 0.0 if position == LEFT_WALL and velocity < 0.0 else velocity


def _start(episode: Episode) -> State:
    return uniform(episode, 0, LEFT_WALL, GOAL), uniform(episode, 1, -TOP_SPEED, TOP_SPEED)


def _step(state: State, action: int, episode: Episode) -> tuple[State, float, bool]:
    position, velocity = _roll(state[0], state[1], _push(action, 0, 2), GOAL)
    arrived = position >= GOAL
    return (position, velocity), 0.0 if arrived else -1.0, arrived


def _start_3d(episode: Episode) -> State:
    return (
        uniform(episode, 0, LEFT_WALL, RIGHT_WALL_3D),
        uniform(episode, 1, LEFT_WALL, RIGHT_WALL_3D),
        uniform(episode, 2, -TOP_SPEED, TOP_SPEED),
        uniform(episode, 3, -TOP_SPEED, TOP_SPEED),
    )


def _roll_between_walls(position: float, velocity: float, push: float) -> tuple[float, float]:
    position, velocity = _roll(position, velocity, push, RIGHT_WALL_3D)
    return position, 0.0 if position == RIGHT_WALL_3D and velocity > 0.0 else velocity


def _step_3d(state: State, action: int, episode: Episode) -> tuple[State, float, bool]:
    x, x_velocity = _roll_between_walls(state[0], state[2], _push(action, 1, 2))
    y, y_velocity = _roll_between_walls(state[1], state[3], _push(action, 3, 4))
    arrived = x >= GOAL and y >= GOAL
    return (x, y, x_velocity, y_velocity), 0.0 if arrived else -1.0, arrived
