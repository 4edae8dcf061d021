"""Gymnasium spaces as plain data, for messages and run folders."""

from typing import Any

import numpy as np
from gymnasium import spaces

from nearglue.errors import NearglueError

Space = spaces.Space[Any]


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
        return _rebuild(description)
    except (AssertionError, OverflowError, TypeError, ValueError) as error:  # Gymnasium checks with all of these
        raise NearglueError(f"the space {description!r:.200} is not valid: {error}") from None


def _rebuild(description: dict[str, Any]) -> Space:
    match description:
        case {"type": "box", "low": low, "high": high}:
            dtype = np.dtype(description.get("dtype") or "float64")
            return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype.type)
        case {"type": "discrete", "n": n}:
            return spaces.Discrete(n, start=description.get("start") or 0)
        case {"type": "multi_discrete", "n": n}:
            return spaces.MultiDiscrete(n, start=description.get("start"))
        case {"type": "multi_binary", "shape": shape}:
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
        case {"type": "tuple", "spaces": parts}:
            return spaces.Tuple(rebuild_space(part) for part in parts)
        case {"type": "dict", "keys": keys, "spaces": parts}:
            return spaces.Dict(list(zip(keys, map(rebuild_space, parts), strict=True)))
    raise unsupported(description)
