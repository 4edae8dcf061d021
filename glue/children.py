"""Servers that a controller starts for itself. They listen in a private folder, and end when it does."""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import BinaryIO

import cloudpickle

from nearglue.errors import NearglueError
from nearglue.protocol.addresses import PRIVATE_PREFIX
from nearglue.protocol.watchdog import call_limit

_GRACE_SECONDS = 2
_LONGEST_TEMP_PATH = 60  # a socket's path has room for about 100 bytes
# Waits for the controller to die. A server that is stuck in C code cannot end itself, or what its task has started.
_UNDERTAKER = f'read -r _; sleep {_GRACE_SECONDS}; kill -s KILL -- "-$1"; rm -rf -- "$0"'


class ChildServer:
    """`directory` is the server's working directory, by default this process's. `options` are for its host.

    For a role other than "agent" and "environment", `target` makes the host, given the server's private folder.
    """

    def __init__(self, role: str, target: object, directory: str | None = None, **options: object) -> None:
        call_limit()  # a bad one is reported here, in one line
        try:
            pickled = cloudpickle.dumps(target)
        except Exception as error:
            raise NearglueError(
                f"the {role} cannot be sent to its own process ({error}); pass a factory, or use the local coupling"
            ) from None
        short_enough = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH
        with contextlib.ExitStack() as closing:
            folder = tempfile.mkdtemp(prefix=PRIVATE_PREFIX, dir=None if short_enough else "/tmp")
            closing.callback(shutil.rmtree, folder, ignore_errors=True)
            self.address = f"ipc://{folder}/{role}"
            reading, writing = os.pipe()
            self._lifeline = closing.enter_context(os.fdopen(writing, "wb"))
            undertaking = closing.enter_context(contextlib.ExitStack())  # it lasts until the server has ended
            with os.fdopen(reading, "rb"):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-m", __name__, role, str(reading), folder],
                    cwd=directory,
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # what user code prints must not mix with a result on standard output
                    pass_fds=[reading],
                    start_new_session=True,  # Ctrl-C is for the controller alone
                )
                closing.callback(self._end)
            undertaker = subprocess.Popen(
                ["/bin/sh", "-c", _UNDERTAKER, folder, str(self._process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            undertaking.callback(undertaking.enter_context(undertaker).kill)
            with contextlib.suppress(BrokenPipeError):  # the connection will report the death
                pickle.dump(([str(Path(entry).absolute()) for entry in sys.path], pickled, options), self._lifeline)
                self._lifeline.flush()
            self._closing = closing.pop_all()

    def is_running(self) -> bool:
        """False once it has ended or been stopped, which no heartbeat can show before it listens."""
        with contextlib.suppress(ChildProcessError):
            return os.waitpid(self._process.pid, os.WNOHANG | os.WUNTRACED) == (0, 0)
        return False

    def stop(self) -> None:
        """Ask the server to end; `close` waits for it."""
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.close()
        self._process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self._closing.close()

    def _end(self) -> None:
        try:
            self.stop()
            self._process.wait(_GRACE_SECONDS + 1)
        except subprocess.TimeoutExpired:
            pass
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # the server if stuck, and whatever it started
            self._process.wait()


def _follow_parent(lifeline: BinaryIO, folder: str) -> None:
    """The pipe closes when the controller lets go of it, or dies in any way."""
    lifeline.read()
    shutil.rmtree(folder, ignore_errors=True)
    sys.unraisablehook = lambda unraisable: None  # the signal may land in a finaliser or inside the compiler
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _serve_as_child(role: str, descriptor: int, folder: str) -> None:
    os.set_inheritable(descriptor, False)
    lifeline, address = os.fdopen(descriptor, "rb"), f"ipc://{folder}/{role}"
    try:
        sys.path[:], pickled, options = pickle.load(lifeline)
    except (EOFError, pickle.UnpicklingError):  # the controller ended before it had said what to serve
        shutil.rmtree(folder, ignore_errors=True)
        return
    threading.Thread(target=_follow_parent, args=(lifeline, folder), daemon=True).start()
    from nearglue.serving import serve

    target = pickle.loads(pickled)
    if role == "agent":
        from nearglue.agent_side.host import AgentHost

        serve(AgentHost(target, **options), address)
    if role == "environment":
        from nearglue.env_side.host import EnvironmentHost

        serve(EnvironmentHost(target, **options), address)
    serve(target(folder), address)


if __name__ == "__main__":
    _serve_as_child(sys.argv[1], int(sys.argv[2]), sys.argv[3])
