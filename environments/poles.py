"""Pole balancing with one or two poles, with or without the velocities."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State
from nearglue.contract import FinalTest, Rules
from nearglue.environments import pole_physics
from nearglue.environments.pictures import cart_and_poles
from nearglue.environments.variants import Variant
from nearglue.maths import clip

TRACK_END, FULL_FORCE, LEAST_FORCE = 2.4, 10.0, 10 / 256
GENERATIONS = 2000


@validate_call
def single_pole(variant: Variant = "standard") -> CompiledTask:
    """Balance a pole on a cart for 100,000 steps."""
    if variant == "paper":
        return _balancing(variant, pole_physics.euler_single_pole, (0.0, 0.0, 0.0, 0.0), math.radians(12))
    return _balancing(variant, pole_physics.wieland_single_pole(-9.8), (0.0, 0.0, 0.07, 0.0), 0.2094384)


@validate_call
def single_pole_no_velocity(variant: Variant = "standard") -> CompiledTask:
    """The single pole, seeing only the position and the angle."""
    return _without_velocities(single_pole(variant), lambda state, episode: (state[0], state[2]))


@validate_call
def double_pole(variant: Variant = "standard") -> CompiledTask:
    """Balance a long and a short pole on one cart for 100,000 steps."""
    start = 0.0, 0.0, 0.07, 0.0, 0.0, 0.0
    if variant == "paper":
        return _balancing(variant, pole_physics.wieland_double_pole(9.81, 0.0), start, math.radians(36))
    return _balancing(variant, pole_physics.wieland_double_pole(-9.8, 0.0005), start, 0.628329)


@validate_call
def double_pole_no_velocity(variant: Variant = "standard") -> CompiledTask:
    """The double pole, seeing only the position and the angles."""
    return _without_velocities(double_pole(variant), lambda state, episode: (state[0], state[2], state[4]))


def _balancing(variant: Variant, move: pole_physics.Motion, start: State, failure_angle: float) -> CompiledTask:
    paper, poles = variant == "paper", len(start) // 2 - 1
    force_of: Callable[[Any], float] = _bang_bang_force if paper else _continuous_force
    reaches = [TRACK_END, 6.0] + [failure_angle, 6.0] * poles if paper else [4.8, 2.0] + [0.52, 2.0] * poles
    steps = 99_999 if paper else 100_000

    def step(state: State, action: Any, episode: Episode) -> tuple[State, float, bool]:
        state = move(state, force_of(action))
        # state[-2] is the last pole's angle. Written so that NaN counts as a fall.
        standing = abs(state[0]) <= TRACK_END and abs(state[2]) <= failure_angle and abs(state[-2]) <= failure_angle
        return state, 1.0 if standing else -1.0, not standing

    return CompiledTask(
        observation_space=_unbounded(len(start)),
        action_space=spaces.Discrete(2) if paper else spaces.Box(-FULL_FORCE, FULL_FORCE, (1,), np.float64),
        start=lambda episode: start,
        step=step,
        fitness=lambda state, total_reward, terminated, episode: episode.step,
        render=cart_and_poles,
        rules=Rules(
            max_steps=steps,
            generations=GENERATIONS,
            episodes=1,
            fixed_start=True,
            input_ranges=[(-reach, reach) for reach in reaches],
            final_tests=[FinalTest(max_steps=steps, min_return=steps)],
            tested="any",
        ),
    )


def _without_velocities(task: CompiledTask, observe: Callable[[State, Episode], State]) -> CompiledTask:
    ranges = (task.rules.input_ranges or [])[::2]
    rules = replace(task.rules, input_ranges=ranges)
    return replace(task, observation_space=_unbounded(len(ranges)), observe=observe, rules=rules)


def _unbounded(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,), np.float64)


def _bang_bang_force(action: int) -> float:
    return FULL_FORCE if action == 1 else -FULL_FORCE


def _continuous_force(action: tuple[float]) -> float:
    force = clip(action[0], -FULL_FORCE, FULL_FORCE)
    if abs(force) < LEAST_FORCE:
        return -LEAST_FORCE if force < 0.0 else LEAST_FORCE
    return force
