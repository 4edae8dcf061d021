"""Plain data to bytes and back. An array is a map of dtype, shape and raw bytes."""

import math
from collections.abc import Iterable
from typing import Any

import msgpack
import numpy as np

from nearglue.errors import NearglueError

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 256 * 2**20

_NUMBERS = "?", "i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f2", "<f4", "<f8"
_DTYPES = {dtype.name: dtype for dtype in map(np.dtype, _NUMBERS)}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_MOST_DIMENSIONS = 32
_LONG_INTEGER = 1  # an extension type; the state of NumPy's default generator has 128-bit integers


def encode(value: Any) -> bytes:
    try:
        data: bytes = msgpack.packb(value, default=_as_plain, buf_size=4096)
    except (TypeError, ValueError) as error:
        raise NearglueError(f"the data cannot be sent or saved: {error}") from None
    return data


def decode(data: bytes) -> Any:
    try:
        try:
            return msgpack.unpackb(data, object_hook=_as_array, ext_hook=_as_integer, strict_map_key=False)
        except TypeError:  # a table keyed by tuples, which is too rare to slow every message for
            return msgpack.unpackb(data, object_pairs_hook=_as_table, ext_hook=_as_integer, strict_map_key=False)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise NearglueError(f"the data is not valid msgpack: {str(error) or type(error).__name__}") from None


def as_received(value: Any) -> Any:
    """The copy that another process would get: tuples become lists, and NumPy's numbers Python's."""
    return decode(encode(value))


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
    elif isinstance(value, int):
        return msgpack.ExtType(_LONG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True))
    raise NearglueError(
        f"only numbers, strings, lists, dicts and numeric arrays can be sent or saved, not {value!r:.80}"
    )


def _as_integer(code: int, data: bytes) -> int:
    if code != _LONG_INTEGER:
        raise ValueError(f"there is no extension type {code}")
    return int.from_bytes(data, "little", signed=True)


def _as_table(pairs: Iterable[tuple[Any, Any]]) -> Any:
    return _as_array({as_key(key): value for key, value in pairs})


def as_key(key: Any) -> Any:
    """A tuple is written as a list, which cannot be a key."""
    return tuple(map(as_key, key)) if isinstance(key, list) else key


def _as_array(entries: dict[Any, Any]) -> Any:
    if "dtype" not in entries or entries.keys() != {"dtype", "shape", "data"}:
        return entries
    try:
        dtype, shape, data = _DTYPES[entries["dtype"]], entries["shape"], entries["data"]
        well_formed = type(data) is bytes and type(shape) is list and len(shape) <= _MOST_DIMENSIONS
        if well_formed and math.prod(map(int, shape)) * dtype.itemsize == len(data):
            return np.ndarray(shape, dtype, bytearray(data))  # writable, since an agent goes on learning in it
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise NearglueError(f"an array's dtype {entries['dtype']!r:.40}, shape {entries['shape']!r:.80} and data disagree")
