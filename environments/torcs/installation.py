"""Finds the game and the programs that it needs, and compiles the robot."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from nearglue.errors import NearglueError

VERSION = "1.3.7"
LIBRARY_ROOT, DATA = Path("/usr/lib"), Path("/usr/share/games/torcs")
_SOURCE = Path(__file__).with_name("robot.c")


class Installation(NamedTuple):
    library: Path
    data: Path
    robot: Path


def wrong_game(fault: str) -> NearglueError:
    return NearglueError(f"the task torcs needs Debian's TORCS {VERSION}, but {fault}: apt-get install torcs")


def find_installation(camera: bool) -> Installation:
    program = next(LIBRARY_ROOT.glob("*/torcs/torcs-bin"), None)
    if program is None or not (DATA / "tracks/road/g-track-1").is_dir():
        raise wrong_game("it is not installed")
    versioned = program.with_name("lib") / "libclient.so"
    if not versioned.exists() or f"{VERSION}\0".encode() not in versioned.read_bytes() or sys.maxsize < 2**32:
        raise wrong_game(f"the one in {program.parent} is another version, or not for 64 bits")
    if camera and not shutil.which("Xvfb"):
        raise NearglueError(
            "the camera of the task torcs needs Xvfb: apt-get install xvfb libgl1-mesa-dri, or set env.sensor=ranges"
        )
    return Installation(program.parent, DATA, _compiled_robot())


def _compiled_robot() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "nearglue"
    robot = cache / f"robot-{platform.machine()}-{hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:16]}.so"
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        if cache.stat().st_uid != os.getuid() or cache.stat().st_mode & 0o022:
            raise PermissionError(0, "others may write there")
        if not robot.exists():
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                _compile(Path(folder) / robot.name).replace(robot)  # whole or not at all, for parallel runs
    except OSError as error:
        raise NearglueError(
            f"the task torcs cannot keep its robot in {cache} ({error.strerror}): set XDG_CACHE_HOME"
        ) from None
    return robot


def _compile(robot: Path) -> Path:
    advice = "apt-get install gcc libc6-dev"
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if compiler is None:
        raise NearglueError(f"the task torcs needs a C compiler for its robot: {advice}")
    command = [compiler, "-shared", "-fPIC", "-O2", "-o", str(robot), str(_SOURCE), "-ldl", "-lm"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "error" in line), "it gave no cause")
        raise NearglueError(f"{compiler} cannot compile the robot of the task torcs ({cause}): {advice}")
    return robot
