"""Makes one Ctrl-C end a command, wherever it lands."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def sure_interrupts() -> Iterator[None]:
    """A compiled module that is being imported turns Ctrl-C into another error, and a finaliser swallows it."""
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    pressed, report = False, sys.unraisablehook

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def repeat_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
        elif not pressed:
            report(unraisable)

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = repeat_if_swallowed
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        if pressed:  # all is tidied by now, so a second Ctrl-C need not wait for a compiling thread
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        else:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.unraisablehook = report
