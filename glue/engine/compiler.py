"""Compiles a plain Python function, and all that it calls, at one of two precisions.

Exact code is the function as written, in float64. For the search, float constants become float32 and
`sin`, `cos` and `tanh` become polynomials. The walk that copies the functions also hashes them, and the
hash names the disk cache's entry: Numba alone would not notice an edited callee or a changed constant.
"""

import builtins
import dis
import hashlib
import math
import random
import re
import sys
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError

from nearglue import maths
from nearglue.engine import approximations, vectors
from nearglue.engine.pipeline import HelperPipeline, KernelPipeline
from nearglue.errors import NearglueError

Kernel = Callable[..., Any]

_EXACT_STAND_INS: dict[Any, Any] = {maths.where: vectors.select, np.clip: maths.clip}
SEARCH_STAND_INS: dict[Any, Any] = {
    **_EXACT_STAND_INS,
    float: vectors.to_single,
    maths.largest: vectors.largest_lane,
    maths.multiply_add: vectors.fused_multiply_add,
    **{getattr(home, name): getattr(approximations, name) for home in (math, np) for name in ("sin", "cos", "tanh")},
}
_KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}

_GLOBAL_GENERATORS = random.Random, np.random.RandomState

_helpers: dict[str, Kernel] = {}
_kernels: dict[str, Kernel] = {}


class Target(NamedTuple):
    """What code is compiled for. `jit(function, trusted)` compiles a helper, with index checks unless it is trusted.

    `stand_ins` replace functions and modules. Those in `as_they_are` are then not translated.
    """

    name: str
    real: type[Any]
    stand_ins: dict[Any, Any]
    jit: Callable[[FunctionType, bool], Kernel]
    as_they_are: Collection[Any] = ()


def real_type(exact: bool) -> type[np.floating[Any]]:
    return np.float64 if exact else np.float32


def compile_kernel(function: Callable[..., Any], exact: bool) -> Kernel:
    """The machine code is made, or read from disk, at the first call. It runs without the GIL."""
    target = _EXACT if exact else _SEARCH
    return compile_entry(
        function,
        target,
        _entry,
        partial(numba.njit, nogil=True, cache=True, no_cfunc_wrapper=True, pipeline_class=KernelPipeline),
    )


def compile_entry(function: Callable[..., Any], target: Target, entry: Any, jit: Callable[[Any], Kernel]) -> Kernel:
    """Compile a copy of `entry` in which the global `_body` is `function`."""
    body, digest = _Translator(target).translate(function, set())
    if digest not in _kernels:
        # Numba keys its cache on a function's closure, so the cached function must have none.
        copy = FunctionType(entry.__code__, entry.__globals__ | {"_body": body})
        copy.__qualname__ = f"{function.__name__}_{digest}"
        _kernels[digest] = _explaining(jit(copy))
    return _kernels[digest]


_body: Kernel


def _entry(first: Any, *others: Any) -> Any:
    """Numba is slow to type a tuple that holds a random generator, so a kernel takes that first."""
    return _body(first, *others)  # noqa: F821


def _inlined(function: FunctionType, trusted: bool) -> Kernel:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": HelperPipeline}
    helper: Kernel = numba.njit(function, forceinline=True, error_model="numpy", boundscheck=not trusted, **options)
    return helper


_EXACT = Target("exact", float, _EXACT_STAND_INS, _inlined)
_SEARCH = Target("search", np.float32, SEARCH_STAND_INS, _inlined)


