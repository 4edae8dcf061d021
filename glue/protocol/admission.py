"""What a stranger's `init` may ask of a server. Text can name a file, a module or a host, so a peer chooses none."""

import inspect
import os
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter

from nearglue.contract import Threads
from nearglue.errors import NearglueError
from nearglue.protocol.addresses import IPC, PRIVATE_PREFIX, checked_address
from nearglue.protocol.connection import Message
from nearglue.protocol.encoding import encode
from nearglue.settings import Settings, explained, plain_defaults

_THREADS = TypeAdapter[int | None](Threads | None)


@dataclass(frozen=True)
class Admission:
    """`source` is the served class, factory or instance, and `own` has the settings that the server was given.

    Peers may give any value to the `allowed` settings. An agent with `env_at` connects nowhere else.
    """

    side: str
    source: Any
    own: Settings
    allowed: Collection[str] = ()
    env_at: str | None = None

    def check(self, arguments: Message, bound: str) -> None:
        """`bound` is the server's own address."""
        with explained("threads"):
            _THREADS.validate_python(arguments.get("threads"), strict=True)
        settings = arguments.get("settings") or {}
        if not isinstance(settings, dict):
            raise NearglueError("settings must be a map")
        for name, value in settings.items():
            if name not in self.allowed and not self._is_harmless(name, value):
                raise NearglueError(
                    f"a peer may not choose {self.side}.{name}, since text could name a file: "
                    f"start the server with --set {name}=VALUE, or with --allow {name}"
                )
        match arguments.get("environment"):
            case {"address": address}:
                self._check_destination(checked_address(address, keyed=True), bound)

    def _is_harmless(self, name: str, value: Any) -> bool:
        if inspect.isclass(self.source) and self.source.__module__.startswith("nearglue.agents."):
            return True  # none of our learners opens or imports what a setting names, and a substrate holds text
        parameters = _parameters(self.source)
        if name not in parameters and not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            return True  # it reaches no user code: the host takes it as a number, or refuses it by name
        present = (plain_defaults(self.source) | self.own).get(name)
        if encode(value) == encode(present):  # a resume sends every setting back
            return True
        if isinstance(value, str):
            return name in parameters and value in _choices(parameters[name].annotation)
        return not (_has_text(value) or isinstance(present, str))  # in place of a path, a number is an open file

    def _check_destination(self, address: str, bound: str) -> None:
        if self.env_at:
            if address != self.env_at:
                raise NearglueError(f"this agent was started for the environment at {self.env_at}, not at {address}")
        elif address.startswith(IPC) and not _is_known_socket(address, bound):
            raise NearglueError(
                f"a peer may not send the agent to {address}: bind both servers in one folder, "
                "or start the agent with --env-at"
            )


def _is_known_socket(address: str, bound: str) -> bool:
    """Whether it lies beside the agent's own, or is that of an environment which a run of this user started."""
    path = Path(os.path.realpath(address.removeprefix(IPC)))
    if bound.startswith(IPC) and path.parent == Path(bound.removeprefix(IPC)).resolve().parent:
        return True
    return path.match(f"{PRIVATE_PREFIX}*/environment") and path.exists() and path.parent.stat().st_uid == os.getuid()


def _parameters(source: Any) -> dict[str, inspect.Parameter]:
    if not callable(source):
        return {}
    try:
        return dict(inspect.signature(source, eval_str=True).parameters)
    except (NameError, AttributeError, TypeError):  # an annotation that only a type checker can read
        return dict(inspect.signature(source).parameters)


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if inspect.isclass(annotation) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _has_text(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_has_text, value.items() if isinstance(value, dict) else value))
    return isinstance(value, str | bytes)
