"""RL-Glue 3's messages as bytes: a code, the payload's length, and the payload, all big-endian."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from nearglue.errors import NearglueError

HEADER = struct.Struct(">ii")
MAX_ITEMS = 1_000_000  # in each array of a value; the C codec exits beyond this
MAX_STRING_BYTES = 16 * 2**20

_COUNTS = struct.Struct(">iii")
_ITEM_BYTES = 4, 8, 1
_NUMBERS = {"i": struct.Struct(">i"), "I": struct.Struct(">I"), "d": struct.Struct(">d")}
_LARGEST = {"i": 4, "I": 4, "d": 8, "s": 4 + MAX_STRING_BYTES, "v": _COUNTS.size + MAX_ITEMS * sum(_ITEM_BYTES)}


class Value(NamedTuple):
    """An observation or an action. The arrays stay as they travel, so that relaying them changes no bit."""

    ints: bytes = b""
    doubles: bytes = b""
    chars: bytes = b""

    @property
    def counts(self) -> tuple[int, int, int]:
        return len(self.ints) // 4, len(self.doubles) // 8, len(self.chars)


class Role(IntEnum):
    """The code of a client's first message."""

    experiment = 1
    agent = 2
    environment = 3


class Call(NamedTuple):
    """A layout has a letter per field: int, unsigned Int, double, string or value."""

    name: str
    code: int
    request: str
    reply: str


AGENT_INIT = Call("agent_init", 4, "s", "")
AGENT_START = Call("agent_start", 5, "v", "v")
AGENT_STEP = Call("agent_step", 6, "dv", "v")
AGENT_END = Call("agent_end", 7, "d", "")
AGENT_CLEANUP = Call("agent_cleanup", 8, "", "")
AGENT_MESSAGE = Call("agent_message", 10, "s", "s")
ENV_INIT = Call("env_init", 11, "", "s")
ENV_START = Call("env_start", 12, "", "v")
ENV_STEP = Call("env_step", 13, "v", "idv")
ENV_CLEANUP = Call("env_cleanup", 14, "", "")
ENV_MESSAGE = Call("env_message", 19, "s", "s")
TERMINATE = Call("terminate", 35, "", "")
EXPERIMENT_CALLS = {
    call.code: call
    for call in [
        Call("RL_init", 20, "", "s"),
        Call("RL_start", 21, "", "vv"),
        Call("RL_step", 22, "", "idvv"),
        Call("RL_cleanup", 23, "", ""),
        Call("RL_return", 24, "", "d"),
        Call("RL_num_steps", 25, "", "i"),
        Call("RL_num_episodes", 26, "", "i"),
        Call("RL_episode", 27, "I", "i"),
        Call("RL_agent_message", 33, "s", "s"),
        Call("RL_env_message", 34, "s", "s"),
        TERMINATE,
        Call("RL_env_start", 36, "", "v"),
        Call("RL_env_step", 37, "v", "idv"),
        Call("RL_agent_start", 38, "v", "v"),
        Call("RL_agent_step", 39, "dv", "v"),
        Call("RL_agent_end", 40, "d", ""),
    ]
}


class MalformedError(NearglueError):
    """The bytes do not fit the layout."""


def encode(code: int, layout: str = "", fields: Sequence[Any] = ()) -> bytes:
    parts: list[bytes] = []
    for kind, field in zip(layout, fields, strict=True):
        if kind == "v":
            parts += _COUNTS.pack(*field.counts), *field
        elif kind == "s":
            parts += _NUMBERS["i"].pack(len(field)), field
        else:
            parts.append(_NUMBERS[kind].pack(field))
    payload = b"".join(parts)
    return HEADER.pack(code, len(payload)) + payload


def check_length(layout: str, length: int) -> None:
    """Judge a payload by its header, before waiting for it or making room for it."""
    largest = sum(_LARGEST[kind] for kind in layout)
    if not 0 <= length <= largest:
        raise MalformedError(f"it declares {length:,} bytes, and may have from 0 to {largest:,}")


def decode(layout: str, payload: bytes) -> list[Any]:
    position = 0

    def take(size: int) -> bytes:
        nonlocal position
        if not 0 <= size <= len(payload) - position:
            raise MalformedError(f"a field needs {size:,} bytes where {len(payload) - position:,} are left")
        position += size
        return payload[position - size : position]

    fields: list[Any] = []
    for kind in layout:
        if kind == "v":
            counts = _COUNTS.unpack(take(_COUNTS.size))
            if min(counts) < 0 or max(counts) > MAX_ITEMS:
                raise MalformedError(f"a value has the counts {counts}, and each may be from 0 to {MAX_ITEMS:,}")
            fields.append(Value(*[take(count * size) for count, size in zip(counts, _ITEM_BYTES, strict=True)]))
        elif kind == "s":
            fields.append(take(*_NUMBERS["i"].unpack(take(4))))
        else:
            fields += _NUMBERS[kind].unpack(take(_NUMBERS[kind].size))
    if position < len(payload):
        raise MalformedError(f"its fields fill only {position:,} of its {len(payload):,} bytes")
    return fields


def as_text(string: bytes) -> str:
    return string.decode(errors="replace")
