"""A run's folder. `docs/runs.md` describes each file."""

import csv
import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import Field, ValidationError
from pydantic.dataclasses import dataclass

from nearglue import registry
from nearglue.arrays import Floats
from nearglue.contract import Device, TaskSpec
from nearglue.errors import NearglueError
from nearglue.experiments.files import read_json, write_json
from nearglue.files import partial_name, read_packed, write_packed
from nearglue.population import Population
from nearglue.protocol.connection import Message
from nearglue.series_champion import SeriesChampion
from nearglue.settings import Settings

if TYPE_CHECKING:
    from nearglue.policy import Policy

FORMAT = 1
RECORD, HISTORY, RESULT = "run.json", "history.csv", "result.json"
CHECKPOINT, CHAMPION, LOCK = "checkpoint.msgpack.gz", "champion.msgpack.gz", ".lock"
REPORT, ANIMATION = "report.html", "animation.gif"
PREVIOUS, STUDY = "checkpoint.previous.msgpack.gz", "study.json"


class NewerFormatError(NearglueError):
    """The file is sound, and a later release wrote it."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A run stops at whichever it reaches first."""

    generations: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)
    target: float | None = Field(default=None, ge=float("-inf"))  # the bound refuses NaN


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """All that is needed to repeat or continue a run. `directory` is where the user's own code ran, if any did.

    `given` has each side's settings that were no defaults, and `command` what repeats a run that `run` did not begin.
    """

    format: int = FORMAT
    task: str
    agent: str
    seed: int
    budget: Budget
    env_settings: Settings
    agent_settings: Settings
    coupling: str
    device: Device = "cpu"
    env_at: str | None = None
    agent_at: str | None = None
    directory: str | None = None
    start_from: str | None = None
    given: dict[str, Settings] | None = None
    command: str | None = None
    versions: dict[str, str]


@dataclass
class Progress:
    """Where a run stands: the latest row of its history, time and invalid fitnesses so far, and any stop.

    `target` is the one that was in force for that row, since a resumed run may have another.
    """

    row: dict[str, int | float] = Field(default_factory=dict)
    seconds: float = 0.0
    invalid: int = 0
    stop: str | None = None
    target: float | None = None

    @property
    def generation(self) -> int:
        return int(self.row.get("generation", 0))


def folder_stem(task: str, agent: str) -> str:
    return "-".join(re.sub(r"[^\w-]+", "-", name.rpartition(":")[2]).strip("-")[:60] for name in (task, agent))


