"""Tables 3 and 4, Figure 4, the baselines and the valley start."""

from nearglue.experiments.studies.findings import (
    RESERVOIR_HEADER,
    SCORE_HEADER,
    Findings,
    Published,
    Table,
    estimate,
    panels,
    plot_curves,
    reservoirs_beside_paper,
    scores_beside_paper,
    verdict,
)
from nearglue.experiments.studies.lab import Cell, Lab

RUNS = 30
TASKS = "mountain-car", "mountain-car-no-velocity", "mountain-car-3d", "mountain-car-3d-no-velocity"
# For each task: the mean and deviation of CP, then of GP.
TABLE_3 = {
    "neat": [(-49.5, 0.5, -51.9, 2.2), (-154, 63, -173, 75), (-113, 10, -124, 15), (-333, 39, -368, 52)],
    "near-td-l": [(-48.9, 0.4, -51.3, 1.4), (-58, 2, -62, 6), (-93, 2, -95, 3), (-179, 20, -180, 24)],
    "near-td-d": [(-49.7, 0.8, -51.5, 1.18), (-60, 2, -64, 5), (-116, 7, -121, 8), (-191, 16, -196, 16)],
    "near-ps": [(-48.7, 0.4, -51.4, 1.8), (-62, 2, -67, 6), (-90, 3, -93, 3), (-172, 25, -178, 23)],
    "esn-td": [(-59.6, 11.5, -59.2, 10.6), (-77, 8, -77, 8), (-371, 466, -375, 473), (-568, 274, -573, 273)],
}
TABLE_4 = [
    [(4.50, 2.78), (0.42, 0.34), (0.73, 0.15)],
    [(6.13, 4.66), (0.44, 0.32), (0.80, 0.14)],
    [(3.80, 1.71), (0.54, 0.34), (0.81, 0.14)],
    [(4.23, 2.48), (0.43, 0.31), (0.78, 0.14)],
]


def cell(task: str, agent: str) -> Cell:
    if agent == "esn-td":  # each random network learns for 1,000 episodes, once
        return Cell(task, agent, RUNS, {"agent.episodes": 1000}, generations=1)
    return Cell(task, agent, RUNS)


def study(lab: Lab) -> Findings:
    cells = {(task, agent): cell(task, agent) for task in TASKS for agent in TABLE_3}
    fourier, tiles = (Cell(TASKS[0], agent, RUNS, generations=10) for agent in ("fourier", "tile-coding"))
    neat_q = Cell(TASKS[0], "neat-q", RUNS)
    valley_fourier = Cell(TASKS[0], "fourier", RUNS, {"env.start": "valley", "agent.episodes": 100}, generations=10)
    valley_near = Cell(TASKS[0], "near-ps", RUNS, {"env.start": "valley"}, generations=50)
    runs = lab.measure("mountain-car", [neat_q, *reversed(cells.values()), fourier, tiles, valley_fourier, valley_near])

    scores = [
        [task, agent, *scores_beside_paper(runs[cells[task, agent]], Published(*row[i][:2]), Published(*row[i][2:]))]
        for i, task in enumerate(TASKS)
        for agent, row in TABLE_3.items()
    ]
    sizes = [[task, *reservoirs_beside_paper(runs[cells[task, "near-ps"]], TABLE_4[i])] for i, task in enumerate(TASKS)]
    published, ours = Published(-56.4, 2.01), estimate(runs[fourier], "gp")
    baselines: list[list[object]] = [
        ["fourier, 1,000 episodes", ours, published, verdict(ours, published)],
        ["tile-coding, 1,000 episodes", estimate(runs[tiles], "gp"), "", ""],
        ["neat-q", estimate(runs[neat_q], "gp"), "", ""],
    ]
    valley = [  # the step that reaches the goal costs nothing
        ["fourier, 1,000 episodes", estimate(runs[valley_fourier], lambda run: 1 - run.gp), 114],
        ["near-ps, generation 1", estimate(runs[valley_near], lambda run: 1 - run.curve[0]), 123],
        ["near-ps, generation 50", estimate(runs[valley_near], lambda run: 1 - run.gp), 104],
    ]

    figure, axes = panels(len(TASKS))
    for panel, task in zip(axes, TASKS, strict=True):
        plot_curves(panel, task, {agent: runs[cells[task, agent]] for agent in TABLE_3 if agent != "esn-td"})
    tables = [
        Table("Table 3: mean return", ["Task", "Agent", *SCORE_HEADER], scores),
        Table("Table 4: the champions of near-ps", ["Task", *RESERVOIR_HEADER], sizes),
        Table("Baselines on mountain-car", ["Agent", "GP", "Paper", "GP is"], baselines),
        Table("Steps to escape from rest in the valley", ["Agent", "Steps", "Paper"], valley),
    ]
    return Findings(tables, figure)
