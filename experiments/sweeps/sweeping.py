"""`sweep`: a run for each seed in each cell of a grid."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nearglue import registry
from nearglue.cluster.location import Scheduler
from nearglue.cluster.parcel import Parcel
from nearglue.contract import Device
from nearglue.controller import Controller, Coupling
from nearglue.errors import NearglueError
from nearglue.experiments.crew import Crew, can_share_servers, continuable
from nearglue.experiments.reports.comparison import write_comparison
from nearglue.experiments.run_folder import Budget, RunFolder, folder_stem
from nearglue.experiments.runs import Plan, make_plan, prepare, with_limits
from nearglue.experiments.sweeps.errand import Errand, carry_out
from nearglue.experiments.sweeps.folder import Files, StudyFolder, canonical
from nearglue.experiments.sweeps.grid import Entry, Grid, cell_label, expand, short_digest
from nearglue.experiments.sweeps.result import CellResult, Failure, SweepResult
from nearglue.files import write_atomically
from nearglue.protocol.encoding import as_received
from nearglue.settings import Settings, by_side


def sweep(
    task: object,
    agent: object = None,
    *,
    seeds: Iterable[int] = (0,),
    grid: Grid | None = None,
    settings: Settings | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    start_from: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    coupling: Coupling = "rollout",
    threads: int | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    progress: bool = False,
) -> SweepResult:
    """Make the run that `run` would, for each seed and each combination in `grid`: {"agent.population": [50, 100]}.

    Runs that `out` already holds are reused. One that fails is listed in the result's `failures`, and stops no other.
    """
    if task is None:
        raise NearglueError("a study needs a task")
    if coupling == "local":
        raise NearglueError("each run of a study has its own processes, so the local coupling is for single runs")
    entries, crew = expand(seeds, grid or {}, settings or {}), Crew(workers, scheduler, progress)
    budget = with_limits(Budget(), generations, seconds, target)
    plan, agent = make_plan(task, agent, None, 0, settings, budget, start_from, threads, device)
    agent = "near" if agent is None else agent
    names = registry.name_of(task), registry.name_of(agent)
    plan, parcel = plan._replace(names=names), Parcel.pack([task, agent], [settings, [one.cell for one in entries]])
    common = _common(plan, names)
    folder = StudyFolder(_default_folder(names, common, parcel) if out is None else out)
    warnings = folder.check(common, parcel.digest())
    missing = [entry for entry in entries if not folder.is_finished(entry)]
    if missing:
        with Controller(task, agent, coupling=coupling) as controller:
            _try_each_cell(controller, plan if crew.is_local else plan._replace(device="cpu"), missing)
    plan = plan._replace(threads=threads or crew.threads_each(len(missing)))
    model, reused = Errand(plan, coupling, can_share_servers(task, agent), None), len(entries) - len(missing)
    with folder.locked(), closing(crew):
        folder.claim(common, parcel.digest())
        errors = _make_runs(crew, parcel, model, folder, missing, reused)
        return _written(names, _cells(folder, entries, errors), reused, warnings, folder)


def _make_runs(
    crew: Crew, parcel: Parcel, model: Errand, folder: StudyFolder, entries: list[Entry], reused: int
) -> dict[str, Exception]:
    """Return the errors by the name of the run."""
    errors = {}

    def errand(entry: Entry) -> Errand:
        return model._replace(plan=_plan_of(model.plan, entry), place=folder.place_of(entry) if crew.is_local else None)

    def finished(index: int, outcome: Callable[[], Files | None]) -> None:
        try:
            files = outcome()
        except Exception as error:
            errors[entries[index].folder_name()] = error
        else:
            if files is not None:
                folder.receive(entries[index], files)

    with continuable(folder.path):
        crew.carry_out("study", parcel, carry_out, [(errand(entry),) for entry in entries], finished, reused)
    return errors


def _common(plan: Plan, names: tuple[str, str]) -> dict[str, Any]:
    """All but the seed and the cell that could change a run's result."""
    settings = {f"{side}.{name}": value for side, own in plan.settings.items() for name, value in own.items()}
    origins = {"task": names[0], "agent": names[1], "start_from": plan.legacy and plan.legacy.path}
    rest = {"device": plan.device, "nearglue": version("nearglue")}
    common: dict[str, Any] = as_received(origins | asdict(plan.budget) | rest | settings)
    return common


def _default_folder(names: tuple[str, str], common: dict[str, Any], parcel: Parcel) -> Path:
    """The same study finds the same folder. A Python object has no name to go by, so it always gets a new one."""
    if any(name.startswith("<") for name in names):
        return RunFolder.named_after(*names).path
    return Path("runs", f"{folder_stem(*names)}-study-{short_digest(canonical(common) + parcel.digest())}")


def _plan_of(plan: Plan, entry: Entry) -> Plan:
    own = by_side(entry.cell)
    return plan._replace(seed=entry.seed, settings={side: shared | own[side] for side, shared in plan.settings.items()})


def _try_each_cell(controller: Controller, plan: Plan, entries: list[Entry]) -> None:
    """A bad setting in the last cell must not show only after hours."""
    for label, entry in {cell_label(entry.cell): entry for entry in entries}.items():
        try:
            prepare(controller, _plan_of(plan, entry))
        except NearglueError as error:
            error.args = (f"with {label}: {error}",) if label else error.args
            raise


def _cells(folder: StudyFolder, entries: list[Entry], errors: dict[str, Exception]) -> list[CellResult]:
    cells: dict[str, CellResult] = {}
    for entry in entries:
        cell = cells.setdefault(cell_label(entry.cell), CellResult(entry.cell, [], []))
        if error := errors.get(entry.folder_name()):
            cell.failures.append(Failure(entry.seed, error))
        else:
            cell.runs.append(folder.result_of(entry))
    return list(cells.values())


def _written(
    names: tuple[str, str], cells: list[CellResult], reused: int, warnings: list[str], folder: StudyFolder
) -> SweepResult:
    runs, warned = [run for cell in cells for run in cell.runs], defaultdict[str, list[str]](list)
    for run in runs:
        for warning in run.warnings:
            warned[warning].append(run.run_dir.name)
    for warning, (first, *others) in warned.items():
        warnings.append(f"{first}{f' and {len(others)} more' if others else ''}: {warning}")
    result = SweepResult(*names, cells, reused, warnings, folder.path)
    for name, text in {"summary.csv": result.summary_csv(), "runs.csv": result.runs_csv()}.items():
        write_atomically(folder.path / name, text.encode(errors="backslashreplace"))
    write_comparison([RunFolder(run.run_dir) for run in runs], folder.path / "comparison.html")
    return result
