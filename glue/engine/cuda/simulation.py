"""Plain Python for the engine's machine-level operations. Numba's CUDA simulator compiles nothing."""

import threading
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import cuda

from nearglue import maths
from nearglue.arrays import Array
from nearglue.engine import pointers
from nearglue.engine.cuda import buffer

_TICKETS = threading.Lock()


class _Pointer:
    """Whole numbers come out as Python's, since compiled code widens them too."""

    def __init__(self, items: Array) -> None:
        self.items = items

    def __getitem__(self, index: int) -> Any:
        return self.items[index] if self.items.dtype.kind == "f" else int(self.items[index])

    def __setitem__(self, index: int, value: Any) -> None:
        self.items[index] = value


def _plain(array: Any) -> Any:
    return getattr(array, "_ary", array)


def _rows_at(array: Any, offset: int, width: int) -> _Pointer:
    return _Pointer(_plain(array).reshape(-1)[offset:])


def _load_tuple(pointer: _Pointer, offset: int, stride: int, count: int) -> tuple[Any, ...]:
    return tuple(pointer.items[offset : offset + count])


def _store_tuple(pointer: _Pointer, offset: int, stride: int, count: int, items: tuple[Any, ...]) -> None:
    pointer.items[offset : offset + count] = items


def _take_ticket(counter: Array) -> int:
    with _TICKETS:
        counter[0] += 1
        return int(counter[0]) - 1


_THREAD = ModuleType("cuda")
vars(_THREAD)["local"] = SimpleNamespace(array=lambda size, dtype: np.full(size, 77, dtype))  # a GPU's are not cleared

STAND_INS: dict[Any, Any] = {
    buffer.piece: lambda whole, *place: buffer.piece(_plain(whole), *place),
    pointers.rows_at: _rows_at,
    pointers.load_tuple: _load_tuple,
    pointers.store_tuple: _store_tuple,
    pointers.take_ticket: _take_ticket,
    pointers.knowing: lambda pointer, column, value: pointer,
    numba.carray: lambda pointer, size: pointer.items[:size],
    float: np.float32,
    maths.where: maths.where,
    maths.largest: maths.largest,
    maths.multiply_add: lambda a, b, c: np.float32(float(a) * float(b) + float(c)),
    maths.scramble: lambda bits: maths.scramble(int(bits)),
    cuda: _THREAD,
}
