"""Equations of motion of a cart with one or two poles. Each moves a state on by 0.02 s.

The order of operations is that of the published formulas, so trajectories match other simulators.
"""

import math
from collections.abc import Callable

from nearglue.compiled_task import State

Motion = Callable[[State, float], State]

HINGE_FRICTION = 2e-6
LONG_POLE, SHORT_POLE = (0.1, 0.5), (0.01, 0.05)  # mass and half-length


def euler_single_pole(state: State, force: float) -> State:
    """The authors' single pole. It divides by the total mass once more than the textbook does."""
    _, velocity, angle, spin = state
    sin, cos = math.sin(angle), math.cos(angle)
    thrust = (force + 0.05 * spin * spin * sin) / 1.1
    spin_change = (9.81 * sin - cos * thrust) / (0.5 * (4 / 3 - 0.1 * cos * cos / 1.1))
    acceleration = (thrust - 0.05 * spin_change * cos) / 1.1
    return _plus_scaled_4(state, 0.02, (velocity, acceleration, spin, spin_change))


def wieland_single_pole(gravity: float) -> Motion:
    def derivative(state: State, force: float) -> State:
        _, velocity, angle, spin = state
        pole = _pole_terms(angle, spin, LONG_POLE, gravity)
        acceleration = (force + pole[0]) / (pole[1] + 1.0)
        return velocity, acceleration, spin, _spin_change(acceleration, pole, LONG_POLE)

    return _runge_kutta(derivative, _plus_scaled_4)


def wieland_double_pole(gravity: float, cart_friction: float) -> Motion:
    """Negative gravity makes an angle of zero upright."""

    def derivative(state: State, force: float) -> State:
        _, velocity, long_angle, long_spin, short_angle, short_spin = state
        long = _pole_terms(long_angle, long_spin, LONG_POLE, gravity)
        short = _pole_terms(short_angle, short_spin, SHORT_POLE, gravity)
        direction = 1.0 if velocity > 0.0 else -1.0 if velocity < 0.0 else 0.0
        acceleration = (force - cart_friction * direction + long[0] + short[0]) / (long[1] + short[1] + 1.0)
        return (
            velocity,
            acceleration,
            long_spin,
            _spin_change(acceleration, long, LONG_POLE),
            short_spin,
            _spin_change(acceleration, short, SHORT_POLE),
        )

    return _runge_kutta(derivative, _plus_scaled_6)


def _pole_terms(angle: float, spin: float, pole: tuple[float, float], gravity: float) -> State:
    """The pole's effective force and mass on the cart, then three terms of its own acceleration."""
    mass, half_length = pole
    sin, cos = math.sin(angle), math.cos(angle)
    moment = half_length * mass
    friction = HINGE_FRICTION * spin / moment
    force = moment * spin * spin * sin + 0.75 * mass * cos * (friction + gravity * sin)
    return force, mass * (1.0 - 0.75 * (cos * cos)), cos, gravity * sin, friction


def _spin_change(acceleration: float, terms: State, pole: tuple[float, float]) -> float:
    _, _, cos, weight, friction = terms
    return -0.75 * (acceleration * cos + weight + friction) / pole[1]


def _runge_kutta(derivative: Motion, plus_scaled: Callable[[State, float, State], State]) -> Motion:
    def substep(state: State, force: float) -> State:
        k1 = derivative(state, force)
        k2 = derivative(plus_scaled(state, 0.01 / 2, k1), force)
        k3 = derivative(plus_scaled(state, 0.01 / 2, k2), force)
        k4 = derivative(plus_scaled(state, 0.01, k3), force)
        return plus_scaled(state, 0.01 / 6, plus_scaled(plus_scaled(k1, 1.0, k4), 2.0, plus_scaled(k2, 1.0, k3)))

    return lambda state, force: substep(substep(state, force), force)


def _plus_scaled_4(a: State, scale: float, b: State) -> State:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2], a[3] + scale * b[3]


def _plus_scaled_6(a: State, scale: float, b: State) -> State:
    x, velocity, angle, spin = _plus_scaled_4(a, scale, b)
    return x, velocity, angle, spin, a[4] + scale * b[4], a[5] + scale * b[5]
