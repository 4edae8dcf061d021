"""Ends a call into user code that never returns, without slowing those that do.

A thread looks at the server's stacks once a second. A long rollout is many short calls, or a kernel whose
arrays keep changing; a hang is one call that stays, or a kernel that changes nothing.
"""

import faulthandler
import gc
import math
import os
import signal
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from itertools import takewhile
from traceback import walk_stack
from types import FrameType

import numpy as np

from nearglue.errors import NearglueError

LIMIT_VARIABLE = "NEARGLUE_CALL_SECONDS"
DEFAULT_SECONDS = 600.0

_HANGS = "hangs: its"
_GRACE_SECONDS = 5
_TICK_SECONDS = 1.0
_LONGEST_SECONDS = 1e8  # more would overflow a timer
_SERVER, _KERNEL_CALLER = "nearglue.protocol.server", "nearglue.engine.compiler"
# Our own work may spend any time in these: compiling, solving, or waiting for workers.
_LIBRARIES = {"nearglue", "numba", "numba_cuda", "cuda", "llvmlite", "numpy", "scipy", "dask", "distributed", "zmq"}
_NOT_USER_CODE = (_LIBRARIES | sys.stdlib_module_names) - {"__main__"}


class Hang(BaseException):
    """No `Exception`, so that a task's own retry loop does not swallow it."""


def is_hang(error: NearglueError) -> bool:
    """Whether a server's error reports a `Hang`. On the wire it has the same type as a death."""
    return _HANGS in str(error)


def call_limit() -> float:
    """The seconds that one call into a task or an agent may take."""
    text = os.environ.get(LIMIT_VARIABLE) or str(DEFAULT_SECONDS)
    try:
        if (seconds := float(text)) > 0:
            return seconds if seconds < _LONGEST_SECONDS else math.inf
    except ValueError:
        pass
    raise NearglueError(f"{LIMIT_VARIABLE} must be a number of seconds above 0, or inf, not {text!r}")


class Watchdog:
    """Enter it for each request. It watches only a server in the main thread, whose process it may end."""

    def __init__(self, role: str) -> None:
        self._role, self._limit, self._lock = role, call_limit(), threading.Lock()
        self._requests, self._busy, self._armed, self._watching = 0, False, False, False
        self._verdict: str | None = None

    def start(self) -> None:
        if math.isfinite(self._limit) and threading.current_thread() is threading.main_thread():
            self._watching = True
            signal.signal(signal.SIGUSR2, self._interrupt)
            threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self.rest()
        self._watching = False

    def __enter__(self) -> None:
        self._requests += 1
        self._busy, self._verdict = True, None
        if self._watching and not self._armed:
            self._armed = True
            self._postpone_last_resort()

    def __exit__(self, *_: object) -> None:
        self._busy = False

    def rest(self) -> None:
        """The server is idle, and may now be suspended for any time."""
        with self._lock:
            if self._armed:
                self._armed = False
                faulthandler.cancel_dump_traceback_later()

    def _postpone_last_resort(self) -> None:
        """C code that keeps the interpreter's lock stops our thread too. This timer needs no such lock."""
        with self._lock:
            if self._armed:
                faulthandler.dump_traceback_later(self._limit + _GRACE_SECONDS, exit=True, file=2)

    def _watch(self) -> None:
        request, calls = 0, dict[FrameType, tuple[float, int]]()
        while self._watching:
            self._wait(min(_TICK_SECONDS, self._limit / 2))
            same_request, request, now = self._busy and request == self._requests, self._requests, time.monotonic()
            running = _running_calls() if same_request else []
            calls = {call: calls.get(call) or (now, _fingerprint(call)) for call in running}
            for call, (since, before) in calls.items():
                if now - since >= self._limit:
                    calls[call] = now, _fingerprint(call)
                    if calls[call][1] == before and call in _running_calls():
                        self._end(call)
                        break

    def _wait(self, seconds: float) -> None:
        time.sleep(seconds)
        self._postpone_last_resort()

    def _end(self, call: FrameType) -> None:
        code = call.f_code
        what = "compiled code" if _is_kernel(call) else f"{code.co_qualname} ({code.co_filename}:{call.f_lineno})"
        self._verdict = verdict = (
            f"the {self._role} {_HANGS} {what} has not returned for {self._limit:g} s; "
            f"if it needs longer, set {LIMIT_VARIABLE}"
        )
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)
        for _ in range(10 * _GRACE_SECONDS):
            self._wait(0.1)
            if call not in _running_calls():
                return
        print(f"error: {verdict}", file=sys.stderr, flush=True)
        os._exit(1)

    def _interrupt(self, *_: object) -> None:
        if self._busy and self._verdict:
            raise Hang(self._verdict)


def _running_calls() -> list[FrameType]:
    """The callers of running kernels, and the outermost frame of user code that the server has called."""
    collecting = gc.isenabled()
    gc.disable()  # early releases of Python 3.11 can deadlock if a collection starts in here
    try:
        tops = sys._current_frames()
    finally:
        if collecting:
            gc.enable()
    stack = (frame for frame, _ in walk_stack(tops[threading.main_thread().ident or 0]))
    called = takewhile(lambda frame: _module(frame) != _SERVER, stack)
    user_code = [frame for frame in called if _module(frame).partition(".")[0] not in _NOT_USER_CODE]
    return user_code[-1:] + [frame for frame in tops.values() if _is_kernel(frame)]


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_kernel(frame: FrameType) -> bool:
    """Machine code has no frame of its own. While it is being compiled, Numba's frames lie above this one."""
    return _module(frame) == _KERNEL_CALLER and "arguments" in frame.f_code.co_varnames


def _fingerprint(call: FrameType) -> int:
    arguments = call.f_locals.get("arguments") if _is_kernel(call) else ()
    return hash(tuple(zlib.crc32(array.data) for array in _arrays(arguments) if array.flags.c_contiguous))


def _arrays(value: object) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)