def _explaining(kernel: Kernel) -> Kernel:
    """Numba reports a mistake once for each caller on the way to it, in up to a hundred lines."""

    def explained(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except (NumbaError, AttributeError) as error:
            text = re.sub(r"\x1b\[\d*m", "", str(error))
            lines = text.split("\n\n")[0].partition("During:")[0].splitlines()
            cause = " ".join(line.strip() for line in lines if "Failed in" not in line)
            place = re.search(r'File "[^"]+", line \d+', text)
            where = f" ({place[0]})" if place and "task_code.py" not in place[0] else ""
            raise NearglueError(f"this code cannot be compiled{where}: {cause[:300]}") from error

    return explained


def _one_number_type(items: Any) -> Any:
    """A list such as [-1, 0.5, 1] is a table, and can be indexed only if its items have one type."""
    mixed = isinstance(items, list) and {type(item) for item in items} == {int, float}
    return [float(item) for item in items] if mixed else items


@cache
def _engine_digest() -> str:
    """Of the code that shapes a kernel without being translated."""
    names = "compiler", "pipeline", "pointers", "vectors", "cuda/compiler", "cuda/counting"
    sources = [(Path(__file__).parent / f"{name}.py").read_bytes() for name in names]
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _Translator:
    """Each method returns a value's compiled form, and a text that changes whenever that form does."""

    def __init__(self, target: Target) -> None:
        self._target, self._real, self._stand_ins = target, target.real, target.stand_ins
        self._done: dict[FunctionType, tuple[Kernel, str] | None] = {}

    def translate(self, value: Any, attributes: set[str]) -> tuple[Any, str]:
        if callable(value) or isinstance(value, ModuleType):
            value = getattr(value, "py_func", value)
            value = next((new for old, new in self._stand_ins.items() if old is value), value)
        if isinstance(getattr(value, "__self__", None), _GLOBAL_GENERATORS):
            raise NearglueError("compiled code cannot repeat what `random` or `np.random` draws: use nearglue.uniform")
        match value:
            case float() | np.floating():
                return self._real(value), repr(float(value))
            case tuple() | list():
                items, text = self._each(_one_number_type(value), attributes)
                return getattr(type(value), "_make", tuple)(items), f"{getattr(value, '_fields', '')}({text})"
            case frozenset():
                return value, repr(sorted(value, key=repr))
            case np.ndarray():
                array = value.astype(self._real) if value.dtype.kind == "f" else value
                return array, f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"
            case CodeType():
                constants, text = self._each(value.co_consts, attributes)
                shape = value.co_code, value.co_names, value.co_varnames, value.co_argcount
                return value.replace(co_consts=tuple(constants)), f"{shape}{text}"
            case ModuleType() | FunctionType() if any(value is kept for kept in self._target.as_they_are):
                return value, value.__name__
            case ModuleType():
                return self._module(value, attributes)
            case FunctionType() if str(value.__module__).partition(".")[0] not in _KNOWN_TO_NUMBA:
                return self._function(value)
        if callable(value) and hasattr(value, "__name__"):
            parts = [getattr(value, name, "") for name in ("__module__", "_fields", "_field_defaults", "__members__")]
            return value, f"{value.__name__}{parts}"  # named tuples and enumerations carry values too
        return value, repr(value)

    def _each(self, values: Any, attributes: set[str]) -> tuple[list[Any], str]:
        pairs = [self.translate(value, attributes) for value in values]
        return [value for value, _ in pairs], ",".join(text for _, text in pairs)

    def _module(self, module: ModuleType, attributes: set[str]) -> tuple[ModuleType, str]:
        """A copy with only the attributes that the function names, so that `math.cos` is translated too."""
        names = sorted(attributes & vars(module).keys())
        pairs = [self.translate(vars(module)[name], attributes - {name}) for name in names]
        copy = ModuleType(module.__name__)
        vars(copy).update({name: value for name, (value, _) in zip(names, pairs, strict=True)})
        return copy, f"{names}{[text for _, text in pairs]}"

    def _function(self, function: FunctionType) -> tuple[Kernel, str]:
        if function not in self._done:
            self._done[function] = None
            self._done[function] = self._copy(function)
        done = self._done[function]
        if done is None:
            raise NearglueError(f"{function.__qualname__} calls itself, which compiled code cannot do")
        return done

    def _copy(self, function: FunctionType) -> tuple[Kernel, str]:
        scope = vars(builtins) | function.__globals__
        global_names, attributes = _names_used(function.__code__)
        names = sorted(global_names & scope.keys())
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        parts = [function.__code__], [scope[name] for name in names], cells, function.__defaults__ or ()
        translated = [self._each(part, attributes) for part in parts]
        (code,), values, cells, defaults = (part for part, _ in translated)
        description = [_engine_digest(), self._target.name, names, *(text for _, text in translated)]
        digest = hashlib.sha256(repr(description).encode()).hexdigest()[:20]
        if digest not in _helpers:
            namespace = {"__name__": __name__, **dict(zip(names, values, strict=True))}
            copy = FunctionType(code, namespace, None, tuple(defaults) or None, tuple(map(CellType, cells)))
            copy.__qualname__ = f"{function.__name__}_{digest}"
            # The engine checks its own indices before a kernel runs; those of a task are checked as it runs.
            _helpers[digest] = self._target.jit(copy, str(function.__module__).startswith("nearglue."))
        return _helpers[digest], digest


@cache
def _names_used(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals and the attributes that a function reads, in nested functions too."""
    instructions = list(dis.get_instructions(code))
    global_names = {i.argval for i in instructions if i.opname == "LOAD_GLOBAL"}
    attributes = {i.argval for i in instructions if i.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            global_names |= _names_used(inner)[0]
            attributes |= _names_used(inner)[1]
    return global_names, attributes
