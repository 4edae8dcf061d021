"""Repeats searches over seeds, many at a time, and keeps each finished run, so that no run is made twice."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from nearglue.cluster.parcel import Parcel
from nearglue.cluster.workshop import Workshop
from nearglue.contract import Device
from nearglue.controller import Controller
from nearglue.experiments.crew import Crew, can_share_servers, with_controller
from nearglue.experiments.files import read_json, write_json
from nearglue.experiments.presets import preset
from nearglue.experiments.studies.protocol import Run, paper_run
from nearglue.settings import Settings, by_side


@dataclass(frozen=True, eq=False)
class Cell:
    """One entry of a table: a search that is repeated with the seeds 0, 1, 2 and so on."""

    task: str
    agent: str
    runs: int
    settings: Settings = field(default_factory=dict)
    generations: int | None = None

    def sides(self) -> tuple[Settings, Settings]:
        given = by_side(self.settings)
        return given["env"], preset(self.task, self.agent) | given["agent"]

    def folder_name(self, device: Device = "cpu") -> str:
        """Changes with anything that changes the runs, so that stale ones are never taken for fresh."""
        identity = self.task, self.agent, [sorted(side.items()) for side in self.sides()], self.generations
        digest = hashlib.sha256(repr([version("nearglue"), identity]).encode()).hexdigest()[:8]
        tag = [] if device == "cpu" else [device]
        return "_".join([*(Path(name.rpartition(":")[2]).name for name in (self.task, self.agent)), digest, *tag])


class Lab:
    """`runs` replaces every cell's own number of runs."""

    def __init__(self, folder: Path, runs: int | None, crew: Crew, device: Device) -> None:
        self.folder, self.runs, self.crew, self.device = folder, runs, crew, device
        self.measured: dict[Cell, list[Run]] = {}

    def measure(self, title: str, cells: Iterable[Cell]) -> dict[Cell, list[Run]]:
        """The runs of each cell, made now unless the folder has them already."""
        paths = {cell: self._paths(cell) for cell in cells}
        wanted = {path: (cell, seed) for cell, own in paths.items() for seed, path in enumerate(own)}
        # Runs of one task and agent go together, since each new pair costs a start and a compilation.
        missing = sorted((path for path in wanted if not path.exists()), key=lambda path: path.parent.name)
        names = sorted({name for cell in paths for name in (cell.task, cell.agent)})
        calls = [
            ((names.index(cell.task), names.index(cell.agent)), cell, seed, self.device)
            for cell, seed in map(wanted.__getitem__, missing)
        ]

        def finished(index: int, outcome: Callable[[], Run]) -> None:
            write_json(missing[index], asdict(outcome()))

        parcel = Parcel.pack(names, [cell.settings for cell in paths])
        self.crew.carry_out(title, parcel, _make_run, calls, finished, len(wanted) - len(missing))
        runs = {cell: [Run(**read_json(path)) for path in own] for cell, own in paths.items()}
        self.measured |= runs
        return runs

    def _paths(self, cell: Cell) -> list[Path]:
        folder = self.folder / "runs" / cell.folder_name(self.device)
        folder.mkdir(parents=True, exist_ok=True)
        return [folder / f"{seed}.json" for seed in range(self.runs or cell.runs)]


def _make_run(workshop: Workshop, pair: tuple[int, int], cell: Cell, seed: int, device: Device) -> Run:
    """A run's two servers keep one core busy between them."""

    def work(controller: Controller) -> Run:
        controller.init(seed, *cell.sides(), threads=1, device=device)
        return paper_run(controller, cell.generations)

    return with_controller(workshop, pair, "rollout", can_share_servers(cell.task, cell.agent), work)
