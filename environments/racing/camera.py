"""A first-person camera in shades of grey, with about the view that TORCS has from the road. Rows run downward.

Each column follows one ray, and each pixel takes the mean over its height, so even a tiny picture changes smoothly.
"""

import math

from nearglue.arrays import Array
from nearglue.environments.racing.car import HEIGHT, WIDTH
from nearglue.environments.racing.sight import (
    WALL,
    Eye,
    cross_piece,
    eye_of,
    is_near,
    opponent_seen,
    ray_from,
    spans,
    wall_distance,
)
from nearglue.environments.racing.state import opponent_at, opponent_count
from nearglue.environments.racing.track import HALF_ROAD, PIECE_COUNT, within

ROAD_SHADE, SKY_SHADE, VERGE_SHADE, WALL_SHADE, CAR_SHADE = 0.2, 0.5, 0.7, 0.85, 0.95
_EYE_HEIGHT = 1.0  # the walls are as high, so they end at the horizon
_UPWARD = math.tan(math.radians(67.5 / 2))  # the slope to the picture's edge, whatever its size
_SIDEWARD = 2 * _UPWARD
_NEAREST, _CARS_SEEN_WITHIN = 0.01, 150.0


def draw(state: Array, picture: Array, width: int, height: int) -> None:
    """The columns are first filled with their changes of shade, and then summed from the top."""
    eye = eye_of(state)
    for pixel in range(width * height):
        picture[pixel] = SKY_SHADE if pixel < width else 0.0
    for column in range(width):
        _trace_column(eye, picture, column, width, height)
    for row in range(1, height):
        for column in range(width):
            picture[row * width + column] += picture[(row - 1) * width + column]
    for number in range(opponent_count(state)):
        if is_near(state, opponent_at(number), _CARS_SEEN_WITHIN):
            ahead, left = opponent_seen(state, opponent_at(number), eye)
            distance = math.sqrt(ahead * ahead + left * left)
            in_view = ahead > _NEAREST and abs(left) < _SIDEWARD * ahead + WIDTH
            if in_view and distance < wall_distance(eye, ahead / distance, left / distance):
                _draw_car(picture, ahead, left, width, height)


def _trace_column(eye: Eye, picture: Array, column: int, width: int, height: int) -> None:
    slope = _SIDEWARD * (1.0 - (2.0 * float(column) + 1.0) / float(width))
    ahead = 1.0 / math.sqrt(1.0 + slope * slope)
    ray, piece, entered = ray_from(eye, ahead, slope * ahead), eye.piece, 0.0
    for _ in range(PIECE_COUNT):
        left_at, following = cross_piece(ray, piece, entered)
        road = spans(ray, piece, HALF_ROAD)
        for first in range(0, 4, 2):
            near, far = max(road[first], entered), min(road[first + 1], left_at)
            if near < far:
                _change_below(picture, column, _row(0.0, far * ahead, height), ROAD_SHADE - VERGE_SHADE, width, height)
                _change_below(picture, column, _row(0.0, near * ahead, height), VERGE_SHADE - ROAD_SHADE, width, height)
        piece, entered = following, left_at
        if piece == WALL:
            break
    _change_below(picture, column, _row(0.0, entered * ahead, height), VERGE_SHADE - WALL_SHADE, width, height)
    _change_below(picture, column, 0.5 * float(height), WALL_SHADE - SKY_SHADE, width, height)


def _row(above_ground: float, ahead: float, height: int) -> float:
    """Where a point appears, in pixels from the top."""
    drop = (_EYE_HEIGHT - above_ground) * (0.5 / _UPWARD) / max(ahead, _NEAREST)
    return float(height) * within(0.5 + drop, 0.0, 1.0)


def _change_below(picture: Array, column: int, edge: float, change: float, width: int, height: int) -> None:
    row = int(edge)
    if row < height:
        picture[row * width + column] += change * (float(row + 1) - edge)
    if row + 1 < height:
        picture[(row + 1) * width + column] += change * (edge - float(row))


def _draw_car(picture: Array, ahead: float, left: float, width: int, height: int) -> None:
    """A rectangle. All cars have one shade, so the order in which they are drawn does not matter."""
    top, bottom = _row(HEIGHT, ahead, height), _row(0.0, ahead, height)
    first = float(width) * within(0.5 - 0.5 * (left + 0.5 * WIDTH) / (_SIDEWARD * ahead), 0.0, 1.0)
    last = float(width) * within(0.5 - 0.5 * (left - 0.5 * WIDTH) / (_SIDEWARD * ahead), 0.0, 1.0)
    for row in range(int(top), min(int(bottom) + 1, height)):
        for column in range(int(first), min(int(last) + 1, width)):
            covered = _overlap(row, top, bottom) * _overlap(column, first, last)
            picture[row * width + column] += covered * (CAR_SHADE - picture[row * width + column])


def _overlap(pixel: int, low: float, high: float) -> float:
    return min(float(pixel + 1), high) - max(float(pixel), low)
