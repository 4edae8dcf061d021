"""A race as seen from above."""

from functools import cache

import numpy as np
from PIL.Image import Image

from nearglue.arrays import Array
from nearglue.environments.pictures import cars_on_track
from nearglue.environments.racing.state import DAMAGE, DISTANCE, FORWARD, OFFSET, opponent_at, opponent_count
from nearglue.environments.racing.track import LAP, on_map


def overview(state: Array, episode: object = None) -> Image:
    opponents = [on_map(*state[opponent_at(number) :][:2])[1:3] for number in range(opponent_count(state))]
    caption = f"{3.6 * state[FORWARD]:.0f} km/h, damage {state[DAMAGE]:.0f}"
    return cars_on_track(_centre_line(), opponents, on_map(state[DISTANCE], state[OFFSET])[1:3], caption)


@cache
def _centre_line() -> list[tuple[float, float]]:
    return [on_map(distance, 0.0)[1:3] for distance in np.linspace(0, LAP, 200)]
