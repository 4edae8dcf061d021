"""One race in the game, in lock step. `robot.c` has the other side of both messages."""

import math
import socket
import struct
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Array, Floats
from nearglue.environments.racing.track import LAP
from nearglue.environments.torcs.installation import Installation, wrong_game
from nearglue.environments.torcs.programs import PATIENCE_SECONDS, Program, virtual_screen
from nearglue.environments.torcs.race_folder import lay_out
from nearglue.errors import NearglueError

_OWN = struct.Struct("13d")
_COMMAND = struct.Struct("5d")


class Report(NamedTuple):
    """`opponents` has a row (distance from the line, offset) each. `picture` is RGB, from the top."""

    distance: float
    offset: float
    heading: float
    damage: float
    engine: float
    forward: float
    sideways: float
    wheels: list[float]
    opponents: Floats
    picture: Array


class Game:
    """`report` is the latest. `picture` is a size whose width is a multiple of 4, or None for no graphics."""

    def __init__(self, installation: Installation, opponents: int, picture: tuple[int, int] | None) -> None:
        self._opponents, self._size = opponents, picture or (0, 0)
        # The folder goes once the game has read it, so that not even a killed run leaves it behind.
        with tempfile.TemporaryDirectory(prefix="nearglue-torcs-") as name, ExitStack() as running:
            command = lay_out(Path(name), installation, opponents, picture)
            variables = running.enter_context(virtual_screen(Path(name), *picture)) if picture else {}
            self._socket, theirs = socket.socketpair()
            running.enter_context(self._socket).settimeout(PATIENCE_SECONDS)
            self._reader = running.enter_context(self._socket.makefile("rb"))
            with theirs:
                variables |= self._variables(installation, theirs.fileno())
                self._program = Program(command, theirs.fileno(), variables, installation.data)
                running.callback(self._program.close)
            try:
                self.report = self._read_report()
            except EOFError:
                packages = "torcs libgl1-mesa-dri" if picture else "torcs"
                cause = self._program.last_words()
                raise NearglueError(f"TORCS did not start its race ({cause}): apt-get install {packages}") from None
            self.close = weakref.finalize(self, running.pop_all().close)

    def drive(self, steer: float, throttle: float, brake: float, gear: float, until: float) -> None:
        """Hold these controls until the race's clock shows `until`."""
        try:
            self._socket.sendall(_COMMAND.pack(steer, throttle, brake, gear, until))
            self.report = self._read_report()
        except (EOFError, ConnectionError):
            raise NearglueError(f"TORCS ended in the middle of a race ({self._program.last_words()})") from None

    def _variables(self, installation: Installation, descriptor: int) -> dict[str, str]:
        return {
            "LD_LIBRARY_PATH": str(installation.library / "lib"),
            "NEARGLUE_RENDERER": str(installation.library / "modules/graphic/ssggraph.so"),
            "NEARGLUE_SOCKET": str(descriptor),
            "NEARGLUE_WIDTH": str(self._size[0]),
            "NEARGLUE_HEIGHT": str(self._size[1]),
            "LP_NUM_THREADS": "0",  # for pictures this small, the renderer's threads only cost
        }

    def _read_report(self) -> Report:
        lap, count, *own = _OWN.unpack(self._read(_OWN.size))
        if not math.isclose(lap, LAP, abs_tol=0.1) or count != self._opponents:
            raise wrong_game(f"this one has a lap of {lap:.1f} m and started {count:g} of {self._opponents} opponents")
        opponents = np.frombuffer(self._read(16 * self._opponents)).reshape(-1, 2)
        width, height = self._size
        picture = np.frombuffer(self._read(3 * width * height), np.uint8).reshape(height, width, 3)[::-1]
        return Report._make([*own[:-4], own[-4:], opponents, picture])

    def _read(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except TimeoutError:
            raise NearglueError(f"TORCS has not answered for {PATIENCE_SECONDS} s") from None
        if len(data) < size:
            raise EOFError
        return data
