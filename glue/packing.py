"""Values of any supported space as rows of numbers: the form in which they travel."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from nearglue.arrays import Array, Flags, Floats, checked
from nearglue.errors import NearglueError
from nearglue.spaces import Space, unsupported

_HUGE = 1e30  # Gymnasium tasks often write "unbounded" as the largest float32


class Packer:
    """Lays a space out as columns. A column is a real number, or a choice among `choices[column]` integers.

    A network sees a choice as one input per option, and makes one with one output per option; `width`
    counts those inputs or outputs.
    """

    def __init__(self, space: Space, what: str = "value") -> None:
        self.space, self._what = space, what
        self._leaves = list(_leaves(space, ()))
        if not self._leaves:
            raise NearglueError(f"the {what} space {space!r} is empty")
        columns = np.concatenate([_columns(leaf) for _, leaf in self._leaves], axis=1)
        self.low, self.high = columns[0], columns[1]
        self.choices = columns[2].astype(np.int64)
        self.size = len(self.choices)
        self.widths = np.maximum(self.choices, 1)
        self.width = int(self.widths.sum())
        self._has_choices = bool(self.choices.any())
        self._first_options = range(int(self.low[0]), int(self.high[0]) + 1) if self.choices[0] else range(0)

    @property
    def parts(self) -> list[tuple[tuple[Any, ...], Space]]:
        """The spaces inside any Dict or Tuple, in the order of their columns, each with the keys that lead to it."""
        return list(self._leaves)

    def pack(self, values: Sequence[Any]) -> Array:
        """A new array with a row for each value."""
        try:
            blocks = [_block(leaf, _at(path, values)) for path, leaf in self._leaves]
        except (TypeError, ValueError, LookupError) as error:
            raise NearglueError(f"an {self._what} does not fit its space {self.space!r}: {error}") from None
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)

    def unpack(self, rows: Array) -> list[Any]:
        return _unpack(self.space, rows, 0)[0]

    def pack_mask(self, mask: Any) -> Flags:
        """From a flat row of `width` entries, or from the nested form that the space's `sample(mask=...)` takes."""
        try:
            flat = not isinstance(mask, dict) and len(mask) == self.width and np.isscalar(mask[0])
            row = mask if flat else np.hstack([_leaf_mask(leaf, _at(path, [mask])[0]) for path, leaf in self._leaves])
            return checked("action_mask", np.asarray(row), (self.width,)).astype(np.bool_)
        except (TypeError, ValueError, LookupError, NearglueError):
            raise NearglueError(
                f"action_mask must have {self.width} entries, one for each option of {self.space!r}, not {mask!r}"
            ) from None

    def check_choices(self, rows: Array) -> None:
        """Refuse a choice that is not among the options."""
        if self.size == 1 and len(rows) == 1 and rows.item() in self._first_options:  # spares a lone lane NumPy's cost
            return
        if self._has_choices:
            wrong = (rows != np.minimum(np.maximum(np.rint(rows), self.low), self.high)) & (self.choices > 0)
            if wrong.any():
                raise NearglueError(f"the {self._what} {rows[wrong][0]:g} is not in {self.space!r}")

    def features(self, rows: Array) -> Array:
        """Network inputs: real columns as they are, choices one-hot."""
        if not self._has_choices:
            return rows
        column = np.repeat(np.arange(self.size), self.widths)
        option = np.arange(self.width) - (np.cumsum(self.widths) - self.widths)[column]
        values = rows[:, column]
        return np.where(self.choices[column] > 0, values == self.low[column] + option, values)

    def centre_and_reach(self) -> tuple[Floats, Floats]:
        """A real column is `centre + reach * y` for y in [-1, 1]. Without two bounds, its reach is 1."""
        low, high = np.clip([self.low, self.high], -_HUGE, _HUGE)
        bounded = (low > -_HUGE) & (high < _HUGE)
        return np.where(bounded, (low + high) / 2, np.clip(0.0, low, high)), np.where(bounded, (high - low) / 2, 1.0)

    def input_ranges(self, ranges: ArrayLike | None = None) -> Floats:
        """A row (low, high) per network input, from one per column; by default, from the bounds.

        One-hot inputs get (-1, 1), which leaves them 0 or 1.
        """
        if ranges is None:
            centre, reach = self.centre_and_reach()
            ranges = centre[:, None] + np.where(reach > 0, reach, 1.0)[:, None] * [-1.0, 1.0]
        by_column = checked("the task's input_ranges", np.asarray(ranges, np.float64), (self.size, 2))
        return np.repeat(np.where(self.choices[:, None] > 0, [-1.0, 1.0], by_column), self.widths, axis=0)


