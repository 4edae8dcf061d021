"""`reproduce`: runs a study and writes what it found."""

import csv
import io
import os
import shlex
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from nearglue.errors import NearglueError, unknown_name
from nearglue.experiments.run_folder import RunFolder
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
    progress: bool = False,
) -> str:
    """Run a study by name, "all", or a study function of your own. Return its tables as Markdown.

    Finished runs in `out` are reused, also between studies. Each study leaves NAME.md, NAME.csv and NAME.png.
    """
    for name, count in {"runs": runs, "workers": workers}.items():
        if count is not None and not 1 <= count <= 10_000:
            raise NearglueError(f"{name} must be from 1 to 10,000, not {count}")
    chosen, folder = _find(study), Path(out).expanduser()
    with RunFolder(folder).locked():
        return "\n".join(_carry_out(name, one, Lab(folder, runs, workers, progress)) for name, one in chosen.items())


def _find(study: str | Study) -> dict[str, Study]:
    if not isinstance(study, str):
        return {study.__name__: study}
    if study not in (*STUDIES, _NEEDS_THE_GAME, "all"):
        raise unknown_name("study", study, [*STUDIES, _NEEDS_THE_GAME, "all"])
    names = STUDIES if study == "all" else [study]
    return {name: import_module(f"nearglue.experiments.studies.{name.replace('-', '_')}").study for name in names}


def _carry_out(name: str, study: Study, lab: Lab) -> str:
    try:
        findings = study(lab)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Finished runs are kept in {lab.folder}; the same command continues.") from None
    write_atomically(lab.folder / f"{name}.md", findings.markdown().encode())
    write_atomically(lab.folder / f"{name}.csv", _as_csv(findings.details or _runs_table(lab)).encode())
    findings.figure.savefig(lab.folder / f"{name}.png", dpi=110)
    return findings.markdown()


def _runs_table(lab: Lab) -> Table:
    rows = []
    for cell, runs in lab.measured.items():
        settings = shlex.join(f"{name}={value}" for name, value in cell.settings.items())
        rows += [[cell.task, cell.agent, settings, *(getattr(run, name) for name in _MEASURES)] for run in runs]
    return Table("Every run", ["task", "agent", "settings", *_MEASURES], rows)


def _as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([table.header, *table.rows])
    return text.getvalue()
