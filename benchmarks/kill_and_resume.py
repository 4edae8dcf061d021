"""Kills a run's controller, agent or environment with SIGKILL at random moments, and resumes it each time.

python benchmarks/kill_and_resume.py [--kills 200] [--seed 0] [FAMILY ...]

It fails unless every run ends with the history, champion and score of an uninterrupted one, and leaves no process.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import psutil

NEARGLUE = Path(sys.executable).with_name("nearglue")
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

SMALL_CAR = "mountain-car --set agent.population=12 --set agent.episodes=4 --set env.max_steps=150"
# The arguments of `nearglue run` for each family of learner. Each search should outlast a few checkpoints.
FAMILIES = {
    "near": f"{SMALL_CAR} --agent near --generations 400",
    "near-ps": f"{SMALL_CAR} --agent near-ps --set agent.max_units=6 --generations 250",
    "near-td-l": f"{SMALL_CAR} --agent near-td-l --set agent.max_units=6 --generations 200",
    "neat": f"{SMALL_CAR} --agent neat --generations 250",
    "plastic": f"{SMALL_CAR} --agent hyperneat --set agent.plasticity=hebb --generations 100",
    "series": "mso --agent near",
    "plain": f"{EXAMPLES}/plain_task.py:Corridor --agent {EXAMPLES}/plain_agent.py:QLearner --set agent.episodes=1 "
    "--generations 200",
}
VICTIMS = "controller", "agent", "environment"
MOMENTS = {"start-up": 2, "search": 5, "checkpoint": 2, "scoring": 1}  # and how often each is drawn
KILLS_PER_RUN = 10
PATIENCE_SECONDS = 600


class Kill(NamedTuple):
    """`share` says how far into the start-up or the search it comes."""

    share: float
    moment: str
    victim: str


class Run:
    """One folder, and the commands that work on it. All their processes inherit `temporary`, and are known by it."""

    def __init__(self, arguments: list[str], temporary: Path) -> None:
        self._arguments, self._temporary, self.folder = arguments, temporary, temporary / "run"

    def start(self) -> psutil.Popen:
        began = (self.folder / "run.json").exists()
        command = ["resume", self.folder] if began else ["run", *self._arguments, "--out", self.folder]
        variables = os.environ | {"TMPDIR": str(self._temporary)}
        return psutil.Popen(
            [NEARGLUE, *command, "--threads", "1"], env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    def finish(self) -> dict[str, object]:
        """Let it end, and return all that must not depend on the kills."""
        process = self.start()
        errors = process.communicate(timeout=PATIENCE_SECONDS)[1].decode()
        assert process.returncode == 0, errors
        result = json.loads((self.folder / "result.json").read_text())
        files = [self.folder / "history.csv", *self.folder.glob("champion.*")]
        return {file.name: file.read_bytes() for file in files} | result | {"seconds": None}

    def interrupt(self, kill: Kill, generations: int, start_up_seconds: float) -> bool:
        """Return False if the victim had ended by itself."""
        process, due, written = self.start(), time.monotonic() + kill.share * start_up_seconds, self._history_stamp()
        goal = generations if kill.moment == "scoring" else kill.share * generations

        def has_come() -> bool:
            if kill.moment == "start-up":
                return time.monotonic() >= due
            if self._history_stamp() == written:
                return False
            return self._is_saving(written) if kill.moment == "checkpoint" else self._rows() >= goal

        wait_until(
            lambda: process.poll() is not None or has_come(), pause=0.0005 + 0.01 * (kill.moment != "checkpoint")
        )
        wait_until(lambda: process.poll() is not None or _find(process, kill.victim))
        with contextlib.suppress(psutil.NoSuchProcess):
            if victim := process.poll() is None and _find(process, kill.victim):
                victim.kill()
        errors = process.communicate(timeout=PATIENCE_SECONDS)[1].decode()
        assert "Traceback" not in errors, errors
        if process.returncode > 0:
            assert errors.splitlines()[-1].startswith(f"error: the {kill.victim} at "), errors
        return process.returncode != 0

    def processes(self) -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        return [each for each in everyone if (each.info["environ"] or {}).get("TMPDIR") == str(self._temporary)]

    def _history_stamp(self) -> int:
        history = self.folder / "history.csv"
        return history.stat().st_mtime_ns if history.exists() else 0

    def _is_saving(self, since: int) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return any(file.stat().st_mtime_ns > since for file in self.folder.glob(".ch*.partial"))
        return True

    def _rows(self) -> int:
        return (self.folder / "history.csv").read_bytes().count(b"\n") - 1


def _find(controller: psutil.Popen, role: str) -> psutil.Process | None:
    if role == "controller":
        return controller
    with contextlib.suppress(psutil.NoSuchProcess):
        return next((child for child in controller.children() if role in child.cmdline()), None)
    return None


def wait_until(condition: Callable[[], object], pause: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "a run did not go on, or a process stayed behind"
        time.sleep(pause)


def draw_kills(count: int, chance: random.Random) -> list[Kill]:
    moments = chance.choices(list(MOMENTS), list(MOMENTS.values()), k=count)
    return sorted(Kill(1.0 if at == "scoring" else chance.random(), at, chance.choice(VICTIMS)) for at in moments)


class Family:
    """The outcome of an uninterrupted run, against which killed ones are checked."""

    def __init__(self, arguments: str) -> None:
        self._arguments = arguments.split()
        with tempfile.TemporaryDirectory(dir="/tmp") as temporary:  # a socket's path must be short
            began, run = time.time(), Run(self._arguments, Path(temporary))
            self._expected = run.finish()
            self._start_up_seconds = min((run.folder / "run.json").stat().st_mtime - began, 5)

    def survive(self, kills: list[Kill]) -> list[Kill]:
        """Return those that struck."""
        with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
            run, generations = Run(self._arguments, Path(temporary)), self._expected["generations"]
            struck = [kill for kill in kills if run.interrupt(kill, generations, self._start_up_seconds)]
            found = run.finish()
            differing = [name for name, value in self._expected.items() if found.get(name) != value]
            assert not differing, f"{differing} differ after {kills}"
            wait_until(lambda: not run.processes(), pause=0.2)
        return struck


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    chance, counts = random.Random(options.seed), Counter[str]()
    families = {name: Family(FAMILIES[name]) for name in options.families}
    for name in cycle(families):
        if (left := options.kills - counts["kills"]) <= 0:
            break
        counts["runs"] += 1
        for kill in families[name].survive(draw_kills(min(left, KILLS_PER_RUN), chance)):
            counts.update(["kills", name, kill.victim, kill.moment])
        print(f"{name}: as if uninterrupted; {counts['kills']} kills so far", file=sys.stderr)
    for group in ["kills", "runs"], families, VICTIMS, MOMENTS:
        print(", ".join(f"{name} {counts[name]}" for name in group))


if __name__ == "__main__":
    main()
