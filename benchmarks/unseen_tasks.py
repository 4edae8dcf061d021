"""`near` beside `near-ps`, `neat` and plain CMA-ES, at equal evaluations, on tasks that shaped none of its defaults.

python benchmarks/unseen_tasks.py [--seeds 5] [--evaluations 3000] [--out DIR]
"""

import argparse

from nearglue.experiments import reproduce
from nearglue.experiments.studies.findings import Findings, Table, estimate
from nearglue.experiments.studies.lab import Cell, Lab
from nearglue.experiments.studies.records import PLAIN_CMA_ES

POPGYM = "RepeatPreviousEasy", "RepeatFirstEasy", "HigherLowerEasy", "VelocityOnlyCartpoleEasy"
TASKS = ["gym:FrozenLake-v1", "gym:Blackjack-v1", *(f"gym:popgym:popgym-{name}-v0" for name in POPGYM)]
# The agent, its settings, and the evaluations in a generation; `near` also tries a nominee in every fifth.
CONTENDERS = {
    "`near`": ("near", {}, 48.2),
    "`near-ps`": ("near-ps", {}, 100),
    "`neat`": ("neat", {}, 150),
    "Plain CMA-ES": ("near", PLAIN_CMA_ES, 48.2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--evaluations", type=int, default=3000)
    parser.add_argument("--workers", type=int, help="runs at a time; by default one per core")
    parser.add_argument("--out", default="reproduction", help="finished runs are kept here, and reused")
    options = parser.parse_args()

    def unseen_tasks(lab: Lab) -> Findings:
        rows = []
        for task in TASKS:
            cells = [
                Cell(task, agent, options.seeds, settings, max(int(options.evaluations / cost), 1))
                for agent, settings, cost in CONTENDERS.values()
            ]
            runs = lab.measure(task, cells)
            scores = [estimate(runs[cell], "gp") for cell in cells]
            rows.append([task.rpartition(":")[2], *scores])
        return Findings([Table("Mean return of the champion", ["Task", *CONTENDERS], rows)])

    print(reproduce(unseen_tasks, out=options.out, workers=options.workers, progress=True))


if __name__ == "__main__":
    main()
