"""What knowing the time is worth in job scheduling: linear priorities over the counts, without and with a clock.

python benchmarks/job_scheduling_limit.py [--seeds 3] [--generations 300]

The clock is added to the observation, so this is an easier task than `job-scheduling`.
"""

import argparse
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from nearglue import CompiledTask, Controller
from nearglue.environments.job_scheduling import BINS, JOBS, job_scheduling

KNOTS = 9
SPACING = JOBS / (KNOTS - 1)
LINEAR = {"initial_units": 0, "input_changes": False, "population": 48, "episodes": 16}


def nearness(step: float, knot: float) -> float:
    return max(1.0 - abs(step / SPACING - knot), 0.0)


def three(step: float, first: float) -> tuple[float, float, float]:
    return nearness(step, first), nearness(step, first + 1.0), nearness(step, first + 2.0)


def with_clock() -> CompiledTask:
    task = job_scheduling()
    ranges = [(-12.5, 12.5)] * BINS + [(-1 / 3, 1 / 3)] * KNOTS
    return replace(
        task,
        observation_space=spaces.Box(0.0, JOBS, (BINS + KNOTS,), np.float64),
        observe=lambda state, episode: (
            state + three(episode.step, 0.0) + three(episode.step, 3.0) + three(episode.step, 6.0)
        ),
        rules=replace(task.rules, input_ranges=ranges),
    )


def scores(task: object, seeds: int, generations: int) -> np.ndarray:
    with Controller(task, "near", coupling="local") as glue:
        found = []
        for seed in range(seeds):
            glue.init(seed, agent_settings=LINEAR)
            for _ in range(generations):
                glue.generation()
            found.append(glue.score().score)
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--generations", type=int, default=300)
    options = parser.parse_args()

    for name, task in {"Counts": job_scheduling, "Counts and the clock": with_clock}.items():
        print(f"{name}: {scores(task, options.seeds, options.generations).round()}", flush=True)


if __name__ == "__main__":
    main()
