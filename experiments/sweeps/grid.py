"""The runs that seeds and a grid stand for."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice, product
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from nearglue.contract import Seed
from nearglue.errors import NearglueError
from nearglue.experiments.setting_text import MAX_RUNS, value_text
from nearglue.protocol.encoding import as_received
from nearglue.settings import Settings, by_side, explained

Grid = Mapping[str, Iterable[Any]]

_LONGEST_NAME = 120
_SEED = TypeAdapter[int](Seed)


class Entry(NamedTuple):
    """One run. `cell` has its values from the grid."""

    cell: Settings
    seed: int

    def folder_name(self) -> str:
        """Readable, and different for different values also on a disk that ignores case."""
        label = cell_label(self.cell, ",")
        name = re.sub(r"[^A-Za-z0-9_.,=+-]", "_", label)[:_LONGEST_NAME]
        if name != label.lower():
            name += f"-{short_digest(label)}"
        return f"{name}{name and ','}seed={self.seed}"


def cell_label(cell: Settings, separator: str = " ") -> str:
    return separator.join(f"{name}={value_text(value)}" for name, value in cell.items())


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]


def expand(seeds: Iterable[int], grid: Grid, settings: Settings) -> list[Entry]:
    """Cell by cell, with the last axis changing fastest. `settings` are those that all runs share."""
    by_side(dict(grid))
    if both := grid.keys() & settings.keys():
        raise NearglueError(f"{min(both)} is both a setting and part of the grid: give it once")
    axes = {name: _checked_axis(name, values) for name, values in grid.items()}
    with explained("seeds"):
        seeds = [*map(_SEED.validate_python, _checked_axis("seeds", seeds))]
    if (count := len(seeds) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise NearglueError(f"a study may have at most {MAX_RUNS:,} runs, not {count:,}")
    return [Entry(dict(zip(axes, cell, strict=True)), seed) for cell in product(*axes.values()) for seed in seeds]


def _checked_axis(name: str, given: object) -> list[Any]:
    if isinstance(given, str | bytes | dict) or not isinstance(given, Iterable):
        raise NearglueError(f"{name} needs a list of values, not {given!r}")
    try:
        values: list[Any] = as_received(list(islice(given, MAX_RUNS + 1)))
    except NearglueError as error:
        raise NearglueError(f"bad value for {name}: {error}") from None
    if not values:
        raise NearglueError(f"{name} needs at least one value")
    text, times = Counter(map(value_text, values)).most_common(1)[0]
    if times > 1:
        raise NearglueError(f"{name} has {text} twice, which would be the same run again")
    return values
