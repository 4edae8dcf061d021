"""Seconds of search until the default agent reaches each task's target.

    python benchmarks/time_to_target.py [--seeds 5] [TASK ...]

A pole's target is to solve it. Elsewhere the champion is scored on 10,000 fresh episodes, off the clock, each time
that the search has gone on for a fifth longer.
"""

import argparse
import math
import statistics
import time

from nearglue import Controller

FIRST_SEED = 200
POLES = "single-pole", "single-pole-no-velocity", "double-pole", "double-pole-no-velocity", "double-pole-damped"
TARGETS = {
    "mountain-car": -49.3,
    "mountain-car-no-velocity": -51,
    "mountain-car-3d": -80,
    "mountain-car-3d-no-velocity": -85,
} | dict.fromkeys(POLES)


def seconds_to_target(controller: Controller, seed: int, target: float | None) -> float:
    """Infinite if the budget ends first."""
    controller.init(seed)
    controller.warm_up()
    seconds = due = 0.0
    for generation in range(1, controller.generations + 1):
        began = time.perf_counter()
        stop = controller.generation().stop
        seconds += time.perf_counter() - began
        if stop == "solved":
            return seconds
        if target is not None and (seconds >= due or stop or generation == controller.generations):
            due = 1.2 * seconds
            if controller.score().score >= target:
                return seconds
        if stop:
            break
    return math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=list(TARGETS), metavar="TASK")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    print("| Task | Target | Median seconds | Reached |\n|---|--:|--:|--:|")
    for task in options.tasks:
        with Controller(task) as controller:
            times = [seconds_to_target(controller, FIRST_SEED + n, TARGETS[task]) for n in range(options.seeds)]
        reached = f"{sum(map(math.isfinite, times))} of {len(times)}"
        print(f"| `{task}` | {TARGETS[task] or 'solved'} | {statistics.median(times):.2g} | {reached} |", flush=True)


if __name__ == "__main__":
    main()
