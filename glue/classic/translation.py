"""Between classic values and task specs on one side, and Gymnasium's spaces on the other."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from nearglue.arrays import Array, Floats, Ints
from nearglue.classic.task_spec import ClassicSpace, ClassicSpec, Range, TaskSpecError, parse_spec, write_spec
from nearglue.classic.wire import MAX_ITEMS, Value, as_text
from nearglue.contract import TaskSpec
from nearglue.errors import NearglueError, PeerError
from nearglue.packing import Packer
from nearglue.spaces import Space

MAX_OPTIONS = 4096  # of all ints together; a network has an input or an output for each option

_INT, _DOUBLE, _CHAR, _ABSENT = range(4)
_INT_MIN, _INT_MAX = -(2**31), 2**31 - 1


class Translator:
    """`kinds` says which array of a classic value holds each column of a packed row."""

    def __init__(self, packer: Packer, kinds: Ints, what: str) -> None:
        self._packer, self._what = packer, what
        self._ints, self._doubles, self._chars = (np.flatnonzero(kinds == kind) for kind in (_INT, _DOUBLE, _CHAR))
        self._counts = len(self._ints), len(self._doubles), len(self._chars)
        if max(self._counts) > MAX_ITEMS:
            raise NearglueError(f"RL-Glue cannot carry an {what} of more than {MAX_ITEMS:,} numbers")

    def classic_space(self) -> ClassicSpace:
        return ClassicSpace(self._ranges(self._ints), self._ranges(self._doubles), len(self._chars))

    def read_row(self, value: Value, sender: str) -> Floats:
        """Text that is shorter than its declared size is padded with zeros."""
        if value.counts[:2] != self._counts[:2] or len(value.chars) > len(self._chars):
            raise PeerError(
                f"{sender} sent an {self._what} with {value.counts} ints, doubles and chars, "
                f"but the task spec declares {self._counts}"
            )
        row = np.zeros(self._packer.size)
        row[self._ints], row[self._doubles] = np.frombuffer(value.ints, ">i4"), np.frombuffer(value.doubles, ">f8")
        row[self._chars[: len(value.chars)]] = np.frombuffer(value.chars, np.uint8)
        try:
            self._packer.check_choices(row[None])
        except NearglueError as error:
            raise PeerError(f"{sender} does not keep to the task spec: {error}") from None
        return row[None]

    def write_row(self, rows: Array) -> Value:
        self._packer.check_choices(rows)
        row = rows[0].astype(np.float64)
        return Value(
            self._whole(row[self._ints], _INT_MIN, _INT_MAX, ">i4"),
            row[self._doubles].astype(">f8").tobytes(),
            self._whole(row[self._chars], 0, 255, "u1"),
        )

    def read(self, value: Value, sender: str) -> Any:
        return self._packer.unpack(self.read_row(value, sender))[0]

    def write(self, value: Any) -> Value:
        return self.write_row(self._packer.pack([value]))

    def _whole(self, numbers: Floats, lowest: int, highest: int, dtype: str) -> bytes:
        if not len(numbers):  # most values lack a part, and NumPy's calls are a step's main cost
            return b""
        if np.isnan(numbers).any():
            raise NearglueError(f"an {self._what} has NaN where RL-Glue needs a whole number")
        return bytes(np.minimum(np.maximum(np.rint(numbers), lowest), highest).astype(dtype).tobytes())

    def _ranges(self, columns: Ints) -> tuple[Range, ...]:
        bounds = zip(self._packer.low[columns].tolist(), self._packer.high[columns].tolist(), strict=True)
        return tuple(Range(low, high, len(list(run))) for (low, high), run in groupby(bounds))


@dataclass(frozen=True)
class Translation:
    """One task in the terms of both worlds."""

    spec: TaskSpec
    text: bytes
    observations: Translator
    actions: Translator

    @classmethod
    def of_task(cls, spec: TaskSpec) -> Self:
        observations = Translator(spec.observations, _kinds(spec.observations), "observation")
        actions = Translator(spec.actions, _kinds(spec.actions), "action")
        extra = f"max_steps={spec.rules.max_steps}" if spec.rules.max_steps else ""
        text = write_spec(ClassicSpec(observations.classic_space(), actions.classic_space(), extra=extra))
        return cls(spec, text.encode(), observations, actions)

    @classmethod
    def of_text(cls, text: bytes, sender: str) -> Self:
        try:
            classic = parse_spec(as_text(text))
        except TaskSpecError as error:
            raise PeerError(f"{sender} sent a task spec that does not give its spaces: {error}") from None
        (observation_space, seen), (action_space, done) = _space(classic.observations), _space(classic.actions)
        spec = TaskSpec(observation_space, action_space)
        return cls(
            spec, text, Translator(spec.observations, seen, "observation"), Translator(spec.actions, done, "action")
        )


def _kinds(packer: Packer) -> Ints:
    whole = packer.pack(packer.unpack(np.full((1, packer.size), 0.25)))[0] == 0  # only a real column keeps a fraction
    return np.where(whole & (packer.low >= _INT_MIN) & (packer.high <= _INT_MAX), _INT, _DOUBLE)


def _space(classic: ClassicSpace) -> tuple[Space, Ints]:
    ints, doubles = _bounds(classic.ints), _bounds(classic.doubles)
    sizes = [len(ints[0]), len(doubles[0]), classic.chars]
    parts: list[tuple[str, Space]] = []
    if sizes[_INT]:
        parts.append(("ints", _int_space(*ints)))
    if sizes[_DOUBLE]:
        parts.append(("doubles", spaces.Box(*doubles, dtype=np.float64)))
    if sizes[_CHAR]:
        parts.append(("chars", spaces.Box(0, 255, (classic.chars,), np.uint8)))
    if not parts:
        return spaces.Discrete(1), np.array([_ABSENT])
    return parts[0][1] if len(parts) == 1 else spaces.Dict(parts), np.repeat([_INT, _DOUBLE, _CHAR], sizes)


def _bounds(ranges: tuple[Range, ...]) -> tuple[Floats, Floats]:
    repeats = np.array([each.repeat for each in ranges], np.int64)
    low = np.array([-np.inf if each.low is None else each.low for each in ranges], np.float64)
    high = np.array([np.inf if each.high is None else each.high for each in ranges], np.float64)
    return low.repeat(repeats), high.repeat(repeats)


def _int_space(low: Floats, high: Floats) -> Space:
    if low.min() < _INT_MIN or high.max() > _INT_MAX:
        return spaces.Box(low, high, dtype=np.float64)  # whole bounds in place of open ones would pass for a scale
    start, options = low.astype(np.int64), (high - low + 1).astype(np.int64)
    if options.sum() > MAX_OPTIONS:
        return spaces.Box(start, high.astype(np.int64), dtype=np.int64)
    if len(options) == 1:
        return spaces.Discrete(int(options[0]), start=int(start[0]))
    return spaces.MultiDiscrete(options, start=start)
