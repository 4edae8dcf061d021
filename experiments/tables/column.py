"""One column of the table's body, still as text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat

from nearglue.arrays import Ints
from nearglue.errors import NearglueError
from nearglue.experiments.tables.cells import Row

SAMPLE_CELLS = 200
_MARKERS = ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "none", "missing", "\\n"]
MISSING = frozenset([*_MARKERS, "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "..", "...", ":"])


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def cell(row: Row, place: int) -> str:
    return row[place].strip() if place < len(row) else ""


@dataclass(eq=False)
class Column:
    """`heading` is empty where the file gives none. `row_numbers` are the file's own, from 1."""

    heading: str
    place: int
    rows: list[Row]
    row_numbers: Ints

    @property
    def name(self) -> str:
        return self.heading or f"column {self.place + 1}"

    def texts(self) -> list[str]:
        return list(map(cell, self.rows, repeat(self.place)))

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that are not missing, which show what kind of column this is."""
        texts = (cell(row, self.place) for row in self.rows)
        return list(islice((text for text in texts if not is_missing(text)), SAMPLE_CELLS))

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(text)) for text in self.sample) > len(self.sample)

    def fault(self, position: int, problem: str) -> NearglueError:
        text = cell(self.rows[position], self.place)
        return NearglueError(f"row {self.row_numbers[position]} has {text[:60]!r} in {self.name!r}, {problem}")


def listed(columns: list[Column]) -> str:
    shown = 12
    more = f" and {len(columns) - shown} more" if len(columns) > shown else ""
    return ", ".join(repr(column.name) for column in columns[:shown]) + more
