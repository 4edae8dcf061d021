"""Runs `near` with its default settings, beside `random`, on small Gymnasium tasks and POPGym's memory tasks.

python benchmarks/gymnasium_tasks.py [--seeds 5] [TASK ...]
"""

import argparse
import statistics
import sys
import tempfile

from nearglue.experiments import RunResult, run

TASKS = [
    "gym:CartPole-v1",
    "gym:Acrobot-v1",
    "gym:MountainCar-v0",
    "gym:MountainCarContinuous-v0",
    "gym:Pendulum-v1",
    "gym:FrozenLake-v1",
    "gym:popgym:popgym-PositionOnlyCartPoleEasy-v0",
    "gym:popgym:popgym-RepeatPreviousEasy-v0",
    "gym:popgym:popgym-RepeatFirstEasy-v0",
]
COLUMNS = ["Task", "`random`", "`near`, mean", "Worst", "Best", "Reached the target", "Generations", "Seconds"]


def search(task: str, agent: str, seed: int, generations: int | None) -> RunResult:
    with tempfile.TemporaryDirectory() as folder:
        result = run(task, agent, seed=seed, generations=generations, coupling="local", out=folder)
    print(f"{task}, {agent}, seed {seed}: {result.score:.4g} in {result.seconds:.1f} s", file=sys.stderr)
    return result


def table_row(task: str, seeds: int, generations: int | None) -> list[str]:
    chance = [search(task, "random", seed, 1).score for seed in range(seeds)]
    runs = [search(task, "near", seed, generations) for seed in range(seeds)]
    scores = [result.score for result in runs]
    return [
        f"`{task}`",
        *(f"{score:.4g}" for score in (statistics.mean(chance), statistics.mean(scores), min(scores), max(scores))),
        "no target" if runs[0].solved is None else f"{sum(bool(result.solved) for result in runs)} of {seeds}",
        f"{statistics.median(result.generations for result in runs):g}",
        f"{statistics.median(result.seconds for result in runs):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--generations", type=int, help="a smaller budget than the default, for a quick look")
    options = parser.parse_args()

    print("|", " | ".join(COLUMNS), "|")
    print("|---" + "|--:" * (len(COLUMNS) - 1) + "|")
    for task in options.tasks:
        print("|", " | ".join(table_row(task, options.seeds, options.generations)), "|", flush=True)
    print("\nGenerations and seconds are medians, of the search alone.")


if __name__ == "__main__":
    main()
