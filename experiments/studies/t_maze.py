"""The plasticity rules in the two T-mazes of Risi and Stanley (2010), beside a network that cannot adapt."""

from nearglue.experiments.studies.findings import Findings, Table, estimate, panels, plot_spread, solved_count
from nearglue.experiments.studies.lab import Cell, Lab

MAZES, RULES, RUNS = ("t-maze", "t-maze-nonlinear"), ("none", "hebb", "abc", "cppn", "history"), 20


def study(lab: Lab) -> Findings:
    cells = {
        maze: {rule: Cell(maze, "hyperneat", RUNS, {"agent.plasticity": rule}) for rule in RULES} for maze in MAZES
    }
    measured = lab.measure("t-maze", [cell for own in cells.values() for cell in own.values()])

    tables, (figure, axes) = [], panels(len(MAZES))
    for maze, panel in zip(MAZES, axes, strict=True):
        runs, rows = {rule: measured[cell] for rule, cell in cells[maze].items()}, []
        for rule, own in runs.items():
            solved = [run for run in own if run.solved]
            needed = estimate(solved, "generations") if solved else ""
            rows.append([rule, solved_count(own), needed, estimate(own, lambda run: 4 * run.gp)])
        tables.append(Table(maze, ["Rule", "Solved", "Generations to solve", "Reward over four deployments"], rows))
        plot_spread(panel, maze, "gp", runs)
    return Findings(tables, figure)
