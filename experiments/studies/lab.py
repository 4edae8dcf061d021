"""Repeats searches over seeds on all cores, and keeps each finished run, so that no run is made twice."""

import hashlib
import os
import threading
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from nearglue.controller import Controller
from nearglue.cores import usable_cores
from nearglue.experiments.files import read_json, write_json
from nearglue.experiments.presets import preset
from nearglue.experiments.progress_bar import progress_bar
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

    def folder_name(self) -> str:
        """Changes with anything that changes the runs, so that stale ones are never taken for fresh."""
        identity = self.task, self.agent, [sorted(side.items()) for side in self.sides()], self.generations
        digest = hashlib.sha256(repr([version("nearglue"), identity]).encode()).hexdigest()[:8]
        return "_".join([*(Path(name.rpartition(":")[2]).name for name in (self.task, self.agent)), digest])


class Lab:
    """`runs` replaces every cell's own number of runs."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        runs: int | None = None,
        workers: int | None = None,
        progress: bool = False,
    ) -> None:
        self.folder, self.runs = Path(folder).expanduser(), runs
        self.workers, self.progress = workers or usable_cores(), progress
        self.measured: dict[Cell, list[Run]] = {}

    def measure(self, title: str, cells: Iterable[Cell]) -> dict[Cell, list[Run]]:
        """The runs of each cell, made now unless the folder has them already."""
        paths = {cell: self._paths(cell) for cell in cells}
        missing = {cell: [seed for seed, path in enumerate(own) if not path.exists()] for cell, own in paths.items()}
        total, queue = sum(map(len, paths.values())), _Queue(missing)
        with progress_bar(title, self.progress) as update, ThreadPoolExecutor(self.workers) as pool:
            workers = [pool.submit(self._work, queue, paths) for _ in range(self.workers)]
            try:
                while (state := wait(workers, 0.2, FIRST_EXCEPTION)).not_done and not any(
                    w.exception() for w in state.done
                ):
                    update(total - queue.unfinished, total, queue.latest)
            finally:
                queue.abandoned = True
        for worker in workers:
            worker.result()
        runs = {cell: [Run(**read_json(path)) for path in own] for cell, own in paths.items()}
        self.measured |= runs
        return runs

    def _paths(self, cell: Cell) -> list[Path]:
        folder = self.folder / "runs" / cell.folder_name()
        folder.mkdir(parents=True, exist_ok=True)
        return [folder / f"{seed}.json" for seed in range(self.runs or cell.runs)]

    def _work(self, queue: "_Queue", paths: dict[Cell, list[Path]]) -> None:
        """A worker has its own two servers, which keep one core busy between them."""
        for cell in iter(queue.choose_cell, None):
            with Controller(cell.task, cell.agent) as controller:
                for seed in iter(lambda: queue.take_seed(cell), None):  # noqa: B023
                    controller.init(seed, *cell.sides(), threads=1)
                    run = paper_run(controller, cell.generations, abandoned=lambda: queue.abandoned)
                    if run is not None:
                        write_json(paths[cell][seed], asdict(run))
                        queue.finish()


class _Queue:
    """Workers spread over the cells and stay with one, since each new cell costs a start and a compilation."""

    def __init__(self, missing: dict[Cell, list[int]]) -> None:
        self._seeds = {cell: deque(seeds) for cell, seeds in missing.items()}
        self._workers: Counter[Cell] = Counter()
        self._lock = threading.Lock()
        self.unfinished, self.latest, self.abandoned = sum(map(len, missing.values())), "", False

    def choose_cell(self) -> Cell | None:
        with self._lock:
            open_cells = [cell for cell, seeds in self._seeds.items() if seeds]
            if self.abandoned or not open_cells:
                return None
            cell = max(open_cells, key=lambda cell: len(self._seeds[cell]) / (1 + self._workers[cell]))
            self._workers[cell] += 1
            return cell

    def take_seed(self, cell: Cell) -> int | None:
        with self._lock:
            self.latest = f"{cell.agent} on {cell.task}"
            return self._seeds[cell].popleft() if self._seeds[cell] and not self.abandoned else None

    def finish(self) -> None:
        with self._lock:
            self.unfinished -= 1
