"""The geometry of line charts. A plotting library would take longer to load than a short run takes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Floats

LEFT, RIGHT, TOP, BOTTOM = 72, 545, 12, 225  # the plot's edges in the drawing
_MOST_POINTS = 400


class Curve(NamedTuple):
    """`margin` is half the height of a band around it."""

    label: str
    x: Floats
    y: Floats
    margin: Floats | None = None


class Line(NamedTuple):
    label: str
    points: str
    band: str


class Chart(NamedTuple):
    """A tick is its place and its label."""

    title: str
    x_label: str
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def chart(title: str, x_label: str, curves: Sequence[Curve], logarithmic: bool = False) -> Chart | None:
    """None if there is nothing to draw."""
    shown = [curve for curve in (_drawable(curve, logarithmic) for curve in curves) if len(curve.x)]
    if not shown:
        return None
    across = _Axis(np.concatenate([curve.x for curve in shown]), LEFT, RIGHT, whole=True)
    heights = np.concatenate([curve.y for curve in shown])
    up = _Axis(heights, BOTTOM, TOP, whole=logarithmic or not (heights % 1).any())

    def points(x: Floats, y: Floats) -> str:
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across.place(x), up.place(y), strict=True))

    lines = []
    for label, x, y, margin in shown:
        band = "" if margin is None else points(np.append(x, x[::-1]), np.append(y + margin, (y - margin)[::-1]))
        lines.append(Line(label, points(np.repeat(x, 1 + (len(x) == 1)), np.repeat(y, 1 + (len(x) == 1))), band))
    y_ticks = [(place, f"1e{value:.0f}" if logarithmic else f"{value:,.7g}") for place, value in up.ticks()]
    return Chart(title, x_label, lines, [(place, f"{value:,.7g}") for place, value in across.ticks()], y_ticks)


def _drawable(curve: Curve, logarithmic: bool) -> Curve:
    with np.errstate(all="ignore"):
        y = np.log10(curve.y) if logarithmic else curve.y
    kept = np.flatnonzero(np.abs(y) < 1e300)
    kept = kept[np.linspace(0, len(kept) - 1, min(len(kept), _MOST_POINTS)).astype(int)]
    return Curve(curve.label, curve.x[kept], y[kept], None if curve.margin is None else curve.margin[kept])


class _Axis:
    """Spans round numbers. With `whole`, they are integers."""

    def __init__(self, values: Floats, start: float, end: float, whole: bool) -> None:
        low, high = float(values.min()), float(values.max())
        rough = max(high - low, 1e-6 * abs(high), 1e-300) / 5 if high > low else max(abs(high) / 10, 1)
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(power * size for size in (1, 2, 5, 10) if power * size >= rough), whole)
        first = math.floor(low / step)
        self._values: Floats = step * np.arange(first, max(math.ceil(high / step), first + 1) + 1)
        self._ends = start, end

    def place(self, values: Floats) -> Floats:
        return np.interp(values, self._values[[0, -1]], self._ends)

    def ticks(self) -> list[tuple[float, float]]:
        return list(zip(self.place(self._values).round(1).tolist(), self._values.tolist(), strict=True))
