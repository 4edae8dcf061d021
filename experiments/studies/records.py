"""The default agent beside the paper's best figures, on standard physics, with and without input changes."""

from nearglue.experiments.studies import poles
from nearglue.experiments.studies.findings import (
    Findings,
    Published,
    Table,
    estimate,
    panels,
    plot_spread,
    solved_count,
)
from nearglue.experiments.studies.lab import Cell, Lab

BEST_GP = {
    "mountain-car": -51.3,
    "mountain-car-no-velocity": -62,
    "mountain-car-3d": -93,
    "mountain-car-3d-no-velocity": -178,
    "job-scheduling": -5190,
}
POLE_GENERATIONS = 1700  # about 10,000 evaluations


def study(lab: Lab) -> Findings:
    cells: dict[str, dict[str, Cell]] = {}
    for task in *BEST_GP, *poles.QUOTED_BEST:
        count, generations = (30, None) if task in BEST_GP else (poles.RUNS, POLE_GENERATIONS)
        cells[task] = {"near": Cell(task, "near", count, generations=generations)}
        if task.endswith(("no-velocity", "damped")):
            cells[task]["without changes"] = Cell(task, "near", count, {"agent.input_changes": False}, generations)
    runs = lab.measure("records", [cell for variants in cells.values() for cell in variants.values()])

    returns: list[list[object]] = []
    counts: list[list[object]] = []
    figure, axes = panels(len(cells), columns=4)
    for (task, variants), panel in zip(cells.items(), axes, strict=True):
        own = {name: runs[cell] for name, cell in variants.items()}
        if task in BEST_GP:
            ours = [str(estimate(each, "gp")) for each in own.values()]
            returns.append([task, Published(BEST_GP[task]), *[*ours, ""][:2]])
        else:
            ours = [f"{estimate(each, 'evaluations')} ({solved_count(each)})" for each in own.values()]
            counts.append([task, Published(poles.QUOTED_BEST[task]), *[*ours, ""][:2]])
        plot_spread(panel, task, "gp" if task in BEST_GP else "evaluations", own)
    tables = [
        Table("Mean return of the champion", ["Task", "The paper's best", "near", "Without input changes"], returns),
        Table("Evaluations to solve", ["Task", "Best that it quotes", "near", "Without input changes"], counts),
    ]
    return Findings(tables, figure)
