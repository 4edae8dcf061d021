"""Runs a champion as plain Python. These classes are copied into exported files, so they may use only NumPy."""

from typing import Any

import numpy as np

from nearglue.engine.policy_code import Parts, stream_start


class Network:
    """Takes the task's own observations and gives its own actions."""

    def __init__(self, decide: Any, network: dict[str, Any]) -> None:
        self._decide, self._network = decide, network
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Clear the network's memory. Call it when an episode starts."""
        self._memory, self._stream = [0.0] * self._network["memory"], [stream_start(seed)]

    def act(self, observation: Any, mask: Any = None) -> Any:
        """`mask` has a truth value for each discrete action, and only those that are true are chosen."""
        network = self._network
        features, outputs = _features(network["observation"], observation), [0.0] * network["outputs"]
        allowed = [1.0] * len(outputs) if mask is None else np.ravel(mask).astype(float).tolist()
        if len(allowed) != len(outputs):
            raise ValueError(f"the mask must have {len(outputs)} entries, not {len(allowed)}")
        inputs, action = [0.0] * len(features), [0.0] * network["actions"]
        fixed = network["weights"], network["input_ranges"], ()
        parts = Parts(*fixed, features, allowed, inputs, self._memory, outputs, outputs, self._stream, action)
        self._decide(parts, 0.0, 1.0)
        return _value(network["action"], iter(action))


class Continuation:
    """Continues the series that it was trained on."""

    def __init__(self, models: list[Any], blanks: list[int]) -> None:
        self._models = list(zip(models, blanks, strict=True))

    def predict(self, horizon: int) -> Any:
        """The forecast, and the lower and upper ends of its 80% interval: a row per step, and a column per series."""
        return tuple(np.stack([model.forecast(skip + horizon)[:, skip:] for model, skip in self._models], axis=2))


def _features(space: dict[str, Any], value: Any) -> list[float]:
    """A real number is one feature. A choice has one for each option: 1 if it was chosen."""
    if "parts" in space:
        return [feature for key, part in space["parts"].items() for feature in _features(part, value[key])]
    numbers: list[float] = np.ravel(value).astype(float).tolist()
    if len(numbers) != space["size"]:
        raise ValueError(f"an observation must have shape {space['shape']}, not {np.shape(value)}")
    if "options" not in space:
        return numbers
    return [float(x == option) for x, options in zip(numbers, space["options"], strict=True) for option in options]


def _value(space: dict[str, Any], numbers: Any) -> Any:
    if "parts" in space:
        parts = {key: _value(part, numbers) for key, part in space["parts"].items()}
        return tuple(parts.values()) if space["tuple"] else parts
    block = np.array([next(numbers) for _ in range(space["size"])])
    block = (block if space["dtype"].startswith("float") else np.rint(block)).astype(space["dtype"])
    return block.item() if "options" in space and not space["shape"] else block.reshape(space["shape"])
