"""JSON files that are whole or absent."""

import json
from pathlib import Path
from typing import Any

from nearglue.errors import NearglueError
from nearglue.experiments.exact_json import tagged, untagged
from nearglue.files import write_atomically


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(tagged(value), indent=2, ensure_ascii=False, allow_nan=False)
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))  # a path need not be valid UTF-8


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes(), object_hook=untagged)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise NearglueError(f"{path} is damaged: {error}") from None
