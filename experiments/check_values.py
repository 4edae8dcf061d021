"""Says in plain words why a value is not in its space."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nearglue.packing import Packer
from nearglue.spaces import Space


class Misfit(NamedTuple):
    """`kind` is the same each time that the same mistake is made."""

    kind: str
    text: str


def misfits(name: str, value: Any, space: Space) -> Iterator[Misfit]:
    """The dtype is free: only the numbers travel."""
    if isinstance(space, spaces.Dict):
        if not isinstance(value, dict) or value.keys() != set(space):
            yield Misfit(f"{name} form", f"{name} must be a dict with the keys {list(space)}, not {_brief(value)}")
            return
        for key, part in space.items():
            yield from misfits(f"{name}[{key!r}]", value[key], part)
    elif isinstance(space, spaces.Tuple):
        if not isinstance(value, tuple | list | np.ndarray) or len(value) != len(space):
            yield Misfit(f"{name} form", f"{name} must be a tuple of {len(space)} parts, not {_brief(value)}")
            return
        for index, part in enumerate(space.spaces):
            yield from misfits(f"{name}[{index}]", value[index], part)
    else:
        yield from _leaf_misfits(name, value, space)


def _leaf_misfits(name: str, value: Any, space: Space) -> Iterator[Misfit]:
    try:
        array = np.asarray(value)
    except ValueError:  # rows of unequal length
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        yield Misfit(f"{name} form", f"{name} must be made of numbers, not {_brief(value)}")
        return
    if array.shape != space.shape:
        yield Misfit(f"{name} form", f"{name} has the shape {array.shape}, but its space has the shape {space.shape}")
        return
    packer, whole = Packer(space), np.dtype(space.dtype).kind != "f"
    with np.errstate(over="ignore"):  # a bound such as 0.07 is rounded to the space's dtype, so round the value too
        numbers = array.astype(np.float64 if whole else space.dtype).ravel()
    finite = np.isfinite(numbers)
    outside = finite & ((numbers < packer.low) | (numbers > packer.high))
    broken = finite & whole & (numbers != np.rint(numbers))
    for kind, wrong in {"not finite": ~finite, "outside": outside, "not whole": broken}.items():
        if wrong.any():
            item = int(wrong.argmax())
            index = [int(each) for each in np.unravel_index(item, array.shape)]
            why = f"outside its space, which runs from {packer.low[item]:g} to {packer.high[item]:g}"
            number = "NaN" if np.isnan(numbers[item]) else str(numbers[item]).removesuffix(".0")
            text = f"{name}{index or ''} is {number}, {why if kind == 'outside' else 'which is ' + kind}"
            yield Misfit(f"{name} {kind}", text)


def _brief(value: object) -> str:
    return " ".join(repr(value).split())[:120]
