"""The driver's car: two axles whose tyres slip, a rear-drive engine with six gears, and impacts.

The sizes are those of TORCS's car1-trb1. Torque, drag, brakes and grip are fitted to how that car moves in the game.
"""

import math

import numpy as np

from nearglue.arrays import Array
from nearglue.environments.racing.controls import SHIFT_STEPS, Controls
from nearglue.environments.racing.state import (
    DAMAGE,
    DISTANCE,
    FORWARD,
    HEADING,
    OFFSET,
    RPM,
    SHIFT_WAIT,
    SIDEWAYS,
    STEP_SECONDS,
    WHEELS,
    YAW_RATE,
)
from nearglue.environments.racing.track import CURVATURE, HALF_ROAD, HALF_WIDTH, PIECES, on_lap, piece_at, within

LENGTH, WIDTH, HEIGHT = 4.52, 1.94, 1.2
RPM_PER_RADIAN = 30 / math.pi
IDLE_RPM = 900.0

_SUBSTEPS = 4
_TICK = STEP_SECONDS / _SUBSTEPS
_MASS, _INERTIA = 1200.0, 2200.0
_HALF_BASE, _HALF_AXLE, _WHEEL_RADIUS, _LOCK = 1.32, 0.8, 0.328, math.radians(21)
_FRONT_SPIN, _REAR_SPIN = _TICK / 40.0, _TICK / 80.0  # the speed that a newton gives an axle's tread in one tick
_FRONT_LOAD, _REAR_LOAD, _DOWNFORCE, _DRAG = 5600.0, 7400.0, 0.7, 0.75
_ROAD_GRIP, _VERGE_GRIP, _STIFFNESS = 1.84, 1.2, 15.0
_CREEP = 5.0  # slip is measured against this much more than the speed, which keeps a slow car stable
_FRONT_BRAKE, _REAR_BRAKE = 30_000.0, 22_000.0
_REVOLUTIONS = np.array([3.0, 1.9, 1.4, 1.1, 0.9, 0.77]) * 4.5 * RPM_PER_RADIAN / _WHEEL_RADIUS  # rpm for 1 m/s
_PEAK_RPM, _LIMIT_RPM, _PEAK_TORQUE = 8000.0, 9152.0, 0.93 * 483.0
_WALL_REBOUND, _SCRAPE, _DAMAGE_RATE = 1.2, 0.4, 3.0


def drive(state: Array, controls: Controls) -> None:
    """Move the car by one step."""
    revolutions = _REVOLUTIONS[int(controls.gear) - 1]
    front, rear = _tread_speed(state, WHEELS), _tread_speed(state, WHEELS + 2)
    throttle = 0.0 if state[SHIFT_WAIT] == SHIFT_STEPS else controls.throttle
    pull = throttle * revolutions * (1.0 / RPM_PER_RADIAN)
    steer_cos, steer_sin = math.cos(_LOCK * controls.steer), math.sin(_LOCK * controls.steer)
    forward, sideways, yaw_rate = state[FORWARD], state[SIDEWAYS], state[YAW_RATE]
    distance, offset, heading = state[DISTANCE], state[OFFSET], state[HEADING]
    curvature = PIECES[piece_at(on_lap(distance + 0.5 * STEP_SECONDS * forward)), CURVATURE]
    stretch = 1.0 / (1.0 - curvature * offset)
    grip, downforce = _ROAD_GRIP if abs(offset) < HALF_ROAD else _VERGE_GRIP, _DOWNFORCE * forward * forward
    front_grip, rear_grip = grip * (_FRONT_LOAD + downforce), grip * (_REAR_LOAD + downforce)
    for _ in range(_SUBSTEPS):
        nose, tail = sideways + _HALF_BASE * yaw_rate, sideways - _HALF_BASE * yaw_rate
        along, across = forward * steer_cos + nose * steer_sin, nose * steer_cos - forward * steer_sin
        front, push, side = _axle(
            front, along, across, front_grip, _FRONT_SPIN, 0.0, _FRONT_BRAKE * controls.brake, 0.0
        )
        front_push, front_side = push * steer_cos - side * steer_sin, push * steer_sin + side * steer_cos
        engine, top_speed = pull * _torque(rear * revolutions), _LIMIT_RPM / revolutions
        rear, push, side = _axle(
            rear, forward, tail, rear_grip, _REAR_SPIN, engine, _REAR_BRAKE * controls.brake, top_speed
        )
        turn = _TICK * yaw_rate
        forward += (_TICK / _MASS) * (front_push + push - _DRAG * forward * abs(forward)) + turn * sideways
        sideways += (_TICK / _MASS) * (front_side + side) - turn * forward
        yaw_rate += (_TICK * _HALF_BASE / _INERTIA) * (front_side - side)
        cos, sin = math.cos(heading), math.sin(heading)
        progress = _TICK * stretch * (forward * cos - sideways * sin)
        distance, offset = distance + progress, offset + _TICK * (forward * sin + sideways * cos)
        heading += _TICK * yaw_rate - curvature * progress
    state[FORWARD], state[SIDEWAYS], state[YAW_RATE] = forward, sideways, yaw_rate
    state[DISTANCE], state[OFFSET], state[HEADING] = distance, offset, heading
    state[RPM] = max(rear * revolutions, IDLE_RPM)
    _spin_wheels(state, WHEELS, front)
    _spin_wheels(state, WHEELS + 2, rear)


