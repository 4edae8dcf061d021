"""The default agent beside the paper's best figures, on standard physics, and what each of its parts is worth."""

from collections.abc import Sequence

from nearglue.experiments.studies import poles
from nearglue.experiments.studies.findings import (
    Estimate,
    Findings,
    Published,
    Table,
    estimate,
    panels,
    plot_spread,
    solved_count,
)
from nearglue.experiments.studies.lab import Cell, Lab
from nearglue.experiments.studies.protocol import Run
from nearglue.settings import Settings

BEST_GP = {
    "mountain-car": -51.3,
    "mountain-car-no-velocity": -62,
    "mountain-car-3d": -93,
    "mountain-car-3d-no-velocity": -178,
    "job-scheduling": -5190,
}
CAR_RUNS, CAR_ABLATION_RUNS, POLE_ABLATION_RUNS = 30, 5, 10
POLE_EVALUATIONS = 10_200
JOB_GENERATIONS = 90  # a tenth of its budget: by then it is on a plateau, and its steps are the dearest

_NEVER_STUCK: Settings = {"agent.stagnation": 10**9}
_NO_CHANGES: Settings = {"agent.input_changes": False}
_NO_GATES: Settings = {"agent.gates": False}
_NO_AVERAGING: Settings = {"agent.averaging": False}
PLAIN_CMA_ES: Settings = {"agent.initial_units": 6, "agent.race": 0, "agent.typical_scales": False}
PLAIN_CMA_ES |= {"agent.delay_lines": False} | _NEVER_STUCK | _NO_CHANGES | _NO_GATES | _NO_AVERAGING
_POLE_POPULATION = 6  # the default
_PLAIN_POLE_POPULATION = 16  # the usual 4 + 3 ln n, for about 60 weights

CAR_VARIANTS: dict[str, Settings] = {
    "Without input changes": _NO_CHANGES,
    "Without gates": _NO_GATES,
    "Without averaging": _NO_AVERAGING,
    "Without shared starts": {"agent.shared_starts": False},
    "Plain CMA-ES": PLAIN_CMA_ES,
}
POLE_VARIANTS: dict[str, Settings] = {
    "Without input changes": _NO_CHANGES,
    "Without new species": _NEVER_STUCK,
    "Plain CMA-ES": PLAIN_CMA_ES | {"agent.population": _PLAIN_POLE_POPULATION},
}
_ABLATED_CAR = "mountain-car-3d-no-velocity"  # the hardest


def study(lab: Lab) -> Findings:
    cells = {task: _cells(task) for task in (*BEST_GP, *poles.QUOTED_BEST)}
    runs = lab.measure("records", [cell for variants in cells.values() for cell in variants.values()])
    results = {task: {name: runs[cell] for name, cell in variants.items()} for task, variants in cells.items()}

    def row(task: str, best: float, variants: Sequence[str]) -> list[object]:
        own = results[task]
        return [task, Published(best), *(_figure(own[name]) if name in own else "" for name in ("near", *variants))]

    baselines, ablated = ["Without input changes", "Plain CMA-ES"], results[_ABLATED_CAR]
    tables = [
        Table(
            "Mean return of the champion",
            ["Task", "The paper's best", "near", *baselines],
            [row(task, best, baselines) for task, best in BEST_GP.items()],
        ),
        Table(
            "Evaluations to solve",
            ["Task", "Best that it quotes", "near", *POLE_VARIANTS],
            [row(task, best, list(POLE_VARIANTS)) for task, best in poles.QUOTED_BEST.items()],
        ),
        Table(
            f"Each part of near on {_ABLATED_CAR}, on the same seeds",
            ["Variant", "Mean return", "Less that of near"],
            [[name, _figure(ablated[name]), _gain(ablated[name], ablated["near"])] for name in CAR_VARIANTS],
        ),
    ]
    figure, axes = panels(len(cells), columns=4)
    for (task, own), panel in zip(results.items(), axes, strict=True):
        shown = {name: own[name] for name in ("near", *baselines) if name in own}
        plot_spread(panel, task, "gp" if task in BEST_GP else "evaluations", shown)
    return Findings(tables, figure)


def _cells(task: str) -> dict[str, Cell]:
    is_blind, is_pole = task.endswith(("no-velocity", "damped")), task in poles.QUOTED_BEST

    def cell(settings: Settings) -> Cell:
        if not is_pole:
            generations = JOB_GENERATIONS if task == "job-scheduling" else None
            return Cell(task, "near", CAR_ABLATION_RUNS if settings else CAR_RUNS, settings, generations)
        runs = POLE_ABLATION_RUNS if settings else poles.RUNS
        return Cell(
            task, "near", runs, settings, POLE_EVALUATIONS // settings.get("agent.population", _POLE_POPULATION)
        )

    variants = POLE_VARIANTS if is_pole else CAR_VARIANTS
    if not is_pole and task != _ABLATED_CAR:
        variants = {name: variants[name] for name in ("Without input changes", "Plain CMA-ES")}
    chosen = {name: settings for name, settings in variants.items() if is_blind or settings is not _NO_CHANGES}
    return {"near": cell({})} | {name: cell(settings) for name, settings in chosen.items()}


def _gain(runs: Sequence[Run], others: Sequence[Run]) -> Estimate:
    """Runs of one seed are scored on the same episodes, so their difference has less noise than either."""
    return Estimate.of(run.gp - other.gp for run, other in zip(runs, others, strict=False))


def _figure(runs: Sequence[Run]) -> str:
    if runs[0].solved is None:
        return str(estimate(runs, "gp"))
    return f"{estimate(runs, 'evaluations')} ({solved_count(runs)})"
