"""`near` beside `near-ps`, `neat` and plain CMA-ES, at equal evaluations, on tasks that shaped none of its defaults.

python benchmarks/unseen_tasks.py [--seeds 3] [--evaluations 2000] [--out DIR] [TASK ...]
"""

import argparse

from nearglue.experiments import reproduce
from nearglue.experiments.studies.findings import Findings, Table, estimate
from nearglue.experiments.studies.lab import Cell, Lab
from nearglue.experiments.studies.records import PLAIN_CMA_ES

POPGYM = "CountRecall", "Autoencode", "MineSweeper", "Battleship", "NoisyPositionOnlyCartPole"
TASKS = ["gym:FrozenLake8x8-v1", "gym:CliffWalking-v1", *(f"gym:popgym:popgym-{name}Easy-v0" for name in POPGYM)]
TASK_SETTINGS = {"gym:CliffWalking-v1": {"env.max_steps": 100}}  # it declares no limit
# The agent, its settings, and the evaluations in a generation; `near` also tries a nominee in every fifth.
CONTENDERS = {
    "`near`": ("near", {}, 48.2),
    "`near-ps`": ("near-ps", {}, 100),
    "`neat`": ("neat", {}, 150),
    "Plain CMA-ES": ("near", PLAIN_CMA_ES, 48.2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--evaluations", type=int, default=2000)
    parser.add_argument("--workers", type=int, help="runs at a time; by default one per core")
    parser.add_argument("--out", default="reproduction", help="finished runs are kept here, and reused")
    options = parser.parse_args()

    def unseen_tasks(lab: Lab) -> Findings:
        rows = []
        for task in options.tasks:
            cells = [
                Cell(
                    task,
                    agent,
                    options.seeds,
                    settings | TASK_SETTINGS.get(task, {}),
                    max(int(options.evaluations / cost), 1),
                )
                for agent, settings, cost in CONTENDERS.values()
            ]
            runs = lab.measure(task, cells)
            scores = [estimate(runs[cell], "gp") for cell in cells]
            steps = [f"{estimate(runs[cell], 'steps').mean / 1000:,.0f}" for cell in cells]
            rows.append([task.rpartition(":")[2], *scores, ", ".join(steps)])
        return Findings([Table("Mean return of the champion", ["Task", *CONTENDERS, "Thousand steps of each"], rows)])

    print(reproduce(unseen_tasks, out=options.out, workers=options.workers, progress=True))


if __name__ == "__main__":
    main()
