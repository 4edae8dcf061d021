"""Finds tasks, agents, policy kinds and models by name: entry points, `FILE.py:Name` and `module:Name`."""

import hashlib
import importlib
import re
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from nearglue.errors import NearglueError, unknown_name

Role = Literal["task", "agent", "policy", "model"]

GYM_PREFIX = "gym:"
_GROUPS = {
    "task": "nearglue.tasks",
    "agent": "nearglue.agents",
    "policy": "nearglue.policies",
    "model": "nearglue.models",
}


@cache
def _entries(role: Role) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=_GROUPS[role])}


def names(role: Role, within: str = "") -> list[str]:
    """The installed names, or only those that one package provides."""
    return sorted(name for name, entry in _entries(role).items() if entry.module.startswith(within))


@cache
def load_registered(role: Role, name: str) -> Any:
    """Load an installed name and nothing else, so this is safe for names that a peer chose."""
    if name not in _entries(role):
        raise unknown_name(role, name, names(role))
    return _entries(role)[name].load()


def check_name(role: Role, target: object) -> None:
    """Refuse a misspelt name at once, without importing anything."""
    if isinstance(target, str) and ":" not in target and target not in _entries(role):
        check_spelling(role, target)
        raise unknown_name(role, target, names(role))


def check_spelling(role: Role, name: str) -> None:
    """Refuse a file or a Gymnasium id that is written as if it were an installed name."""
    if name.endswith(".py"):
        raise NearglueError(f"name the class too, as in {name}:MyClass")
    if role == "task" and re.search(r"-v\d+$", name):
        raise NearglueError(f"unknown task {name!r}; for a Gymnasium task, write {GYM_PREFIX}{name}")


def name_of(target: object) -> str:
    """The name for the records: files absolute, and Python objects in angle brackets."""
    if not isinstance(target, str):
        return f"<{getattr(target, '__name__', type(target).__name__)}>"
    source, _, attribute = target.rpartition(":")
    if source.endswith(".py"):
        return f"{Path(source).expanduser().resolve()}:{attribute}"
    return target


def load(role: Role, target: object) -> Any:
    """The class, factory or instance that a user means. Never pass it a name that came from a peer."""
    if not isinstance(target, str):
        return target
    source, _, attribute = target.rpartition(":")
    if not source:
        check_name(role, target)
        return load_registered(role, target)
    module = _import_file(Path(source).expanduser().resolve()) if source.endswith(".py") else import_module(source)
    if not hasattr(module, attribute):
        raise unknown_name(f"name in {source}:", attribute, [name for name in vars(module) if name[0] != "_"])
    return getattr(module, attribute)


def import_module(name: str) -> ModuleType:
    """Import a module that is installed or lies in the working directory."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise NearglueError(f"{name!r} is neither the name of a module nor a file that ends in .py")
    _search_last(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # The module exists, and one of its own imports failed.
        raise NearglueError(f"there is no module named {name!r}") from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise NearglueError(f"there is no file {path}")
    # Named after its content too, so that a notebook sees edits.
    digest = hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:8]
    name = f"{path.stem}_{digest}"
    if name not in sys.modules:
        _search_last(path.parent)
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search_last(folder: Path) -> None:
    """Let user code import its neighbours, without their names hiding installed packages."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