class RunFolder:
    """`losses` has a sentence if `read_checkpoint` had to pass over a damaged one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.losses: list[str] = []

    @classmethod
    def named_after(cls, task: str, agent: str) -> "RunFolder":
        """Make a new folder under `runs/`."""
        stem = f"{folder_stem(task, agent)}-{time.strftime('%Y%m%d-%H%M%S')}"
        for attempt in count(1):
            folder = cls(Path("runs", stem if attempt == 1 else f"{stem}-{attempt}"))
            try:
                folder.path.mkdir(parents=True)
                break
            except FileExistsError:
                if not folder.path.exists():  # `runs` itself is in the way
                    raise
        return folder

    def refuse_if_used(self, first_file: str = RECORD) -> None:
        harmless = {LOCK, partial_name(first_file)}  # left by a run that was killed before it had begun
        if self.path.exists() and (not self.path.is_dir() or {file.name for file in self.path.iterdir()} - harmless):
            advice = "resume it, or choose" if (self.path / RECORD).exists() else "choose"
            raise NearglueError(f"{self.path} already exists and is not an empty folder: {advice} another")

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise NearglueError(f"another process is running {self.path}") from None
        try:
            yield
        finally:
            lock.release()

    def write_record(self, record: RunRecord) -> None:
        write_json(self.path / RECORD, asdict(record))

    def read_record(self) -> RunRecord:
        if (self.path / STUDY).is_file():
            raise NearglueError(f"{self.path} is a study: its runs are in runs/, and its own command continues it")
        if not (self.path / RECORD).is_file():
            raise NearglueError(f"{self.path} is not a run folder: it has no {RECORD}")
        record = read_json(self.path / RECORD)
        with self.reading(RECORD, record):
            return RunRecord(**record)

    def append_history(self, row: dict[str, float]) -> None:
        path, line = self.path / HISTORY, io.StringIO()
        with self._writing(), path.open("a+", encoding="utf-8", newline="") as file:
            file.seek(0)
            header = next(csv.reader([file.readline()]))
            writer = csv.DictWriter(line, header or list(row), extrasaction="ignore", lineterminator="\n")
            if not header:
                writer.writeheader()
            writer.writerow(row)
            file.write(line.getvalue())

    def read_history(self) -> dict[str, Floats]:
        """By column. A row that is still being written is left out."""
        path = self.path / HISTORY
        try:
            lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
            header, *rows = csv.reader(lines or [""])
            table = np.array([[cell or "nan" for cell in row] for row in rows], np.float64)
            return dict(zip(header, table.T, strict=True)) if rows else {}
        except (ValueError, csv.Error) as error:
            raise NearglueError(f"{path} is damaged: {error}") from None

    def rewind(self, generation: int) -> None:
        """Drop what was written after this generation's checkpoint; a resumed run writes it again."""
        with (self.path / HISTORY).open("a+b") as file:
            file.seek(0)
            wanted = generation + 1 if generation else 0
            lengths = [len(line) for line in islice(file, wanted) if line.endswith(b"\n")]
            if len(lengths) < wanted:
                raise NearglueError(f"{file.name} is damaged: it ends before the checkpoint's generation {generation}")
            for outdated in RESULT, REPORT, ANIMATION:
                (self.path / outdated).unlink(missing_ok=True)
            if self.losses:  # or it would take the place of the sound one
                (self.path / CHECKPOINT).unlink(missing_ok=True)
            file.truncate(sum(lengths))

    def write_checkpoint(self, progress: Progress, state: Message, champion: Message | None, spec: TaskSpec) -> None:
        with self._writing(), (self.path / HISTORY).open("ab") as history:
            os.fsync(history.fileno())  # a checkpoint must never be ahead of the history
        if champion:
            spaces = TaskSpec(spec.observation_space, spec.action_space).to_message()
            saved = {"series": champion} if spec.series else {"network": champion, "spec": spaces}
            self._write_packed(CHAMPION, saved)
        self._write_packed(CHECKPOINT, {"progress": vars(progress), "state": state}, self.path / PREVIOUS)

    def _write_packed(self, name: str, content: Message, previous: Path | None = None) -> None:
        with self._writing():
            write_packed(self.path / name, {"format": FORMAT} | content, previous)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NearglueError(f"cannot write in {self.path}: {error.strerror}; mend that, and resume it") from None

    def read_checkpoint(self) -> tuple[Progress, Message | None]:
        """The latest that is sound."""
        names = [name for name in (CHECKPOINT, PREVIOUS) if (self.path / name).exists()]
        if not names:
            if (self.path / RESULT).exists():  # starting again would overwrite a finished run
                raise NearglueError(f"{self.path} is damaged: it has a result but no {CHECKPOINT}")
            return Progress(), None
        try:
            return self._read_checkpoint(names[0])
        except NearglueError as error:
            if len(names) == 1 or isinstance(error, NewerFormatError):
                raise
            progress, state = self._read_checkpoint(PREVIOUS)
            self.losses = [f"{error}; the run went on from the one before, of generation {progress.generation}"]
            return progress, state

    def _read_checkpoint(self, name: str) -> tuple[Progress, Message]:
        checkpoint = read_packed(self.path / name)
        with self.reading(name, checkpoint):
            progress, state = Progress(**checkpoint["progress"]), checkpoint["state"]
            if (progress.generation < 1 and progress != Progress()) or not isinstance(state, dict):
                raise ValueError("it has no generation, or no state")
            return progress, state

    def read_champion(self) -> tuple[Population, TaskSpec] | SeriesChampion:
        if not (self.path / CHAMPION).exists():
            raise NearglueError(f"{self.path} has no champion: its agent is a plain one, or no network has been scored")
        saved = read_packed(self.path / CHAMPION)
        with self.reading(CHAMPION, saved):
            if "series" in saved:
                return SeriesChampion.from_message(saved["series"])
            network, spec = Population.from_message(saved["network"]), TaskSpec.from_message(saved["spec"])
            network.checked_memory_size(spec.observations.width, spec.actions.width)
            return network, spec

    def write_result(self, result: dict[str, Any]) -> None:
        """Without the folder's own path, which would be wrong once it is moved."""
        write_json(self.path / RESULT, {name: value for name, value in result.items() if name != "run_dir"})

    def read_result(self) -> dict[str, Any] | None:
        """None while the run is unfinished."""
        return read_json(self.path / RESULT) if (self.path / RESULT).exists() else None

    @contextmanager
    def reading(self, name: str, content: Any) -> Iterator[None]:
        """Check a file's format number, and report in one line whatever its content then lacks."""
        path, found = self.path / name, content.get("format") if isinstance(content, dict) else None
        if type(found) is not int or found < 1:
            raise NearglueError(f"{path} is damaged: it has no format number")
        if found > FORMAT:
            raise NewerFormatError(f"{path} has format {found}, and this nearglue reads format {FORMAT}: upgrade it")
        try:
            yield
        except ValidationError as error:
            fault = error.errors()[0]
            raise NearglueError(f"{path} is damaged: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise NearglueError(f"{path} is damaged: {error!r}") from None


def agent_or_champion(agent: object) -> object:
    """The champion as an agent, if `agent` names a run folder and no installed agent."""
    if not isinstance(agent, str | Path) or agent in registry.names("agent") or not os.path.isdir(agent):  # noqa: PTH112
        return agent
    from nearglue.agent_side.champion import Champion

    folder = RunFolder(agent)
    folder.read_record()
    champion = folder.read_champion()
    if isinstance(champion, SeriesChampion):
        raise NearglueError(f"{folder.path} holds a forecaster, which cannot play: use load_champion or export")
    return Champion(*champion)


def load_champion(run_dir: str | os.PathLike[str]) -> "Policy | SeriesChampion":
    """A run's champion, with `reset()` and `act(observation)`; or that of a series, with `predict(horizon)`."""
    from nearglue.policy import Policy

    folder = RunFolder(run_dir)
    folder.read_record()
    champion = folder.read_champion()
    return champion if isinstance(champion, SeriesChampion) else Policy(*champion)
