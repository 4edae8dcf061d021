"""A study's folder: what it is a study of, and a run folder for each of its runs."""

import json
import math
import shutil
from dataclasses import fields
from pathlib import Path
from typing import Any

from nearglue.errors import NearglueError
from nearglue.experiments.exact_json import tagged
from nearglue.experiments.files import read_json, write_json
from nearglue.experiments.run_folder import FORMAT, REPORT, RESULT, STUDY, RunFolder
from nearglue.experiments.run_result import RunResult
from nearglue.experiments.sweeps.grid import Entry
from nearglue.files import partial_name, write_atomically

Files = dict[str, bytes]


class StudyFolder(RunFolder):
    """`common` is all that the runs share, and `code` a digest of the user's modules."""

    def check(self, common: dict[str, Any], code: str) -> list[str]:
        """Refuse a folder that holds anything else. Return warnings."""
        if not (self.path / STUDY).is_file():
            self.refuse_if_used(STUDY)
            return []
        saved = read_json(self.path / STUDY)
        with self.reading(STUDY, saved):
            for name in common.keys() | saved["common"].keys():
                before, now = (canonical(each.get(name)) for each in (saved["common"], common))
                if before != now:
                    raise NearglueError(
                        f"{self.path} holds a study whose {name} is {before}, not {now}: choose another folder"
                    )
            changed = saved["code"] != code
        return ["your code has changed since the study began, and runs from before were kept"] if changed else []

    def claim(self, common: dict[str, Any], code: str) -> None:
        if not (self.path / STUDY).exists():
            write_json(self.path / STUDY, {"format": FORMAT, "common": common, "code": code})

    def place_of(self, entry: Entry) -> Path:
        return self.path / "runs" / entry.folder_name()

    def is_finished(self, entry: Entry) -> bool:
        return all((self.place_of(entry) / name).exists() for name in (RESULT, REPORT))

    def receive(self, entry: Entry, files: Files) -> None:
        """A run from another machine appears whole, or not at all."""
        place = self.place_of(entry)
        arriving = place.with_name(partial_name(place.name))
        arriving.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(arriving / name, content)
        shutil.rmtree(place, ignore_errors=True)
        arriving.rename(place)

    def result_of(self, entry: Entry) -> RunResult:
        folder = RunFolder(self.place_of(entry))
        saved: dict[str, Any] = (folder.read_result() or {}) | {"run_dir": folder.path}
        saved |= {name: math.nan for name in ("score", "score_error") if saved.get(name) is None}
        with folder.reading(RESULT, {"format": FORMAT}):
            return RunResult(**{field.name: saved[field.name] for field in fields(RunResult)})


def canonical(value: Any) -> str:
    return json.dumps(tagged(value), sort_keys=True)
