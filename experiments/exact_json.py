"""Standard JSON for all that a setting may hold. What JSON lacks is an object with one key, which starts with $."""

import math
from typing import Any

import numpy as np

from nearglue.protocol.encoding import as_key


def tagged(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case bytes():
            return {"$bytes": value.hex()}
        case np.ndarray():
            return {"$array": [value.dtype.name, list(value.shape), tagged(value.ravel().tolist())]}
        case list() | tuple():
            return [tagged(item) for item in value]
        case dict() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: tagged(item) for key, item in value.items()}
        case dict():
            return {"$map": tagged(list(value.items()))}
    return value


def untagged(entries: dict[str, Any]) -> Any:
    """An `object_hook` for `json.loads`."""
    match list(entries.items()):
        case [("$float", text)]:
            return float(text)
        case [("$bytes", text)]:
            return bytes.fromhex(text)
        case [("$array", [dtype, shape, values])]:
            if np.dtype(dtype).kind not in "biuf":  # others can make each value gigabytes long
                raise ValueError(f"{dtype!r} is no numeric dtype")
            return np.array(values, dtype).reshape(shape)
        case [("$map", pairs)]:
            return {as_key(key): item for key, item in pairs}
    return entries
