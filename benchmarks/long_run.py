"""The memory of a run's three processes as the generations pass, and the share of its time that checkpoints take.

python benchmarks/long_run.py [AGENT ...] [--generations 10000] [--set KEY=VALUE ...]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from unittest.mock import patch

import psutil

from nearglue import Controller
from nearglue.experiments import run
from nearglue.experiments.cli_support import parse_settings
from nearglue.experiments.run_folder import RunFolder

SAVING = (Controller, "state"), (Controller, "champion_message"), (RunFolder, "write_checkpoint")
SHARES = 0.1, 0.5, 1.0


def measure(agent: str, generations: int, settings: dict[str, object]) -> tuple[list[float], float]:
    """Megabytes resident at each of the `SHARES` of the run, and the checkpoints' share of the search."""
    megabytes, seconds, marks = [], [], {int(share * generations) for share in SHARES}

    def timed(function):
        def wrapper(*arguments):
            began, result = time.perf_counter(), function(*arguments)
            seconds.append(time.perf_counter() - began)
            return result

        return wrapper

    def sample(row: dict[str, float]) -> None:
        if row["generation"] in marks:
            processes = [psutil.Process(), *psutil.Process().children()]
            megabytes.append(sum(process.memory_info().rss for process in processes) / 1e6)

    with ExitStack() as stack:
        for owner, name in SAVING:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        out = stack.enter_context(tempfile.TemporaryDirectory())
        result = run(
            "mountain-car", agent, settings=settings, generations=generations, out=out, threads=1, callback=sample
        )
    return megabytes, sum(seconds) / result.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("agents", nargs="*", default=["near", "near-ps", "neat"], metavar="AGENT")
    parser.add_argument("--generations", type=int, default=10_000)
    parser.add_argument("--set", action="append", default=[], dest="assignments", metavar="KEY=VALUE")
    options = parser.parse_args()

    small = {"agent.population": 20, "agent.max_units": 8, "agent.episodes": 4, "env.max_steps": 100}
    marks = " | ".join(f"MB at {int(share * options.generations):,}" for share in SHARES)
    print(f"| Agent | {marks} | Checkpoints |\n|---|{'--:|' * (len(SHARES) + 1)}")
    for agent in options.agents:
        megabytes, share = measure(agent, options.generations, small | parse_settings(options.assignments))
        print(f"| `{agent}` | {' | '.join(f'{each:.1f}' for each in megabytes)} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main()
