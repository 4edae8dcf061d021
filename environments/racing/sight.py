"""What can be seen from the car: rays that pass from one piece of the track to the next, and opponents."""

import math
from typing import NamedTuple

from nearglue.arrays import Array
from nearglue.environments.racing.state import DISTANCE, HEADING, OFFSET, THEIR_DISTANCE, THEIR_OFFSET
from nearglue.environments.racing.track import (
    COS,
    HALF_WIDTH,
    PIECE_COUNT,
    PIECES,
    RADIUS,
    SIN,
    X,
    Y,
    gap_between,
    on_map,
    within,
)

WALL = -1  # in place of a next piece
_FAR = 1e9


class Eye(NamedTuple):
    """`cos` and `sin` are of the car's direction on the map, and `track_cos` and `track_sin` of the track's."""

    piece: int
    x: float
    y: float
    cos: float
    sin: float
    track_cos: float
    track_sin: float


class Ray(NamedTuple):
    """It passes the pieces in the order of the race if `way` is 1, and in reverse if it is -1."""

    x: float
    y: float
    cos: float
    sin: float
    way: float


def eye_of(state: Array) -> Eye:
    piece, x, y, angle = on_map(state[DISTANCE], within(state[OFFSET], 0.1 - HALF_WIDTH, HALF_WIDTH - 0.1))
    facing = angle + state[HEADING]
    return Eye(piece, x, y, math.cos(facing), math.sin(facing), math.cos(angle), math.sin(angle))


def ray_from(eye: Eye, ahead: float, left: float) -> Ray:
    """(ahead, left) is a direction of length 1."""
    cos, sin = ahead * eye.cos - left * eye.sin, ahead * eye.sin + left * eye.cos
    return Ray(eye.x, eye.y, cos, sin, 1.0 if cos * eye.track_cos + sin * eye.track_sin > 0.0 else -1.0)


def spans(ray: Ray, piece: int, reach: float) -> tuple[float, float, float, float]:
    """The two stretches of the ray within `reach` of the piece's centre line, if that went on for ever.

    The inside of a turn lies between them. Elsewhere the second begins where the first ends.
    """
    x, y, cos, sin = ray.x - PIECES[piece, X], ray.y - PIECES[piece, Y], PIECES[piece, COS], PIECES[piece, SIN]
    radius = PIECES[piece, RADIUS]
    if radius == 0.0:
        drift = ray.sin * cos - ray.cos * sin
        per_metre = 1.0 / drift if abs(drift) > 1e-6 else 1e6
        middle, half = (x * sin - y * cos) * per_metre, reach * abs(per_metre)
        return middle - half, middle + half, middle + half, middle + half
    x, y = x + radius * sin, y - radius * cos
    middle, miss = -(x * ray.cos + y * ray.sin), x * ray.sin - y * ray.cos
    outer, inner = _half_chord(abs(radius) + reach, miss), _half_chord(abs(radius) - reach, miss)
    return middle - outer, middle - inner, middle + inner, middle + outer


def _half_chord(radius: float, miss: float) -> float:
    return math.sqrt(max(radius * radius - miss * miss, 0.0))


def cross_piece(ray: Ray, piece: int, entered: float) -> tuple[float, int]:
    """How far the ray has come when it leaves the piece, and the next piece or WALL."""
    _, inside, beyond, outside = spans(ray, piece, HALF_WIDTH)
    wall = inside if inside < beyond and inside + beyond > 2.0 * entered else outside
    joint = piece + 1 if ray.way > 0.0 else piece
    cos, sin = PIECES[joint, COS], PIECES[joint, SIN]
    approach, apart = ray.cos * cos + ray.sin * sin, (PIECES[joint, X] - ray.x) * cos + (PIECES[joint, Y] - ray.y) * sin
    end = apart / approach if approach * ray.way > 0.0 else _FAR
    if wall <= end:
        return max(wall, 0.0), WALL
    return end, (piece + (1 if ray.way > 0.0 else PIECE_COUNT - 1)) % PIECE_COUNT


def wall_distance(eye: Eye, ahead: float, left: float) -> float:
    ray, piece, distance = ray_from(eye, ahead, left), eye.piece, 0.0
    for _ in range(PIECE_COUNT):
        distance, piece = cross_piece(ray, piece, distance)
        if piece == WALL:
            break
    return distance


def is_near(state: Array, opponent: int, reach: float) -> bool:
    return abs(gap_between(state[DISTANCE], state[opponent + THEIR_DISTANCE])) < reach


def opponent_seen(state: Array, opponent: int, eye: Eye) -> tuple[float, float]:
    """How far it is ahead of the car, and to its left."""
    _, x, y, _ = on_map(state[opponent + THEIR_DISTANCE], state[opponent + THEIR_OFFSET])
    return (x - eye.x) * eye.cos + (y - eye.y) * eye.sin, (y - eye.y) * eye.cos - (x - eye.x) * eye.sin
