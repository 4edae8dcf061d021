"""Files that are whole or absent, whenever the writer is stopped."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

from nearglue.errors import NearglueError
from nearglue.protocol.encoding import decode, encode


def partial_name(name: str) -> str:
    """What a file is called until it is whole."""
    return f".{name}.partial"


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(partial_name(path.name))
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_packed(path: Path, value: Any) -> None:
    """The protocol's encoding, in gzip for the sake of its checksum."""
    write_atomically(path, gzip.compress(encode(value), compresslevel=1, mtime=0))


def read_packed(path: Path) -> Any:
    data = path.read_bytes()
    try:
        return decode(gzip.decompress(data))
    except (gzip.BadGzipFile, zlib.error, EOFError, NearglueError) as error:
        raise NearglueError(f"{path} is damaged: {error}") from None
