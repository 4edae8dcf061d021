"""Settings, grids and seeds as they are written on the command line."""

import json
import re
from contextlib import suppress
from typing import Any

from nearglue.errors import NearglueError

MAX_RUNS = 100_000

_WORDS = {"true": True, "false": False, "null": None, "None": None, "True": True, "False": False}


def parse_value(text: str) -> Any:
    """JSON, with Python's spellings too; anything else is a string."""
    if text in _WORDS:
        return _WORDS[text]
    for parse in int, float, json.loads:
        try:
            return parse(text)
        except (ValueError, RecursionError):
            continue
    return text


def value_text(value: Any) -> str:
    """What `parse_value` reads as this value. Text that would pass for something else has quotes."""
    if isinstance(value, str) and value and parse_value(value) == value:
        return value
    from nearglue.experiments.exact_json import tagged

    return repr(value) if isinstance(value, float) else json.dumps(tagged(value), separators=(",", ":"))


def parse_grid(axes: list[str] | None) -> dict[str, list[Any]]:
    grid = {}
    for axis in axes or []:
        name, equals, text = map(str.strip, axis.partition("="))
        if not equals or not text:
            raise NearglueError(f"--grid needs SIDE.KEY=VALUES, as in agent.population=50,100, not {axis!r}")
        if name in grid:
            raise NearglueError(f"--grid names {name} twice: give all its values at once, with commas between them")
        grid[name] = _parse_values(text)
    return grid


def _parse_values(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        return list(json.loads(f"[{text}]"))  # whose values may hold commas
    parts = [part.strip() for part in text.split(",")]
    if not all(parts):
        raise NearglueError(f"--grid has an empty value in {text!r}")
    return [*map(parse_value, parts)]


def parse_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,19})(?:-(\d{1,19}))?\s*", part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise NearglueError(f"--seeds needs numbers or rising ranges, as in 0-9 or 1,4,10-12, not {text!r}")
        first, last = int(found[1]), int(found[2] or found[1])
        if len(seeds) + last - first >= MAX_RUNS:
            raise NearglueError(f"a study may have at most {MAX_RUNS:,} runs, and --seeds {text} gives more")
        seeds += range(first, last + 1)
    return seeds
