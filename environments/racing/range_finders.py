"""Nineteen range finders, 10° apart from the car's left to its right."""

import math

import numpy as np

from nearglue.arrays import Array
from nearglue.environments.racing.sight import eye_of, is_near, opponent_seen, wall_distance
from nearglue.environments.racing.state import opponent_at, opponent_count
from nearglue.environments.racing.track import within

FINDERS, REACH = 19, 100.0
_APART = math.radians(10)
_BEARINGS = _APART * (FINDERS // 2 - np.arange(FINDERS))
_AHEAD, _LEFT = np.cos(_BEARINGS), np.sin(_BEARINGS)


def measure(state: Array, ranges: Array) -> None:
    """Metres to the wall, or to a nearer opponent within 5°: a bare ray would miss all but the closest cars."""
    eye = eye_of(state)
    for finder in range(FINDERS):
        ranges[finder] = within(wall_distance(eye, _AHEAD[finder], _LEFT[finder]), 0.0, REACH)
    for number in range(opponent_count(state)):
        if is_near(state, opponent_at(number), REACH):
            ahead, left = opponent_seen(state, opponent_at(number), eye)
            sector = 0.5 * FINDERS - math.atan2(left, ahead) / _APART
            if 0.0 <= sector < FINDERS:
                ranges[int(sector)] = min(ranges[int(sector)], math.sqrt(ahead * ahead + left * left))