def _leaves(space: Space, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _columns(leaf: Space) -> Floats:
    """Three rows: the lowest value, the highest value and the number of choices of each column."""
    rows: tuple[Any, Any, Any]
    match leaf:
        case spaces.Box():
            rows = *_box_bounds(leaf), 0
        case spaces.Discrete():
            rows = leaf.start, leaf.start + leaf.n - 1, leaf.n
        case spaces.MultiDiscrete():
            rows = leaf.start, leaf.start + leaf.nvec - 1, leaf.nvec
        case spaces.MultiBinary():
            rows = np.zeros(leaf.shape), 1, 2
        case _:
            raise unsupported(leaf)
    return np.array(np.broadcast_arrays(*rows), np.float64).reshape(3, -1)


def _box_bounds(box: spaces.Box) -> tuple[Array, Array]:
    """Gymnasium stores an infinite bound of an integer Box as the dtype's limit."""
    dtype = np.dtype(box.dtype)
    if dtype.kind not in "iu" or dtype.itemsize < 4:
        return box.low, box.high
    limit = np.iinfo(dtype.name).max
    return np.where(box.low < -limit, -np.inf, box.low), np.where(box.high == limit, np.inf, box.high)


def _at(path: tuple[Any, ...], values: Sequence[Any]) -> Sequence[Any]:
    for key in path:
        values = [value[key] for value in values]
    return values


def _block(leaf: Space, values: Sequence[Any]) -> Array:
    block = np.array(values)
    if block.dtype.kind not in "biuf":
        raise TypeError(f"{values[0]!r} is not made of numbers")
    if block.shape[1:] != leaf.shape and block[0].size != math.prod(leaf.shape or ()):
        raise ValueError(f"its shape is {block.shape[1:]}, not {leaf.shape}")
    return block.reshape(len(values), -1)


def _leaf_mask(leaf: Space, mask: Any) -> Array:
    if mask is None:
        return np.ones(Packer(leaf).width)
    if isinstance(leaf, spaces.MultiBinary):  # 0 and 1 fix an item, and 2 leaves it free
        return np.stack([np.ravel(mask) != 1, np.ravel(mask) != 0], axis=1).ravel()
    return _joined(mask)


def _joined(mask: Any) -> Array:
    return np.hstack([*map(_joined, mask)]) if isinstance(mask, tuple) else np.ravel(mask)


def _unpack(space: Space, rows: Array, first: int) -> tuple[list[Any], int]:
    """The values whose columns begin at `first`, and the column after them."""
    if type(space) is spaces.Discrete:
        return rows[:, first].astype(np.int64).tolist(), first + 1
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = []
        for part in space.values() if isinstance(space, spaces.Dict) else space.spaces:
            values, first = _unpack(part, rows, first)
            parts.append(values)
        joined = list(zip(*parts, strict=True))
        if isinstance(space, spaces.Dict):
            return [dict(zip(space, values, strict=True)) for values in joined], first
        return joined, first
    shape = space.shape or ()
    size = math.prod(shape)
    block = rows[:, first : first + size]
    if block.dtype.kind == "f" and np.dtype(space.dtype).kind != "f":
        block = np.rint(block)
    return list(block.astype(space.dtype).reshape(-1, *shape)), first + size
