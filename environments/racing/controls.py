"""The paper's four controls, each from -1 to 1: accelerate, brake, shift and steer."""

from typing import NamedTuple

from nearglue.arrays import Array
from nearglue.environments.racing.state import GEAR, SHIFT_WAIT
from nearglue.environments.racing.track import within

TOP_GEAR = 6.0
SHIFT_STEPS = 5.0

Action = tuple[float, float, float, float]


class Controls(NamedTuple):
    steer: float
    throttle: float
    brake: float
    gear: float


def operate(state: Array, action: Action) -> Controls:
    """A pedal is released below 0. The lever shifts beyond ±0.5, and then rests for half a second."""
    accelerate, brake, shift, steer = action
    gear = within(state[GEAR], 1.0, TOP_GEAR)
    wanted = within(gear + (1.0 if shift > 0.5 else -1.0 if shift < -0.5 else 0.0), 1.0, TOP_GEAR)
    state[SHIFT_WAIT] = max(state[SHIFT_WAIT] - 1.0, 0.0)
    if wanted != gear and state[SHIFT_WAIT] == 0.0:
        gear, state[SHIFT_WAIT] = wanted, SHIFT_STEPS
    state[GEAR] = gear
    return Controls(within(steer, -1.0, 1.0), within(accelerate, 0.0, 1.0), within(brake, 0.0, 1.0), gear)
