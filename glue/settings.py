"""Settings are keyword arguments. This checks their names, and turns a bad value into one line."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from nearglue.errors import NearglueError, unknown_name

Settings = dict[str, Any]


def plain_defaults(factory: Callable[..., Any]) -> Settings:
    """The defaults that a run folder can record, and give back unchanged."""
    parameters = inspect.signature(factory).parameters.values()
    plain = int, float, bool, str, type(None)
    return {p.name: p.default for p in parameters if type(p.default) in plain and p.kind is not p.POSITIONAL_ONLY}


def by_side(settings: Settings) -> dict[str, Settings]:
    """Sort settings named `env.KEY` and `agent.KEY` into one dict for each side."""
    sides: dict[str, Settings] = {"env": {}, "agent": {}}
    for name, value in settings.items():
        side, _, key = name.partition(".")
        if side not in sides or not key:
            bare = name.rpartition(".")[2]
            raise NearglueError(f"the setting {name!r} must name its side, as in agent.{bare} or env.{bare}")
        sides[side][key] = value
    return sides


def split_settings(
    side: str, factory: Callable[..., Any] | None, given: Settings, host_names: Collection[str]
) -> tuple[Settings, Settings]:
    """Return the factory's arguments, with its plain defaults written out, and the host's settings.

    A name that both know is the factory's. An instance has no factory, and so takes no arguments.
    """
    everything = inspect.signature(factory).parameters.values() if factory else ()
    named = {p.name: p for p in everything if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in everything)
    arguments = plain_defaults(factory) if factory else {}
    for name, value in given.items():
        if name in named or (takes_any and name not in host_names):
            arguments[name] = value
        elif name not in host_names:
            raise unknown_name("setting", f"{side}.{name}", [f"{side}.{valid}" for valid in [*named, *host_names]])
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise NearglueError(f"the setting {side}.{name} has no default, so it needs a value")
    return arguments, {name: value for name, value in given.items() if name not in arguments}


@contextmanager
def explained(prefix: str = "") -> Iterator[None]:
    """Report pydantic's first complaint as one line."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        raise NearglueError(f"bad value {fault['input']!r} for {prefix}{name}: {fault['msg']}") from None
