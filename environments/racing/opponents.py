"""Scripted opponents. Each keeps to its side of the grid at its own pace, and goes round the driver's car.

They follow the opponent ahead on their side, and collide only with the driver.
"""

import math

import numpy as np

from nearglue.arrays import Array, Floats
from nearglue.compiled_task import Episode, uniform
from nearglue.environments.racing.car import LENGTH, WIDTH, hit
from nearglue.environments.racing.state import (
    DISTANCE,
    FORWARD,
    HEADING,
    OFFSET,
    OPPONENT_SIZE,
    STEP_SECONDS,
    THEIR_DISTANCE,
    THEIR_OFFSET,
    THEIR_PACE,
    THEIR_SPEED,
    opponent_at,
    opponent_count,
)
from nearglue.environments.racing.track import (
    CURVATURE,
    HALF_ROAD,
    LAP,
    PIECES,
    gap_between,
    grid_place,
    on_lap,
    piece_at,
    within,
)

_TOP_SPEED, _CORNERING, _BRAKING, _PULL = 68.0, 24.0, 15.0, 10.0
_PACE_PER_PLACE, _PACE_SPREAD = 0.007, 0.06
_FOLLOWING_GAP, _LOOK_AHEAD, _CLEARANCE, _SWERVE = 8.0, 70.0, 3.0, 3.0 * STEP_SECONDS
_DEEPEST_SIDE_HIT, _REBOUND = 0.6, 0.6
_CELL = 4.0


def _safe_speeds() -> Floats:
    """For each cell of the lap, the speed from which every coming turn can still be taken."""
    bends = np.abs(PIECES[[piece_at(place) for place in np.arange(0, LAP, _CELL).tolist()], CURVATURE])
    squares = _CORNERING / np.maximum(bends, _CORNERING / _TOP_SPEED**2)
    for cell in reversed(range(-len(squares), len(squares) - 1)):
        squares[cell] = min(squares[cell], squares[cell + 1] + 2 * _BRAKING * _CELL)
    return np.asarray(np.sqrt(squares))


_SAFE_SPEEDS = _safe_speeds()


def line_up(state: Array, episode: Episode) -> None:
    for number in range(opponent_count(state)):
        at = opponent_at(number)
        state[at + THEIR_DISTANCE], state[at + THEIR_OFFSET] = grid_place(number)
        state[at + THEIR_PACE] = 1.0 - _PACE_PER_PLACE * float(number) - uniform(episode, number, 0.0, _PACE_SPREAD)


def race(state: Array) -> None:
    """Move every opponent by one step, and settle collisions with the driver."""
    drivers_speed = state[FORWARD] * math.cos(state[HEADING])
    for number in range(opponent_count(state)):
        at = opponent_at(number)
        distance, offset, speed = state[at + THEIR_DISTANCE], state[at + THEIR_OFFSET], state[at + THEIR_SPEED]
        wanted, lane = (
            state[at + THEIR_PACE] * _SAFE_SPEEDS[int(on_lap(distance) * (1.0 / _CELL))],
            grid_place(number)[1],
        )
        if number >= 2:
            leader = at - 2 * OPPONENT_SIZE
            wanted = min(
                wanted, state[leader + THEIR_SPEED] + state[leader + THEIR_DISTANCE] - distance - _FOLLOWING_GAP
            )
        gap = gap_between(distance, state[DISTANCE])
        near = -_FOLLOWING_GAP < gap < _LOOK_AHEAD
        if near:
            lane = _clear_lane(lane, offset, state[OFFSET])
            if gap > 0.0 and abs(offset - state[OFFSET]) < WIDTH + 0.3:
                wanted = min(wanted, drivers_speed + 0.6 * (gap - _FOLLOWING_GAP))
        fastest = speed + (STEP_SECONDS * _PULL) * (1.0 - speed * (0.8 / _TOP_SPEED))
        speed = within(wanted, max(speed - STEP_SECONDS * _BRAKING, 0.0), fastest)
        state[at + THEIR_DISTANCE], state[at + THEIR_SPEED] = distance + STEP_SECONDS * speed, speed
        state[at + THEIR_OFFSET] = offset + within(lane - offset, -_SWERVE, _SWERVE)
        if near:
            _collide(state, at, STEP_SECONDS * speed - gap)


def _clear_lane(lane: float, offset: float, driver: float) -> float:
    side = _CLEARANCE if offset > driver else -_CLEARANCE
    if abs(driver + side) > HALF_ROAD and side * driver > 0.0:
        side = -side
    return max(lane, driver + side) if side > 0.0 else min(lane, driver + side)


def _collide(state: Array, at: int, ahead: float) -> None:
    """Both cars are boxes that lie along the track. The driver's is pushed out of the other."""
    left = state[at + THEIR_OFFSET] - state[OFFSET]
    lengthwise, crosswise = LENGTH - abs(ahead), WIDTH - abs(left)
    if lengthwise <= 0.0 or crosswise <= 0.0:
        return
    if crosswise < min(lengthwise, _DEEPEST_SIDE_HIT):
        ahead, left = 0.0, 1.0 if left > 0.0 else -1.0
    else:
        ahead, left = 1.0 if ahead > 0.0 else -1.0, 0.0
    state[DISTANCE] -= ahead * lengthwise
    state[OFFSET] -= left * crosswise
    state[at + THEIR_SPEED] += ahead * hit(state, ahead, left, state[at + THEIR_SPEED], _REBOUND)
