"""Runs the game and its virtual screen as child processes."""

import os
import secrets
import select
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearglue.errors import NearglueError

PATIENCE_SECONDS = 120
_ANY_HOST = 0xFFFF


class Program:
    """Inherits one descriptor. What it prints goes to a file without a name."""

    def __init__(self, command: list[str], descriptor: int, variables: dict[str, str], folder: Path) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            pass_fds=[descriptor],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )

    def last_words(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2].strip() or "it gave no cause"

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()


@contextmanager
def virtual_screen(folder: Path, width: int, height: int) -> Iterator[dict[str, str]]:
    """Yield the variables that lead a program to it.

    It has only an abstract Unix socket, so it leaves no file; it wants a secret, and ends with its last client.
    """
    key = folder / "screen-key"
    fields = b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16)
    key.write_bytes(struct.pack(">H", _ANY_HOST) + b"".join(struct.pack(">H", len(each)) + each for each in fields))
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as announcement:
        with os.fdopen(writing, "wb"):
            private = "-nolisten", "tcp", "-nolisten", "unix", "-auth", str(key), "-terminate"
            command = ["Xvfb", "-displayfd", str(writing), "-screen", "0", f"{width}x{height}x24", *private]
            screen = Program(command, writing, {}, Path("/"))
        try:
            answered = select.select([announcement], [], [], PATIENCE_SECONDS)[0]
            if not answered or not (number := announcement.readline().strip()):
                raise NearglueError(f"Xvfb did not start ({screen.last_words()}): apt-get install xvfb")
            yield {"DISPLAY": f":{number.decode()}", "XAUTHORITY": str(key)}
        finally:
            screen.close()
