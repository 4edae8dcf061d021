"""Table 8: NEAR without crossover, and without speciation."""

from nearglue.experiments.studies.findings import Findings, Table, estimate, panels, plot_spread, solved_count
from nearglue.experiments.studies.lab import Cell, Lab
from nearglue.settings import Settings

VARIANTS: dict[str, Settings] = {
    "full": {},
    "no crossover": {"agent.p_mutate": 1.0},
    "no speciation": {"agent.species_threshold": float("inf")},
}
# A name, the task, its settings, the runs, the measure, and the published figure of each variant.
COMPARISONS: list[tuple[str, str, Settings, int, str, tuple[float, ...]]] = [
    ("3D car without velocities: GP", "mountain-car-3d-no-velocity", {}, 30, "gp", (-178.27, -233.04, -190.05)),
    (
        "Hanging poles: evaluations",
        "double-pole-no-velocity",
        {"env.variant": "paper"},
        50,
        "evaluations",
        (419.98, 538.54, 626.6),
    ),
    ("Upright poles: evaluations", "double-pole-no-velocity", {}, 50, "evaluations", ()),
]


def study(lab: Lab) -> Findings:
    cells = {
        (name, variant): Cell(task, "near-ps", count, physics | removal)
        for name, task, physics, count, _, _ in COMPARISONS
        for variant, removal in VARIANTS.items()
    }
    runs = lab.measure("ablation", cells.values())

    rows: list[list[object]] = []
    figure, axes = panels(len(COMPARISONS), columns=3)
    for (name, _, _, _, measure, published), panel in zip(COMPARISONS, axes, strict=True):
        by_variant = {variant: runs[cells[name, variant]] for variant in VARIANTS}
        for index, (variant, own) in enumerate(by_variant.items()):
            solved = solved_count(own) if measure == "evaluations" else ""
            rows.append([name, variant, estimate(own, measure), solved, published[index] if published else ""])
        plot_spread(panel, name, measure, by_variant)
    return Findings(
        [Table("Table 8: ablation of near-ps", ["Measure", "Variant", "Ours", "Solved", "Paper"], rows)], figure
    )
