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
import time
from typing import BinaryIO

import cloudpickle

from nearglue.errors import NearglueError

_GRACE_SECONDS = 2
_LONGEST_TEMP_PATH = 60  # a socket's path has room for about 100 bytes


class ChildServer:
    def __init__(self, role: str, target: object) -> None:
        try:
            pickled = cloudpickle.dumps(target)
        except Exception as error:
            raise NearglueError(
                f"the {role} cannot be sent to its own process ({error}); pass a factory, or use the local coupling"
            ) from None
        short_enough = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH
        self._folder = tempfile.mkdtemp(prefix="nearglue-", dir=None if short_enough else "/tmp")
        self.address = f"ipc://{self._folder}/{role}"
        reading, writing = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__, role, str(reading)],
            stdin=subprocess.DEVNULL,
            stdout=2,  # what user code prints must not mix with a result on standard output
            pass_fds=[reading],
            start_new_session=True,  # Ctrl-C is for the controller alone
        )
        os.close(reading)
        self._lifeline = os.fdopen(writing, "wb")
        with contextlib.suppress(BrokenPipeError):  # the connection will report the death
            pickle.dump((sys.path, self.address, self._folder, pickled), self._lifeline)
            self._lifeline.flush()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """Ask the server to end; `close` waits for it."""
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.close()

    def close(self) -> None:
        self.stop()
        try:
            self._process.wait(_GRACE_SECONDS + 1)
        except subprocess.TimeoutExpired:
            pass
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # the server if stuck, and whatever it started
            self._process.wait()
            shutil.rmtree(self._folder, ignore_errors=True)


def _follow_parent(lifeline: BinaryIO, folder: str) -> None:
    """The pipe closes when the controller lets go of it, or dies in any way."""
    lifeline.read()
    shutil.rmtree(folder, ignore_errors=True)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _serve_as_child(role: str, descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    lifeline = os.fdopen(descriptor, "rb")
    sys.path[:], address, folder, pickled = pickle.load(lifeline)
    threading.Thread(target=_follow_parent, args=(lifeline, folder), daemon=True).start()
    from nearglue.serving import serve

    if role == "agent":
        from nearglue.agent_side.host import AgentHost

        serve(AgentHost(pickle.loads(pickled)), address)
    from nearglue.env_side.host import EnvironmentHost

    serve(EnvironmentHost(pickle.loads(pickled)), address)


if __name__ == "__main__":
    _serve_as_child(sys.argv[1], int(sys.argv[2]))
