"""Files that are whole or absent, whenever the writer is stopped."""

import gzip
import json
import os
import zlib
from pathlib import Path
from typing import Any

import pydantic_core

from nearglue.errors import NearglueError
from nearglue.protocol.encoding import decode, encode


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    """Standard JSON has no infinity, so it is written as Python's `json` module reads it back."""
    data = pydantic_core.to_json(value, indent=2, inf_nan_mode="constants", fallback=lambda array: array.tolist())
    write_atomically(path, data + b"\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise NearglueError(f"{path} is damaged: {error}") from None


def write_packed(path: Path, value: Any) -> None:
    """The protocol's encoding, in gzip for the sake of its checksum."""
    write_atomically(path, gzip.compress(encode(value), compresslevel=1, mtime=0))


def read_packed(path: Path) -> Any:
    data = path.read_bytes()
    try:
        return decode(gzip.decompress(data))
    except (gzip.BadGzipFile, zlib.error, EOFError, NearglueError) as error:
        raise NearglueError(f"{path} is damaged: {error}") from None
