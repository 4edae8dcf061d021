"""A job's arrays, side by side in one buffer, so that it takes one copy to the GPU and one back."""

import math
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from nearglue.arrays import Array

Layout = tuple[tuple[tuple[int, ...], type[np.generic]], ...]  # a shape and a type for each array

_ALIGNMENT = 16


class Views(NamedTuple):
    """The arrays on each side; and on each side, the bytes that are sent and those that come back."""

    host: list[Array]
    device: list[Any]
    sent: tuple[Array, Any]
    fetched: tuple[Array, Any]


class Buffer:
    """Views are kept, since Numba takes longer to make them than a small job takes to play."""

    def __init__(self) -> None:
        self._size = 0
        self.views = lru_cache(16)(self._views)

    def _views(self, layout: Layout, sent: int, first_fetched: int, stop_fetched: int) -> Views:
        """The first `sent` arrays go to the GPU. Those from `stop_fetched` on never leave it."""
        sizes = [math.prod(shape) * np.dtype(kind).itemsize for shape, kind in layout]
        starts = [0, *accumulate(-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes)]
        if starts[-1] > self._size:
            self.views.cache_clear()
            self._size = starts[-1] + starts[-1] // 2  # networks grow
            self._host, self._device = cuda.pinned_array(self._size, np.uint8), cuda.device_array(self._size, np.uint8)
        host, device = [], []
        for (shape, kind), start, size in zip(layout, starts, sizes, strict=False):
            host.append(self._host[start : start + size].view(kind).reshape(shape))
            device.append(
                self._device[start : start + size].view(kind).reshape(shape) if size else cuda.device_array(shape, kind)
            )
        out, back = slice(starts[sent]), slice(starts[first_fetched], starts[stop_fetched])
        return Views(host, device, (self._host[out], self._device[out]), (self._host[back], self._device[back]))
