"""Table 2: forecasting the three series as the authors did, with the default agent beside their learners."""

import numpy as np

from nearglue.experiments.studies.findings import Findings, Table, estimate, panels
from nearglue.experiments.studies.lab import Cell, Lab
from nearglue.experiments.studies.protocol import Run
from nearglue.settings import Settings

RUNS, TASKS = 30, ("mackey-glass", "mso", "lorenz")
# Each row: the agent, its settings, and the published test and validation errors for each task.
ROWS: dict[str, tuple[str, Settings, list[str]]] = {
    "near-ls": ("near-ls", {}, ["0.0054 / 0.0029", "0.93 / 0.94", "0.044 / 0.0079"]),
    "near-ls, radius 1": ("near-ls", {"agent.fixed_radius": 1.0}, ["0.0054 / 0.0029", "0.93 / 0.94", "0.044 / 0.0079"]),
    "near-mut": ("near-mut", {}, ["0.81 / 0.96", "0.99 / 0.98", "0.88 / 0.44"]),
    "esn-random, 50 units": ("esn-random", {"agent.units": 50}, ["0.010 / 0.010", "0.98 / 0.98", "0.26 / 0.040"]),
    "esn-random, 100 units": ("esn-random", {}, ["0.0016 / 0.0038", "0.97 / 0.98", "0.056 / 0.040"]),
    "near": ("near", {}, ["", "", ""]),
}


def study(lab: Lab) -> Findings:
    cells = {
        (task, name): Cell(task, agent, RUNS, {"env.variant": "paper", **settings})
        for task in TASKS
        for name, (agent, settings, _) in ROWS.items()
    }
    measured = lab.measure("series", cells.values())
    figure, axes = panels(len(TASKS), columns=3)
    rows = []
    for index, (task, panel) in enumerate(zip(TASKS, axes, strict=True)):
        runs = {name: measured[cells[task, name]] for name in ROWS}
        rows += [[task, name, ROWS[name][2][index], *_figures(own)] for name, own in runs.items()]
        panel.boxplot([[run.gp for run in own] for own in runs.values()], tick_labels=list(runs))
        panel.set(title=task, ylabel="validation NRMSE", yscale="log")
        panel.tick_params("x", labelrotation=45)
    header = ["Task", "Agent", "Paper: test / validation", "Test", "Validation", "Its median", "Most evaluations"]
    return Findings([Table("Table 2: NRMSE", header, rows)], figure)


def _figures(runs: list[Run]) -> list[str]:
    means = [str(estimate(runs, measure)) for measure in ("cp", "gp")]
    return [*means, f"{np.median([run.gp for run in runs]):.2g}", f"{max(run.evaluations for run in runs):,}"]