def meet_walls(state: Array) -> None:
    room = HALF_WIDTH - 0.5 * (WIDTH * abs(math.cos(state[HEADING])) + LENGTH * abs(math.sin(state[HEADING])))
    if abs(state[OFFSET]) > room:
        side = 1.0 if state[OFFSET] > 0.0 else -1.0
        state[OFFSET] = side * room
        hit(state, 0.0, side, 0.0, _WALL_REBOUND)


def hit(state: Array, ahead: float, left: float, its_speed: float, share: float) -> float:
    """An impact on a thing that moves along the track, in the direction (ahead, left) of the track's own axes.

    The car loses `share` times the closing speed, which is returned.
    """
    cos, sin = math.cos(state[HEADING]), math.sin(state[HEADING])
    x, y = ahead * cos + left * sin, left * cos - ahead * sin
    closing = max(state[FORWARD] * x + state[SIDEWAYS] * y - its_speed * ahead, 0.0)
    lost = share * closing
    scraped = within(state[SIDEWAYS] * x - state[FORWARD] * y + its_speed * left, -_SCRAPE * lost, _SCRAPE * lost)
    state[FORWARD] -= lost * x - scraped * y
    state[SIDEWAYS] -= lost * y + scraped * x
    state[DAMAGE] += _DAMAGE_RATE * closing * closing
    return float(lost)


def _axle(
    tread: float, along: float, across: float, grip: float, spin: float, engine: float, brake: float, top_speed: float
) -> tuple[float, float, float]:
    """The tread's new speed, and the forces along and across the wheels.

    The force opposes the slip and grows with it up to `grip`, so a wheel that spins or locks holds no corner.
    Tyre and brake act on the tread's new speed, since both are far too stiff for a step this long otherwise.
    """
    slip = math.sqrt((tread - along) * (tread - along) + across * across)
    hold = grip / max(slip, (abs(along) + _CREEP) * (1.0 / _STIFFNESS))
    give = 1.0 / (1.0 + spin * hold)
    rolling = (tread + spin * hold * along) * give
    driven = min(rolling + spin * engine * give, max(rolling, top_speed))
    tread = driven - within(driven, -spin * brake * give, spin * brake * give)
    return tread, within(hold * (tread - along), -grip, grip), -hold * across


def _torque(rpm: float) -> float:
    short = 1.0 - within(rpm, IDLE_RPM, _LIMIT_RPM) * (1.0 / _PEAK_RPM)
    return _PEAK_TORQUE * (1.0 - 0.9 * short * short)


def _tread_speed(state: Array, right: int) -> float:
    return float((0.5 * _WHEEL_RADIUS) * (state[right] + state[right + 1]))


def _spin_wheels(state: Array, right: int, tread: float) -> None:
    difference = _HALF_AXLE * state[YAW_RATE]
    state[right] = (tread + difference) * (1.0 / _WHEEL_RADIUS)
    state[right + 1] = (tread - difference) * (1.0 / _WHEEL_RADIUS)
