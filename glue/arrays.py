"""Array types, and the check that stands between outside data and compiled kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearglue.errors import NearglueError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def checked(name: str, value: object, shape: tuple[int | None, ...], kinds: str = "biuf") -> Array:
    """Return `value` if it is an array of this shape (None is any length) and of one of these dtype kinds."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds:
        given = value.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise NearglueError(f"{name} must be an array of {'numbers' if 'f' in kinds else 'integers'}, not {given}")
    if value.shape != shape and (
        value.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, value.shape, strict=True))
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise NearglueError(f"{name} must have shape [{wanted}], not {list(value.shape)}")
    return value


def kernel_array(value: Array, dtype: type[np.generic]) -> Array:
    """The one layout that kernels are compiled for. Arrays from the wire are read-only, which is another."""
    return np.array(value, dtype, order="C")
