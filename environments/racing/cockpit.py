"""What a driver sees and does, and the rules of a race: the same in the simulator and in TORCS."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from nearglue.contract import FinalTest, Rules
from nearglue.environments.racing.controls import TOP_GEAR
from nearglue.environments.racing.range_finders import FINDERS, REACH
from nearglue.environments.racing.referee import FINISHED, TIME_LIMIT, WRECKED
from nearglue.environments.racing.state import STATUS_SIZE, STEP_SECONDS

LARGEST_PICTURE = 600, 300
STEP_CAP = round(TIME_LIMIT / STEP_SECONDS)

Sensor = Literal["camera", "ranges"]
Width = Annotated[int, Field(ge=1, le=LARGEST_PICTURE[0])]
Height = Annotated[int, Field(ge=1, le=LARGEST_PICTURE[1])]
Goal = Annotated[float, Field(ge=FINISHED, le=1000)]
Opponents = Annotated[int, Field(ge=0, le=37)]

# An undamaged car that runs straight shows 0 for damage and for side speed.
_STATUS_RANGES = [
    (-WRECKED, WRECKED),
    (1.0, TOP_GEAR),
    (0.0, 10_000.0),
    (0.0, 70.0),
    (-20.0, 20.0),
    *[(0.0, 210.0)] * 4,
]


class Cockpit(NamedTuple):
    observation_space: spaces.Dict
    action_space: spaces.Box
    rules: Rules


def cockpit(sensor: Sensor, width: int, height: int, goal: float, fixed_start: bool) -> Cockpit:
    shape, top = ((height, width), 1.0) if sensor == "camera" else ((FINDERS,), REACH)
    status = spaces.Box(-np.inf, np.inf, (STATUS_SIZE,), np.float64)
    return Cockpit(
        spaces.Dict([(sensor, spaces.Box(0.0, top, shape, np.float64)), ("status", status)]),
        spaces.Box(-1.0, 1.0, (4,), np.float64),
        Rules(
            max_steps=STEP_CAP,
            generations=300,
            episodes=1,
            fixed_start=fixed_start,
            input_ranges=[(0.0, top)] * int(np.prod(shape)) + _STATUS_RANGES,
            final_tests=[FinalTest(max_steps=STEP_CAP, min_return=goal)],
        ),
    )
