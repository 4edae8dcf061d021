"""What is installed."""

import inspect
from typing import NamedTuple

from nearglue import registry
from nearglue.errors import unknown_name
from nearglue.settings import Settings, plain_defaults


class Entry(NamedTuple):
    role: str
    name: str
    summary: str
    settings: Settings


def catalogue(name: str | None = None) -> list[Entry]:
    """Every registered task and agent with its own settings' defaults, or only the one named."""
    roles: tuple[registry.Role, ...] = "task", "agent"
    known = [(role, each) for role in roles for each in registry.names(role)]
    chosen = [(role, each) for role, each in known if name in (None, each)]
    if name is not None and not chosen:
        raise unknown_name("task or agent", name, [each for _, each in known])
    return [_entry(role, each) for role, each in chosen]


def _entry(role: registry.Role, name: str) -> Entry:
    try:
        source = registry.load_registered(role, name)
    except Exception as error:  # one broken plug-in must not hide the rest
        return Entry(role, name, f"Cannot be loaded: {error}", {})
    summary = (inspect.getdoc(source) or "").partition("\n")[0]
    return Entry(role, name, summary, plain_defaults(source) if callable(source) else {})
