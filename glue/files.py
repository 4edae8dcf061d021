"""Files that are whole or absent, whenever the writer is stopped."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

from nearglue.errors import NearglueError
from nearglue.protocol.encoding import MAX_MESSAGE_BYTES, decode, encode

MAX_PACKED_BYTES = 2 * MAX_MESSAGE_BYTES  # once unzipped; a small file could otherwise fill the memory


def partial_name(name: str) -> str:
    """What a file is called until it is whole."""
    return f".{name}.partial"


def write_atomically(path: Path, data: bytes, previous: Path | None = None) -> None:
    """The file that it replaces becomes `previous`, once the new one is safely on the disk."""
    partial = path.with_name(partial_name(path.name))
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if previous and path.exists():
            path.replace(previous)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_packed(path: Path, value: Any, previous: Path | None = None) -> None:
    """The protocol's encoding, in gzip for the sake of its checksum."""
    write_atomically(path, gzip.compress(_within_limit(encode(value)), compresslevel=1, mtime=0), previous)


def read_packed(path: Path) -> Any:
    try:
        with gzip.open(path) as file:
            return decode(_within_limit(file.read(MAX_PACKED_BYTES + 1)))
    except (gzip.BadGzipFile, zlib.error, EOFError, NearglueError) as error:
        raise NearglueError(f"{path} is damaged: {error}") from None


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_PACKED_BYTES:
        raise NearglueError(f"a saved file may hold at most {MAX_PACKED_BYTES >> 20} MiB")
    return data
