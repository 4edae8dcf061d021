"""The paper's track, "CG Speedway number 1", laid flat. A place on it is a distance along and an offset to the left."""

import math

import numpy as np

from nearglue.arrays import Floats

HALF_ROAD, HALF_WIDTH = 7.5, 13.5  # from the centre line to a verge, and to a wall
POLE_DISTANCE, GRID_GAP, GRID_OFFSET = 25.0, 10.0, 2.5

# A straight is its length. A turn is its radius and degrees, negative to the right.
_PLAN: list[float | tuple[float, float]] = [
    352.708, (100, 30), 20, (100, 90), 10, (200, -90), 25, (60, 90), 50, (60, 140), 50, (80, -40), 408.8,
    (100, -10), 120, (70.012, 150),
]  # fmt: skip

# The columns of PIECES. A turn's radius is negative to the right, and a straight's is 0.
BEGINS, X, Y, ANGLE, COS, SIN, CURVATURE, RADIUS = range(8)


def _lay_pieces() -> Floats:
    """A last row repeats the first one lap on, so that each piece ends where the next row begins."""
    rows, begins, x, y, angle = [], 0.0, 0.0, 0.0, 0.0
    for piece in [*_PLAN, _PLAN[0]]:
        radius, turn = (piece[0], math.radians(piece[1])) if isinstance(piece, tuple) else (0.0, 0.0)
        length, radius = radius * abs(turn) if isinstance(piece, tuple) else piece, math.copysign(radius, turn)
        rows.append([begins, x, y, angle, math.cos(angle), math.sin(angle), turn / length, radius])
        chord = 2 * radius * math.sin(turn / 2) if turn else length
        x, y = x + chord * math.cos(angle + turn / 2), y + chord * math.sin(angle + turn / 2)
        begins, angle = begins + length, angle + turn
    return np.array(rows)


PIECES = _lay_pieces()
PIECE_COUNT, LAP = len(_PLAN), float(PIECES[-1, BEGINS])
_CELL = 8.0  # shorter than any piece
_PIECE_BY_CELL = (np.searchsorted(PIECES[:, BEGINS], np.arange(0, LAP, _CELL), "right") - 1).astype(np.uint8)


def within(value: float, low: float, high: float) -> float:
    """Unlike `clip`, this turns NaN into `low`, so the result is safe to index with."""
    value = value if value > low else low
    return value if value < high else high


def on_lap(distance: float) -> float:
    """The distance since the line was last passed."""
    return within(distance - LAP * np.floor(distance * (1.0 / LAP)), 0.0, LAP - 0.001)


def gap_between(behind: float, ahead: float) -> float:
    """The shorter way round, negative if `ahead` is in fact behind."""
    return on_lap(ahead - behind + 0.5 * LAP) - 0.5 * LAP


def piece_at(place: float) -> int:
    piece = int(_PIECE_BY_CELL[int(place * (1.0 / _CELL))])
    return piece + 1 if place >= PIECES[piece + 1, BEGINS] else piece


def on_map(distance: float, offset: float) -> tuple[int, float, float, float]:
    """The piece, x and y, and the angle of the track there."""
    place = on_lap(distance)
    piece = piece_at(place)
    along, radius = place - PIECES[piece, BEGINS], PIECES[piece, RADIUS]
    turned, left = along * PIECES[piece, CURVATURE], offset
    if radius != 0.0:
        along, left = (radius - offset) * math.sin(turned), radius - (radius - offset) * math.cos(turned)
    cos, sin = PIECES[piece, COS], PIECES[piece, SIN]
    x, y = PIECES[piece, X] + along * cos - left * sin, PIECES[piece, Y] + along * sin + left * cos
    return piece, x, y, PIECES[piece, ANGLE] + turned


def grid_place(cars_ahead: int) -> tuple[float, float]:
    return -POLE_DISTANCE - GRID_GAP * float(cars_ahead), -GRID_OFFSET if cars_ahead % 2 else GRID_OFFSET
