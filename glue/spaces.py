"""Gymnasium spaces as plain data, for messages and run folders."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from nearglue.errors import NearglueError

Space = spaces.Space[Any]

MAX_WIDTH = 10_000_000  # real numbers and options, in all
MAX_PARTS = 10_000
MAX_DEPTH = 32
_BOX_DTYPES = {np.dtype(code).name for code in "?bhiqBHIQefd"}


def unsupported(space: object) -> NearglueError:
    return NearglueError(
        f"the space {space!r} is not supported: use Box, Discrete, MultiDiscrete, MultiBinary, "
        "or a Dict or Tuple of these"
    )


def describe_space(space: Space) -> dict[str, Any]:
    match space:
        case spaces.Box():
            return {"type": "box", "low": space.low, "high": space.high, "dtype": np.dtype(space.dtype).name}
        case spaces.Discrete():
            return {"type": "discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"type": "multi_discrete", "n": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"type": "multi_binary", "shape": list(space.shape)}
        case spaces.Tuple():
            return {"type": "tuple", "spaces": [describe_space(part) for part in space.spaces]}
        case spaces.Dict():
            return {"type": "dict", "keys": list(space), "spaces": [describe_space(part) for part in space.values()]}
    raise unsupported(space)


def rebuild_space(description: dict[str, Any]) -> Space:
    """The description may come from a peer that anyone wrote."""
    try:
        _count_parts(description, MAX_DEPTH)
        space = _rebuild(description)
    except (AssertionError, OverflowError, TypeError, ValueError) as error:  # Gymnasium checks with all of these
        raise NearglueError(f"the space {description!r:.200} is not valid: {error}") from None
    if _width(space) > MAX_WIDTH:
        raise NearglueError(f"a space may have at most {MAX_WIDTH:,} numbers and options in all")
    return space


def _count_parts(description: Any, depth_left: int) -> int:
    count = 1
    for part in description.get("spaces") or () if isinstance(description, dict) else ():
        if not depth_left or (count := count + _count_parts(part, depth_left - 1)) > MAX_PARTS:
            raise NearglueError(f"a space may have at most {MAX_PARTS:,} parts, nested {MAX_DEPTH} deep")
    return count


def _width(space: Space) -> float:
    """Without building anything of that size."""
    match space:
        case spaces.Discrete():
            return int(space.n)
        case spaces.MultiDiscrete():
            return float(space.nvec.sum(dtype=np.float64))
        case spaces.Tuple() | spaces.Dict():
            return sum(map(_width, space.values() if isinstance(space, spaces.Dict) else space.spaces))
    return math.prod(map(int, space.shape or ())) * (2 if isinstance(space, spaces.MultiBinary) else 1)


def _rebuild(description: dict[str, Any]) -> Space:
    match description:
        case {"type": "box", "low": low, "high": high}:
            if (name := description.get("dtype") or "float64") not in _BOX_DTYPES:
                raise ValueError("its dtype is not one of the protocol's")
            dtype = np.dtype(name)
            return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype.type)
        case {"type": "discrete", "n": n}:
            return spaces.Discrete(n, start=description.get("start") or 0)
        case {"type": "multi_discrete", "n": n}:
            return spaces.MultiDiscrete(n, start=description.get("start"))
        case {"type": "multi_binary", "shape": shape}:
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
        case {"type": "tuple", "spaces": parts}:
            return spaces.Tuple(map(_rebuild, parts))
        case {"type": "dict", "keys": keys, "spaces": parts}:
            return spaces.Dict(list(zip(keys, map(_rebuild, parts), strict=True)))
    raise unsupported(description)
