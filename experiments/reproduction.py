"""`reproduce`: runs a study and writes what it found."""

import os
import shlex
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import get_args

from nearglue.cluster.location import Scheduler
from nearglue.contract import Device
from nearglue.errors import NearglueError, unknown_name
from nearglue.experiments.crew import Crew, continuable
from nearglue.experiments.run_folder import RunFolder
from nearglue.experiments.spreadsheets import as_csv, as_plain_text
from nearglue.experiments.studies.findings import Findings, Table
from nearglue.experiments.studies.lab import Lab
from nearglue.files import write_atomically

STUDIES = (
    "mountain-car",
    "poles",
    "job-scheduling",
    "ablation",
    "friedman",
    "series",
    "xor",
    "records",
    "t-maze",
    "racing",
)
_NEEDS_THE_GAME = "racing-torcs"  # and so is no part of "all"
_MEASURES = "seed", "cp", "gp", "solved", "generations", "evaluations", "steps", "seconds"

Study = Callable[[Lab], Findings]


def reproduce(
    study: str | Study,
    *,
    runs: int | None = None,
    out: str | os.PathLike[str] = "reproduction",
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    device: Device = "cpu",
    progress: bool = False,
) -> str:
    """Run a study by name, "all", or a study function of your own. Return its tables as Markdown.

    Finished runs in `out` are reused, also between studies. Each study leaves NAME.md, NAME.csv and NAME.png.
    `workers` is the number of runs at a time on this machine; with a `scheduler`, they go to its Dask cluster.
    """
    if runs is not None and not 1 <= runs <= 10_000:
        raise NearglueError(f"runs must be from 1 to 10,000, not {runs}")
    if device not in get_args(Device):
        raise unknown_name("device", device, get_args(Device))
    chosen, folder = _find(study), Path(out).expanduser()
    devices: dict[str, Device] = {"series": "cpu"} if study == "all" else {}  # which has no rollouts
    with closing(Crew(workers, scheduler, progress)) as crew, RunFolder(folder).locked():
        labs = {name: Lab(folder, runs, crew, devices.get(name, device)) for name in chosen}
        return "\n".join(_carry_out(name, chosen[name], lab) for name, lab in labs.items())


def _find(study: str | Study) -> dict[str, Study]:
    if not isinstance(study, str):
        return {study.__name__: study}
    if study not in (*STUDIES, _NEEDS_THE_GAME, "all"):
        raise unknown_name("study", study, [*STUDIES, _NEEDS_THE_GAME, "all"])
    names = STUDIES if study == "all" else [study]
    return {name: import_module(f"nearglue.experiments.studies.{name.replace('-', '_')}").study for name in names}


def _carry_out(name: str, study: Study, lab: Lab) -> str:
    with continuable(lab.folder):
        findings = study(lab)
    write_atomically(lab.folder / f"{name}.md", findings.markdown().encode())
    details = findings.details or _runs_table(lab)
    write_atomically(lab.folder / f"{name}.csv", as_csv([details.header, *details.rows]).encode())
    findings.figure.savefig(lab.folder / f"{name}.png", dpi=110)
    return findings.markdown()


def _runs_table(lab: Lab) -> Table:
    rows = []
    for cell, runs in lab.measured.items():
        settings = shlex.join(f"{name}={value}" for name, value in cell.settings.items())
        texts = [as_plain_text(text) for text in (cell.task, cell.agent, settings)]
        rows += [[*texts, *(getattr(run, name) for name in _MEASURES)] for run in runs]
    return Table("Every run", ["task", "agent", "settings", *_MEASURES], rows)
