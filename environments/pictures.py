"""How the built-in tasks look."""

import math
from typing import Any

import numpy as np
from PIL.Image import Image

from nearglue.canvas import Canvas
from nearglue.compiled_task import Episode, State


def car_in_valley(state: State, episode: Episode) -> Image:
    canvas, road = Canvas(-1.3, 0.65, -1.3, 1.7), [(x, math.sin(3 * x)) for x in np.linspace(-1.3, 0.65, 40)]
    canvas.polygon([*road, (0.65, -2), (-1.3, -2)], "pale")
    canvas.line(road, "ink")
    canvas.line([(0.5, 1.0), (0.5, 1.5)], "ink")
    canvas.polygon([(0.5, 1.5), (0.6, 1.4), (0.5, 1.3)], "green")
    canvas.dot((state[0], math.sin(3 * state[0]) + 0.12), 13, "blue")
    return canvas.image


def car_from_above(state: State, episode: Episode) -> Image:
    canvas, valley = Canvas(-2.08, 1.48, -1.3, 0.7), -math.pi / 6
    canvas.box(-1.2, 0.6, -1.2, 0.6, "pale")
    for radius, colour in (110, "sky"), (75, "pale"), (40, "sky"):
        canvas.dot((valley, valley), radius, colour)  # type: ignore[arg-type]
    canvas.box(0.5, 0.6, 0.5, 0.6, "green")
    canvas.dot((state[0], state[1]), 10, "blue")
    return canvas.image


def cart_and_poles(state: State, episode: Episode) -> Image:
    canvas, cart = Canvas(-2.7, 2.7, -1.2, 1.84), state[0]
    canvas.line([(-2.4, -0.14), (2.4, -0.14)], "grey")
    canvas.box(cart - 0.3, cart + 0.3, -0.12, 0.12, "ink")
    for angle, length, colour in zip(state[2::2], (1.5, 0.5), ("blue", "orange"), strict=False):  # not to scale
        canvas.line([(cart, 0), (cart + length * math.sin(angle), length * math.cos(angle))], colour, 7)  # type: ignore[arg-type]
    return canvas.image


def waiting_jobs(state: State, episode: Episode) -> Image:
    canvas = Canvas(-1, 20, -8, 60)
    for place, count in enumerate(state):
        left = place + place // 4
        canvas.box(left, left + 0.85, 0, min(count, 50), "blue" if place % 4 < 2 else "orange")
    for kind in range(4):
        canvas.text((5 * kind + 2, -4), f"type {kind + 1}")
    canvas.text((9.5, 55), "waiting jobs, from young to old", "grey")
    return canvas.image


def answered_cases(case: State, error: float, episode: Episode) -> Image:
    canvas = Canvas(-1, 1, -1, 1)
    canvas.text((0, 0.2), f"{case[0]:.0f} xor {case[1]:.0f} = ?" if episode.step < 4 else "done")
    canvas.text((0, -0.2), f"summed error after {episode.step} of 4 cases: {error:.3f}", "grey")
    return canvas.image


def walker_in_maze(state: State, high_side: float) -> Image:
    canvas = Canvas(-5.33, 5.33, -1.2, 4.8)
    canvas.box(-0.5, 0.5, -0.5, 3.5, "pale")
    canvas.box(-3.5, 3.5, 2.5, 3.5, "pale")
    canvas.box(3 * high_side - 0.5, 3 * high_side + 0.5, 2.5, 3.5, "green")
    canvas.dot((state[0], state[1]), 18, "blue")
    canvas.text((0, 4.2), f"trial {min(state[2] + 1, 100):.0f}; the high reward is green", "grey")
    return canvas.image


def cars_on_track(centre_line: list[Any], opponents: list[Any], driver: Any, caption: str) -> Image:
    """All places are on the map, in metres."""
    (left, bottom), (right, top) = np.min(centre_line, axis=0), np.max(centre_line, axis=0)
    x, y, half = (left + right) / 2, (bottom + top) / 2, 0.6 * max(right - left, (top - bottom) * 16 / 9)
    canvas = Canvas(x - half, x + half, y - half * 9 / 16 * 0.95, y + half * 9 / 16 * 1.05)
    canvas.line(centre_line, "pale", round(15 * 320 / half) + 4)
    canvas.dot(centre_line[0], 4, "green")
    for place in opponents:
        canvas.dot(place, 3, "orange")
    canvas.dot(driver, 6, "blue")
    canvas.text((x, y + half * 0.54), caption, "grey")
    return canvas.image
