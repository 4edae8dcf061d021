"""A small picture to draw a task on, in the task's own coordinates."""

from collections.abc import Iterable
from typing import Literal

from PIL import Image, ImageColor, ImageDraw, ImageFont

Colour = Literal["paper", "ink", "grey", "pale", "blue", "sky", "orange", "green"]
Point = tuple[float, float]

WIDTH, HEIGHT = 640, 360
# A palette makes a frame many times quicker to encode as a GIF.
_PALETTE: dict[Colour, str] = {
    "paper": "#ffffff",
    "ink": "#22262b",
    "grey": "#8b939c",
    "pale": "#e4e8ec",
    "blue": "#1f6fb5",
    "sky": "#cfe2f3",
    "orange": "#e07b1a",
    "green": "#2e8b57",
}
_INDEX = {colour: index for index, colour in enumerate(_PALETTE)}
_CHANNELS = [channel for colour in _PALETTE.values() for channel in ImageColor.getrgb(colour)]
_FONT = ImageFont.load_default(20)


class Canvas:
    """Shows x from `left` to `right`, and y from `bottom` to `top`. Widths and radii are in pixels."""

    def __init__(self, left: float, right: float, bottom: float, top: float) -> None:
        self.image = Image.new("P", (WIDTH, HEIGHT))
        self.image.putpalette(_CHANNELS)
        self._draw, self._corner = ImageDraw.Draw(self.image), (left, top)
        self._scale = WIDTH / (right - left), HEIGHT / (bottom - top)

    def line(self, points: Iterable[Point], colour: Colour, width: int = 3) -> None:
        self._draw.line(self._pixels(points), _INDEX[colour], width)

    def polygon(self, points: Iterable[Point], colour: Colour) -> None:
        self._draw.polygon(self._pixels(points), _INDEX[colour])

    def box(self, left: float, right: float, bottom: float, top: float, colour: Colour) -> None:
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], colour)

    def dot(self, centre: Point, radius: int, colour: Colour) -> None:
        self._draw.circle(self._pixels([centre])[0], radius, _INDEX[colour])

    def text(self, centre: Point, text: str, colour: Colour = "ink") -> None:
        self._draw.text(self._pixels([centre])[0], text, _INDEX[colour], _FONT, "mm")

    def _pixels(self, points: Iterable[Point]) -> list[Point]:
        (left, top), (across, down) = self._corner, self._scale
        return [((x - left) * across, (y - top) * down) for x, y in points]
