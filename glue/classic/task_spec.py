"""RL-Glue 3.0's task spec: the line of text in which an environment declares its spaces."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from nearglue.classic.wire import MAX_ITEMS
from nearglue.errors import NearglueError

VERSION = "RL-Glue-3.0"

_TOKEN = re.compile(r"\s*([()]|[^\s()]+)", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d{1,19}", re.ASCII)
_REAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_WORDS = {-math.inf: "NEGINF", math.inf: "POSINF", None: "UNSPEC"}

Bound = float | None


class Range(NamedTuple):
    """Inclusive bounds for `repeat` items. None is an unknown bound, which is not an infinite one."""

    low: Bound
    high: Bound
    repeat: int = 1


class ClassicSpace(NamedTuple):
    ints: tuple[Range, ...] = ()
    doubles: tuple[Range, ...] = ()
    chars: int = 0


@dataclass(frozen=True)
class ClassicSpec:
    observations: ClassicSpace
    actions: ClassicSpace
    problem_type: str = "episodic"
    discount: float = 1.0
    rewards: tuple[Bound, Bound] = None, None
    extra: str = ""


class TaskSpecError(NearglueError):
    """The text is not a standard task spec."""


class CustomSpecError(TaskSpecError):
    def __init__(self, version: str) -> None:
        super().__init__(f"it has the custom version {version[:40]!r}, not {VERSION}")
        self.version = version


def parse_spec(text: str) -> ClassicSpec:
    """Reads the variations that some official parser reads too: spacing, lower case, DOUBLES before INTS."""
    reader = _Reader(text)
    if (version := reader.after("VERSION")) != VERSION:
        raise CustomSpecError(version)
    problem_type = reader.after("PROBLEMTYPE")
    discount = _number(reader.after("DISCOUNTFACTOR"), whole=False)
    if not 0 <= discount <= 1:
        raise TaskSpecError(f"the discount {discount:g} is not from 0 to 1")
    observations, actions = reader.space("OBSERVATIONS"), reader.space("ACTIONS")
    reader.expect("REWARDS")
    rewards = reader.range(whole=False, may_repeat=False)
    reader.expect("EXTRA")
    return ClassicSpec(observations, actions, problem_type, discount, rewards[:2], reader.rest())


def write_spec(spec: ClassicSpec) -> str:
    """Keeps to the form that the C, Java and Python parsers all read."""
    words = ["VERSION", VERSION, "PROBLEMTYPE", spec.problem_type, "DISCOUNTFACTOR", repr(spec.discount)]
    for keyword, space in ("OBSERVATIONS", spec.observations), ("ACTIONS", spec.actions):
        words.append(keyword)
        for part, ranges in ("INTS", space.ints), ("DOUBLES", space.doubles):
            if written := [_write_range(each, part == "INTS") for each in ranges if each.repeat]:
                words += part, *written
        if space.chars:
            words += "CHARCOUNT", str(space.chars)
    return " ".join([*words, "REWARDS", _write_range(Range(*spec.rewards), whole=False), "EXTRA", spec.extra])


def _write_range(bounds: Range, whole: bool) -> str:
    low, high = (_WORDS.get(bound) or repr((int if whole else float)(bound or 0)) for bound in bounds[:2])
    if bounds.repeat == 1 or bounds.low in _WORDS:  # the C parser misreads a repeat count before these words
        return " ".join([f"({low} {high})"] * bounds.repeat)
    return f"({bounds.repeat} {low} {high})"


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def expect(self, keyword: str) -> None:
        if (found := self._next(keyword)).upper() != keyword:
            raise TaskSpecError(f"it has {found[:40]!r} where {keyword} belongs")

    def after(self, keyword: str) -> str:
        self.expect(keyword)
        return self._next(f"the word after {keyword}")

    def rest(self) -> str:
        return self._text[self._position :].strip()

    def space(self, keyword: str) -> ClassicSpace:
        self.expect(keyword)
        parts: dict[str, list[Range]] = {}
        while (part := self._peek()) in ("INTS", "DOUBLES") and part not in parts:
            self.expect(part)
            parts[part] = ranges = []
            while self._peek() == "(":
                ranges.append(self.range(whole=part == "INTS", may_repeat=True))
            if sum(each.repeat for each in ranges) > MAX_ITEMS:
                raise TaskSpecError(f"its {keyword} have more than {MAX_ITEMS:,} {part}")
        chars = _count(self.after("CHARCOUNT")) if self._peek() == "CHARCOUNT" else 0
        return ClassicSpace(tuple(parts.get("INTS", ())), tuple(parts.get("DOUBLES", ())), chars)

    def range(self, whole: bool, may_repeat: bool) -> Range:
        self.expect("(")
        items = [self._next("a bound"), self._next("a bound")]
        if may_repeat and ")" not in (items[1], self._peek()):
            items.append(self._next("a bound"))
        low, high = _bound(items[-2], whole, -math.inf), _bound(items[-1], whole, math.inf)
        self.expect(")")
        if low is not None and high is not None and low > high:
            raise TaskSpecError(f"the minimum {low} is above the maximum {high}")
        return Range(low, high, _count(items[0]) if len(items) == 3 else 1)

    def _peek(self) -> str:
        match = _TOKEN.match(self._text, self._position)
        return match[1].upper() if match else ""

    def _next(self, wanted: str) -> str:
        match = _TOKEN.match(self._text, self._position)
        if not match:
            raise TaskSpecError(f"it ends where {wanted} belongs")
        self._position = match.end()
        return match[1]


def _bound(word: str, whole: bool, infinity: float) -> Bound:
    if word.upper() == _WORDS[None]:
        return None
    return infinity if word.upper() == _WORDS[infinity] else _number(word, whole)


def _number(word: str, whole: bool) -> float:
    if not (_WHOLE if whole else _REAL).fullmatch(word) or math.isinf(float(word)):
        raise TaskSpecError(f"it has {word[:40]!r} where a {'whole ' if whole else ''}number belongs")
    return int(word) if whole else float(word)


def _count(word: str) -> int:
    if not 0 <= (count := int(_number(word, whole=True))) <= MAX_ITEMS:
        raise TaskSpecError(f"the count {count} is not from 0 to {MAX_ITEMS:,}")
    return count
