"""Compiles plain Python for the GPU, or readies it for Numba's CUDA simulator."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import cuda

from nearglue.engine.compiler import SEARCH_STAND_INS, Kernel, Target, compile_entry
from nearglue.engine.cuda import buffer, simulation
from nearglue.engine.cuda.counting import counter
from nearglue.engine.pointers import typed_at

SIMULATED: bool = bool(cuda.config.ENABLE_CUDASIM)

_CHECKED = "checked_user_code"
_NOT_IN_NUMPY_FORM = "floor", "ceil", "trunc", "sqrt", "exp", "log", "fabs", "copysign", "isnan", "isinf", "isfinite"
_body: Kernel


def compile_for_gpu(function: Callable[..., None]) -> Kernel:
    """Return launch(blocks, threads in a block, stream, buffer, spare, sizes).

    Each thread runs function(its number, the number of threads, buffer, spare, sizes).
    """
    return compile_entry(function, _simulator() if SIMULATED else _gpu(), _entry, _launcher)


def _entry(whole: Any, spare: Any, sizes: Any) -> None:
    _body(cuda.grid(1), cuda.gridsize(1), whole, spare, sizes)  # noqa: F821


def _launcher(entry: FunctionType) -> Kernel:
    # On the entry alone, fastmath allows quick divisions and roots, but no assumptions about NaN.
    # Link-time optimisation would ignore it.
    kernel = cuda.jit(entry, **({} if SIMULATED else {"fastmath": True, "lto": False, "cache": True}))
    return lambda blocks, threads, stream, *arguments: kernel[blocks, threads, stream](*arguments)


def _gpu() -> Target:
    from numba.cuda.np.numpy_support import carray
    from numba.cuda.target import CUDATargetContext

    # numba-cuda has the code to check indices, but no option that turns it on.
    CUDATargetContext.enable_boundscheck = property(lambda context: getattr(context.fndesc, "modname", "") == _CHECKED)
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    scalar_forms = {getattr(np, name): getattr(math, name) for name in _NOT_IN_NUMPY_FORM}
    stand_ins = SEARCH_STAND_INS | scalar_forms | {numba.carray: carray, buffer.piece: _piece}
    return Target("cuda", np.float32, stand_ins, _device_function, [cuda])


def _piece(whole: Any, at: int, kind: Any, shape: tuple[int, ...]) -> tuple[Any, int]:
    array = numba.carray(typed_at(whole, at, kind), shape)
    return array, buffer.after(at, array.nbytes)


def _device_function(function: FunctionType, trusted: bool) -> Kernel:
    if trusted:
        names = tuple("_counter" if name == "range" else name for name in function.__code__.co_names)
        function.__code__, function.__globals__["_counter"] = function.__code__.replace(co_names=names), counter
    else:
        function.__module__ = _CHECKED
    helper: Kernel = cuda.jit(function, device=True, forceinline=True)
    return helper


def _simulator() -> Target:
    stand_ins = SEARCH_STAND_INS | simulation.STAND_INS
    return Target("simulator", np.float32, stand_ins, lambda function, trusted: function, simulation.STAND_INS.values())
