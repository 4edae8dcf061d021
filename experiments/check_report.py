"""What a check found."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from nearglue import errors
from nearglue.errors import NearglueError

_OUR_FOLDERS = Path(errors.__file__).parent, Path(__file__).parent


@dataclass
class CheckReport:
    """`faults` is empty if all is well. `tried` says what was played, and `notes` what is merely worth knowing."""

    name: str
    role: str | None
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tried: str = ""

    @property
    def ok(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        count = len(self.faults)
        verdict = f"{count or 'no'} fault{'' if count == 1 else 's'}"
        lines = [f"fault: {fault}" for fault in self.faults] + [f"note: {note}" for note in self.notes]
        summary = f"{self.role or ''} {self.name}: {verdict}{self.tried and ' in ' + self.tried}"
        return "\n".join([*lines, summary.lstrip()])

    @contextmanager
    def catching(self, place: Callable[[], str]) -> Iterator[None]:
        """An exception ends the block and becomes a fault, with the user's part of its traceback."""
        try:
            yield
        except NearglueError as error:
            self.faults.append(f"{place()}: {' '.join(str(error).split())}")
        except Exception as error:
            self.faults.append(f"{place()}: {_with_user_frames(error)}")


def _with_user_frames(error: Exception) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != contextmanager.__code__.co_filename
        and not any(Path(frame.filename).is_relative_to(folder) for folder in _OUR_FOLDERS)
    ]
    return "".join(traceback.format_exception_only(error) + traceback.format_list(frames)).rstrip()
