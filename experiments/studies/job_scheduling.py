"""Table 7."""

from nearglue.experiments.studies.findings import (
    RESERVOIR_HEADER,
    SCORE_HEADER,
    Findings,
    Published,
    Table,
    panels,
    plot_curves,
    reservoirs_beside_paper,
    scores_beside_paper,
)
from nearglue.experiments.studies.lab import Cell, Lab

RUNS, TASK = 30, "job-scheduling"
TABLE_7 = {
    "neat": (Published(-5675.18, 206.01), Published(-5726.88, 213.75)),
    "near-td-l": (Published(-7856.34, 231.46), Published(-7856.46, 240.00)),
    "near-td-d": (Published(-9220.41, 608.20), Published(-9219.92, 590.12)),
    "near-ps": (Published(-5154.69, 23.28), Published(-5189.92, 25.15)),
    "esn-td": (Published(-12160.58, 107.47), Published(-12164.19, 112.23)),
}
RESERVOIRS = [(3.29, 1.98), (0.37, 0.29), (0.80, 0.14)]


def study(lab: Lab) -> Findings:
    cells = {agent: Cell(TASK, agent, RUNS) for agent in TABLE_7}
    cells["esn-td"] = Cell(TASK, "esn-td", RUNS, {"agent.episodes": 3000}, generations=1)
    runs = lab.measure(TASK, cells.values())

    scores = [[agent, *scores_beside_paper(runs[cells[agent]], *paper)] for agent, paper in TABLE_7.items()]
    figure, (panel,) = panels(1)
    plot_curves(panel, TASK, {agent: runs[cell] for agent, cell in cells.items() if agent != "esn-td"})
    tables = [
        Table("Table 7: mean return on job-scheduling", ["Agent", *SCORE_HEADER], scores),
        Table(
            "The champions of near-ps", RESERVOIR_HEADER, [reservoirs_beside_paper(runs[cells["near-ps"]], RESERVOIRS)]
        ),
    ]
    return Findings(tables, figure)
