"""Turns the game's pictures into a camera's."""

import numpy as np

from nearglue.arrays import Array, Floats
from nearglue.environments.racing.cockpit import LARGEST_PICTURE

_SMALL_PICTURE = 160, 80
_LUMA = np.array([0.299, 0.587, 0.114]) / 255


class Camera:
    """The game draws `drawn_size`, always twice as wide as high, so that every camera has the same view."""

    def __init__(self, width: int, height: int) -> None:
        small = 2 * width <= _SMALL_PICTURE[0] and 2 * height <= _SMALL_PICTURE[1]
        self.drawn_size = _SMALL_PICTURE if small else LARGEST_PICTURE
        self._columns, self._rows = _shares(self.drawn_size[0], width).T, _shares(self.drawn_size[1], height)

    def grey(self, picture: Array) -> Floats:
        return np.asarray(np.clip(self._rows @ (picture @ _LUMA) @ self._columns, 0.0, 1.0))


def _shares(drawn: int, kept: int) -> Floats:
    """A row for each kept pixel: how much of it each drawn one covers."""
    edges = np.arange(drawn + 1) * kept / drawn
    return np.asarray(np.diff(np.clip(edges - np.arange(kept)[:, None], 0.0, 1.0)))
