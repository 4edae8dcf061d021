"""One run of a study, as whoever carries it out sees it."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nearglue.cluster.workshop import Workshop
from nearglue.controller import Controller, Coupling
from nearglue.experiments.crew import with_controller
from nearglue.experiments.resumption import go_on
from nearglue.experiments.run_folder import RECORD, RunFolder
from nearglue.experiments.runs import Plan, begin
from nearglue.experiments.sweeps.folder import Files


class Errand(NamedTuple):
    """`place` is the run's folder, or None on a machine that may not see it."""

    plan: Plan
    coupling: Coupling
    shares_servers: bool
    place: Path | None


def carry_out(workshop: Workshop, errand: Errand) -> Files | None:
    """Return the run's files, unless they are in their place."""

    def work(controller: Controller) -> Files | None:
        if errand.place:
            _run_in(RunFolder(errand.place), controller, errand.plan)
            return None
        with TemporaryDirectory(prefix="nearglue-run-") as scratch:
            begin(controller, errand.plan, scratch, None, False)
            return {file.name: file.read_bytes() for file in Path(scratch).iterdir()}

    return with_controller(workshop, (0, 1), errand.coupling, errand.shares_servers, work)


def _run_in(folder: RunFolder, controller: Controller, plan: Plan) -> None:
    """A run that was cut short goes on from its checkpoint. That of a plain agent may have no state to go on from."""
    with folder.locked():
        reached, state = folder.read_checkpoint()
        if (folder.path / RECORD).exists() and state is not None and state.get("agent", True) is not None:
            go_on(controller, folder, folder.read_record(), reached, state, plan.threads)
            return
        shutil.rmtree(folder.path)
    begin(controller, plan, folder.path, None, False)
