"""NEAT on exclusive or, the reference result of Stanley and Miikkulainen (2002)."""

from nearglue.experiments.studies.findings import Findings, Table, estimate, panels, plot_spread, solved_count
from nearglue.experiments.studies.lab import Cell, Lab


def study(lab: Lab) -> Findings:
    cells = {f"p_add_link {chance}": Cell("xor", "neat", 100, {"agent.p_add_link": chance}) for chance in (0.3, 0.05)}
    measured = lab.measure("xor", cells.values())
    runs = {name: measured[cell] for name, cell in cells.items()}

    rows: list[list[object]] = [["Published, p_add_link 0.05", "100 of 100", "4,755 (2,553)"]]
    rows += [[name, solved_count(own), estimate(own, "evaluations")] for name, own in runs.items()]
    figure, (panel,) = panels(1)
    plot_spread(panel, "neat on xor", "evaluations", runs)
    return Findings([Table("neat on xor", ["", "Solved", "Evaluations"], rows)], figure)
