"""Plain data to bytes and back. An array is a map of dtype, shape and raw bytes."""

import math
from typing import Any

import msgpack
import numpy as np

from nearglue.errors import NearglueError

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 256 * 2**20

_NUMBERS = "?", "i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f2", "<f4", "<f8"
_DTYPES = {dtype.name: dtype for dtype in map(np.dtype, _NUMBERS)}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def encode(value: Any) -> bytes:
    data: bytes = msgpack.packb(value, default=_as_plain, buf_size=4096)
    return data


def decode(data: bytes) -> Any:
    try:
        return msgpack.unpackb(data, object_hook=_as_array)
    except ValueError as error:
        raise NearglueError(f"the data is not valid msgpack: {error!r}") from None


def encode_message(message: dict[str, Any]) -> bytes:
    """ZeroMQ would drop an oversized message in silence, so refuse it here."""
    data = encode(message)
    if len(data) > MAX_MESSAGE_BYTES:
        raise NearglueError(f"a message of {len(data) >> 20} MiB is past the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
    return data


def _as_plain(value: object) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype not in _NAMES and value.dtype.name in _DTYPES:
            value = value.astype(_DTYPES[value.dtype.name])
        if value.dtype in _NAMES:
            return {"dtype": _NAMES[value.dtype], "shape": value.shape, "data": value.tobytes()}
    elif isinstance(value, np.generic):
        return value.item()
    raise NearglueError(f"only numbers, strings, lists, dicts and numeric arrays can be sent or saved, not {value!r}")


def _as_array(entries: dict[str, Any]) -> Any:
    if "dtype" not in entries or entries.keys() != {"dtype", "shape", "data"}:
        return entries
    try:
        dtype, shape, data = _DTYPES[entries["dtype"]], entries["shape"], entries["data"]
        if math.prod(map(int, shape)) * dtype.itemsize == len(data):
            return np.ndarray(shape, dtype, data)
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise NearglueError(f"an array's dtype {entries['dtype']!r:.40}, shape {entries['shape']!r:.80} and data disagree")
