"""Tasks and agents, packed with their files for machines that may not see the user's disk."""

import hashlib
import io
import os
import pickle
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn, Self

import cloudpickle

from nearglue import registry
from nearglue.cluster.user_files import UserFiles, texts_in
from nearglue.errors import NearglueError
from nearglue.protocol.watchdog import LIMIT_VARIABLE


class Delivery(NamedTuple):
    """`targets` are for child servers that work in `directory`."""

    targets: list[object]
    directory: str


@dataclass(frozen=True)
class Parcel:
    """A target is a name or a pickle. Paths are those of the user's machine, which is `host`."""

    targets: list[str | bytes]
    code: dict[Path, bytes]
    data: dict[Path, bytes]
    roots: list[Path]
    directory: Path
    host: str
    variables: dict[str, str]

    @classmethod
    def pack(cls, targets: Sequence[object], settings: object = ()) -> Self:
        """`settings` is searched for the names of files."""
        folders = [str(path.parent) for path in map(_file_of, targets) if path]
        files = UserFiles([*sys.path, *folders, str(Path.cwd())])
        packed = [_packed(target, files) for target in targets]
        files.add_texts(texts_in(settings))
        variables = {name: value for name, value in os.environ.items() if name == LIMIT_VARIABLE}
        return cls(packed, files.code, files.data, sorted(files.roots), Path.cwd(), socket.gethostname(), variables)

    def digest(self) -> str:
        """Changes when the user's modules do."""
        return hashlib.sha256(b"\0".join(sorted(self.code.values()))).hexdigest()

    def deliver(self, mirror: Path | None) -> Delivery:
        """Use the user's own files if this machine has them, or there is no `mirror` to copy them into."""
        top = Path("/") if mirror is None or self._is_here() else mirror

        def moved(path: Path) -> Path:
            return top / path.relative_to("/")

        if top == mirror and not top.exists():
            moved(self.directory).mkdir(parents=True)
            for path, content in (self.data | self.code).items():
                moved(path).parent.mkdir(parents=True, exist_ok=True)
                moved(path).write_bytes(content)
        roots, targets = [str(moved(root)) for root in self.roots], list[object]()
        for target in self.targets:
            file = _file_of(target)
            here = f"{moved(file)}:{str(target).rpartition(':')[2]}" if file else target
            targets.append(_Sealed(here, roots, top == mirror, self.variables))
        return Delivery(targets, str(moved(self.directory)))

    def _is_here(self) -> bool:
        try:
            same_code = all(path.read_bytes() == content for path, content in self.code.items())
            return same_code and self.directory.is_dir() and all(path.exists() for path in self.data)
        except OSError:
            return False


class _Sealed:
    """Becomes the target when a child server unpickles it, so that a worker itself imports no user code."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        return _unseal, self._contents


def _unseal(target: str | bytes, roots: list[str], mirrored: bool, variables: dict[str, str]) -> object:
    # A mirror holds only modules that the user's code does import; the user's own folders may hold anything.
    sys.path[:] = [*roots, *sys.path] if mirrored else [*sys.path, *roots]
    os.environ.update(variables)
    try:
        return target if isinstance(target, str) else pickle.loads(target)
    except Exception as error:
        fault = NearglueError(f"your class or object cannot be loaded on a worker: {error!r}")

        def refuse(**settings: object) -> NoReturn:
            raise fault

        return refuse


def _file_of(target: object) -> Path | None:
    source = registry.name_of(target).rpartition(":")[0] if isinstance(target, str) else ""
    return Path(source) if source.endswith(".py") else None


def _packed(target: object, files: UserFiles) -> str | bytes:
    if not isinstance(target, str):
        pickled = io.BytesIO()
        try:
            _NotingPickler(pickled, files).dump(target)
        except Exception as error:
            name = registry.name_of(target)
            raise NearglueError(f"{name} cannot be sent to a worker ({error}); pass a factory") from None
        return pickled.getvalue()
    if file := _file_of(target):
        files.add_source(file)
    else:
        files.add_module(target.removeprefix(registry.GYM_PREFIX).rpartition(":")[0])
    return registry.name_of(target)


class _NotingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that the pickle refers to, and what the code inside it imports."""

    def __init__(self, file: io.BytesIO, files: UserFiles) -> None:
        super().__init__(file)
        self._files = files

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, ModuleType):
            self._files.add_module(value.__name__)
        elif isinstance(value, type | FunctionType):
            self._files.add_module(value.__module__ or "")
        elif isinstance(value, CodeType):
            self._files.add_code(value, Path(value.co_filename).absolute().parent)
        return super().reducer_override(value)
