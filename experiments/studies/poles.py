"""Tables 5 and 6, with the authors' physics and with upright poles."""

from nearglue.experiments.studies.findings import (
    RESERVOIR_HEADER,
    Findings,
    Published,
    Table,
    estimate,
    panels,
    plot_spread,
    reservoirs_beside_paper,
    solved_count,
    verdict,
)
from nearglue.experiments.studies.lab import Cell, Lab

RUNS, DAMPED = 50, "double-pole-damped"
TABLE_5 = {
    "single-pole": Published(25, 25),
    "single-pole-no-velocity": Published(1948, 1300),
    "double-pole": Published(35, 29),
    "double-pole-no-velocity": Published(420, 254),
    "double-pole-damped": Published(680, 303),
}
QUOTED_NEAT = dict(zip(TABLE_5, [743, 1523, 3600, 6929, 24543], strict=True))
QUOTED_BEST = dict(zip(TABLE_5, [98, 127, 895, 1249, 3416], strict=True))
TABLE_6 = [
    [(1.00, 0.00), (0.46, 0.26), (0.77, 0.12)],
    [(4.08, 1.57), (0.47, 0.30), (0.77, 0.13)],
    [(1.00, 0.00), (0.55, 0.27), (0.72, 0.10)],
    [(2.22, 0.95), (0.52, 0.26), (0.80, 0.14)],
    [(2.18, 1.08), (0.65, 0.27), (0.76, 0.14)],
]
PAPER_PHYSICS = {"env.variant": "paper"}
# What the authors' program does by mistake.
AUTHORS_BUGS = {"agent.fixed_radius": 1.0, "agent.equal_shares": True, "agent.stagnation": 15, "agent.noise": 0.0}


def study(lab: Lab) -> Findings:
    hanging = {task: Cell(task, "near-ps", RUNS, PAPER_PHYSICS) for task in TABLE_5}
    with_bugs = {task: Cell(task, "near-ps", RUNS, PAPER_PHYSICS | AUTHORS_BUGS) for task in TABLE_5}
    upright = {task: Cell(task, "near-ps", RUNS) for task in TABLE_5}
    # The paper's text does not mention the test from 625 starts, though its program has it.
    untested = Cell(DAMPED, "near-ps", RUNS, PAPER_PHYSICS | {"env.generalisation_test": False})
    runs = lab.measure("poles", [untested, *reversed(upright.values()), *hanging.values(), *with_bugs.values()])

    as_published: list[list[object]] = []
    corrected, sizes = [], []
    figure, axes = panels(len(TABLE_5), columns=3)
    for (task, paper), reservoirs, panel in zip(TABLE_5.items(), TABLE_6, axes, strict=True):
        ours, theirs, standing = runs[hanging[task]], runs[with_bugs[task]], runs[upright[task]]
        count, bugged = estimate(ours, "evaluations"), estimate(theirs, "evaluations")
        as_published.append(
            [task, paper, count, solved_count(ours), verdict(count, paper, False), bugged, solved_count(theirs)]
        )
        quoted = Published(QUOTED_NEAT[task]), Published(QUOTED_BEST[task])
        corrected.append([task, estimate(standing, "evaluations"), solved_count(standing), *quoted])
        sizes.append([task, *reservoirs_beside_paper(ours, reservoirs)])
        plot_spread(
            panel, task, "evaluations", {"authors' physics": ours, "and their bugs": theirs, "upright": standing}
        )
    count, paper = estimate(runs[untested], "evaluations"), TABLE_5[DAMPED]
    outcome = [count, solved_count(runs[untested]), verdict(count, paper, False)]
    as_published.append([f"{DAMPED}, without the 625 starts", paper, *outcome, "", ""])
    header = ["Task", "Paper", "near-ps", "Solved", "Ours is", "With the authors' bugs", "Solved"]
    tables = [
        Table("Table 5 with the authors' physics: evaluations to solve", header, as_published),
        Table("Table 5 with upright poles", ["Task", "near-ps", "Solved", "NEAT, quoted", "Best, quoted"], corrected),
        Table("Table 6: the champions, with the authors' physics", ["Task", *RESERVOIR_HEADER], sizes),
    ]
    return Findings(tables, figure)
