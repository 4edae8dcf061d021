"""Plain data to bytes and back. An array is a map of dtype, shape and raw bytes."""

import math
from collections.abc import Iterable
from typing import Any

import msgpack
import numpy as np

from nearglue.errors import NearglueError

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 256 * 2**20
MAX_ITEMS = 10_000_000  # in all the lists and maps of a message; a byte of one can cost 70 bytes of memory

_NUMBERS = "?", "i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f2", "<f4", "<f8"
_DTYPES = {dtype.name: dtype for dtype in map(np.dtype, _NUMBERS)}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_MOST_DIMENSIONS = 32
_LONGEST_INTEGER_BYTES = 1024
_UNCOUNTED_BYTES = 2**15  # a message this short can do no harm, and counting would slow every step
_LIST_HEADS, _MAP_HEADS = {*range(0x90, 0xA0), 0xDC, 0xDD}, {*range(0x80, 0x90), 0xDE, 0xDF}
_LONG_INTEGER = 1  # an extension type; the state of NumPy's default generator has 128-bit integers


def encode(value: Any) -> bytes:
    try:
        data: bytes = msgpack.packb(value, default=_as_plain, buf_size=4096)
    except (TypeError, ValueError) as error:
        raise NearglueError(f"the data cannot be sent or saved: {error}") from None
    return data


def decode(data: bytes) -> Any:
    try:
        if len(data) > _UNCOUNTED_BYTES:
            _count_items(data)
        try:
            return msgpack.unpackb(data, object_hook=_as_array, ext_hook=_as_integer, strict_map_key=False)
        except TypeError:  # a table keyed by tuples, which is too rare to slow every message for
            return msgpack.unpackb(data, object_pairs_hook=_as_table, ext_hook=_as_integer, strict_map_key=False)
    except (TypeError, ValueError, OverflowError, RecursionError, msgpack.UnpackException) as error:
        raise NearglueError(f"the data is not valid msgpack: {str(error) or type(error).__name__}") from None


def _count_items(data: bytes) -> None:
    """Refuse too many before any is built. msgpack bounds each list, but not their sum."""
    reader = msgpack.Unpacker(max_buffer_size=len(data))
    reader.feed(data)
    declared, read = 1, 0
    while read < declared:
        if (position := reader.tell()) == len(data):
            raise ValueError("it ends too soon")
        if data[position] in _LIST_HEADS:
            declared += reader.read_array_header()
        elif data[position] in _MAP_HEADS:
            declared += 2 * reader.read_map_header()
        else:
            reader.skip()
        read += 1
        if declared > MAX_ITEMS:
            raise NearglueError(f"the data has more than {MAX_ITEMS:,} items in lists and maps; use arrays")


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
            data = value.tobytes() if value.nbytes < _UNCOUNTED_BYTES else value.ravel().view(np.uint8).data
            return {"dtype": _NAMES[value.dtype], "shape": value.shape, "data": data}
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
    if len(data) > _LONGEST_INTEGER_BYTES:
        raise ValueError(f"an integer is longer than {_LONGEST_INTEGER_BYTES} bytes")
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
        if well_formed and not data:  # its lengths cost the sender nothing, and others size their arrays by them
            well_formed = math.prod(max(int(length), 1) for length in shape) <= MAX_ITEMS
        if well_formed and math.prod(map(int, shape)) * dtype.itemsize == len(data):
            return np.ndarray(shape, dtype, bytearray(data))  # writable, since an agent goes on learning in it
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise NearglueError(f"an array's dtype {entries['dtype']!r:.40}, shape {entries['shape']!r:.80} and data disagree")
