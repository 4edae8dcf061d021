"""Looks for slow corners: times every agent on every task that it fits, in each way that users run it.

    python benchmarks/corners.py [--tasks NAME ...] [--agents NAME ...] [--interfaces python command]
        [--couplings rollout step local] [--sizes usual small population episodes network] [--afterwards]

Each size but `usual` and `small` is ten times the usual. A case is run twice: the first run may compile, and the
second is timed. `--afterwards` adds resume, replay, report and export. The output is CSV. Long series have their own
benchmark, forecast_scale.py.
"""

import argparse
import contextlib
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from nearglue import Controller, NearglueError, experiments, registry

SEED = 7001
SIZES = "usual", "small", "population", "episodes", "network"
NETWORK_SETTINGS = "initial_units", "units", "hidden", "tilings", "order"
COLUMNS = "task agent interface coupling size first_run whole search steps steps_a_second resume replay report export"


def usual_settings(task: str, agent: str) -> dict[str, Any] | None:
    with Controller(task, agent, coupling="local") as controller, contextlib.suppress(NearglueError):
        controller.init(SEED)
        return controller.agent_settings
    return None


def sized(usual: dict[str, Any], size: str) -> dict[str, int] | None:
    """None if the agent has no such size."""
    if size == "usual":
        return {}
    if size == "small":
        return {name: min(usual[name], 6) for name in ("population", "episodes") if usual.get(name)}
    name = next((name for name in (NETWORK_SETTINGS if size == "network" else [size]) if name in usual), None)
    if name is None:
        return None
    larger = 10 * (usual[name] or 1)
    return {name: larger} | ({"max_units": 10 * larger} if name == "initial_units" else {})


def through_python(call: str, *arguments: Any, **options: Any) -> dict[str, Any]:
    result = getattr(experiments, call)(*arguments, **options)
    return result.as_json() if call == "run" else {}


def through_command(call: str, *arguments: Any, settings: Any = (), **options: Any) -> dict[str, Any]:
    command = [Path(sys.executable).with_name("nearglue"), call, *arguments, *["--json"] * (call == "run")]
    command += [f"--{name}={value}" for name, value in options.items()]
    command += [f"--set={name}={value}" for name, value in dict(settings).items()]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise NearglueError(done.stderr.strip())
    return json.loads(done.stdout) if call == "run" else {}


INTERFACES = {"python": through_python, "command": through_command}


def timed(call: Callable[..., dict[str, Any]], *arguments: Any, **options: Any) -> tuple[float, dict[str, Any]]:
    began = time.perf_counter()
    result = call(*arguments, **options)
    return round(time.perf_counter() - began, 2), result


def measure(task: str, interface: str, folder: Path, afterwards: bool, **how: Any) -> list[float]:
    call, out = INTERFACES[interface], folder / "timed"
    first_run, _ = timed(call, "run", task, out=folder / "first", **how | {"generations": 1})
    whole, result = timed(call, "run", task, out=out, **how)
    figures = [
        first_run,
        whole,
        round(result["seconds"], 3),
        result["steps"],
        round(result["steps"] / result["seconds"]),
    ]
    later = {"resume": {"generations": result["generations"] + 1}, "replay": {}, "report": {}}
    later["export"] = {"out": folder / "policy.py"}
    return figures + [timed(call, name, out, **options)[0] for name, options in later.items() if afterwards]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=registry.names("task"), metavar="NAME")
    parser.add_argument("--agents", nargs="+", default=registry.names("agent"), metavar="NAME")
    for name, choices in {"interfaces": INTERFACES, "couplings": ("rollout", "step", "local"), "sizes": SIZES}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--generations", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="end a search early (default: 2)")
    parser.add_argument("--afterwards", action="store_true")
    options = parser.parse_args()

    sys.stdout.reconfigure(line_buffering=True)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(COLUMNS.split())
    for task, agent in product(options.tasks, options.agents):
        usual = usual_settings(task, agent)
        for interface, coupling, size in product(options.interfaces, options.couplings, options.sizes if usual else ()):
            if (changes := sized(usual, size)) is None:
                continue
            how = {"agent": agent, "seed": SEED, "coupling": coupling, "generations": options.generations}
            how |= {"seconds": options.seconds, "settings": {f"agent.{name}": x for name, x in changes.items()}}
            with tempfile.TemporaryDirectory() as folder:
                try:
                    figures = measure(task, interface, Path(folder), options.afterwards, **how)
                except NearglueError as error:
                    figures = [error]
            table.writerow([task, agent, interface, coupling, size, *figures])


if __name__ == "__main__":
    main()
