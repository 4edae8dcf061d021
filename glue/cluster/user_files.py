"""Finds the files that a user's code needs beside it: the modules that it imports, and the data that it names."""

import dis
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType

LARGEST_DATA_BYTES = 10 << 20

_INSTALLED = {"site-packages", "dist-packages"}
_ON_EVERY_WORKER = sys.stdlib_module_names | {"nearglue", "__main__"}


class UserFiles:
    """Modules are looked for in `search`, and `roots` has the folders where some were found. No code is run."""

    def __init__(self, search: Sequence[str]) -> None:
        self._search = [os.path.abspath(folder) for folder in search]  # noqa: PTH100
        self._asked: set[tuple[str, bool]] = set()
        self.code: dict[Path, bytes] = {}
        self.data: dict[Path, bytes] = {}
        self.roots: set[Path] = set()

    def add_source(self, path: Path) -> None:
        if path in self.code or not path.is_file():
            return
        self.code[path] = path.read_bytes()
        with suppress(SyntaxError, ValueError):  # whoever imports it will say so
            self.add_code(compile(self.code[path], path, "exec"), path.parent)

    def add_code(self, code: CodeType, *folders: Path) -> None:
        """Imports count wherever they stand, so also those inside a function."""
        texts = []
        for instruction in _instructions(code):
            if instruction.opname == "IMPORT_NAME":
                self.add_module(instruction.argval)
            elif instruction.opcode in dis.hasconst:
                texts += texts_in(instruction.argval)
        self.add_texts(texts, *folders)

    def add_module(self, name: str, imported: bool = True) -> None:
        """A package comes whole. A folder without `__init__.py` counts as one only if it is `imported`."""
        top = name.partition(".")[0]
        if not top.isidentifier() or top in _ON_EVERY_WORKER or (top, imported) in self._asked:
            return
        self._asked.add((top, imported))
        spec = PathFinder.find_spec(top, self._search)
        if spec is None or not (spec.origin or imported):
            return
        for place in map(Path, list(spec.submodule_search_locations or [str(spec.origin)])):
            if not _INSTALLED & set(place.parts):
                self.roots.add(place.parent)
                for path in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
                    self.add_source(path)

    def add_texts(self, texts: Iterable[str], *folders: Path) -> None:
        """A text may name a module, as an entry point does, or a file by a relative path."""
        names = [text for text in set(texts) if text and text.isprintable() and not text.startswith("/")]
        for name in names:
            self.add_module(name.partition(":")[0], imported=False)
        bases = {Path.cwd(), *folders}
        bases |= {base / name for base in bases for name in names if os.path.isdir(base / name)}  # noqa: PTH112
        for path in {Path(os.path.normpath(base / name)) for base in bases for name in names}:
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= LARGEST_DATA_BYTES:
                    self.data[path] = path.read_bytes()


def texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        return texts_in(list(value.values()))
    if isinstance(value, list | tuple | frozenset):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
