"""What random play says about the sizes and the changes of a task's inputs."""

from typing import NamedTuple

import numpy as np

from nearglue.arrays import Flags, Floats
from nearglue.contract import TaskSpec

_USUAL_GAIN = 5.0  # where nothing was measured
_FARTHEST_ORIGIN = 5.0  # standard deviations from the mean
_LARGEST_INPUT = 5.0  # so that a rare event does not swamp the network
_PROPORTIONAL = 0.99
_MOST_COMPARED = 1000  # inputs; the pairs grow with their square


class Senses(NamedTuple):
    """`gains` bring the changes near the size of the inputs.

    A change is `telling` unless another input shows it, or it is that of a flag, which has no speed.
    """

    gains: Floats
    telling: Flags


def typical_ranges(spec: TaskSpec, ranges: Floats) -> Floats:
    """Ranges that give every input one typical size, where `ranges` follow its bounds or its extremes.

    Zero stays zero unless it is far from all that was seen. It tends to be the goal, or a flag that is off, and an
    input that rests anywhere else acts as a bias, which every weight must then balance.
    """
    seen = np.ma.masked_invalid(_seen(spec))
    mean, leeway = seen.mean(axis=0), _FARTHEST_ORIGIN * seen.std(axis=0)
    origin = mean * (abs(mean) > leeway)
    distances = abs(seen - origin)
    reach = np.maximum(2 * np.sqrt((distances**2).mean(axis=0)), distances.max(axis=0) / _LARGEST_INPUT)
    typical = np.ma.filled(origin, np.nan)[:, None] + np.ma.filled(reach, np.nan)[:, None] * [-1, 1]
    varies = np.ma.filled(seen.max(axis=0) > seen.min(axis=0), False) & np.isfinite(typical).all(axis=1)
    return np.where((~_one_hot(spec) & varies & (typical[:, 0] < typical[:, 1]))[:, None], typical, ranges)


def flags(spec: TaskSpec) -> Flags:
    """The inputs that are one-hot, or took just two values in random play."""
    seen = _seen(spec)
    low, high = seen.min(axis=0, initial=np.inf), seen.max(axis=0, initial=-np.inf)
    return np.asarray(_one_hot(spec) | (low < high) & ((seen == low) | (seen == high)).all(axis=0))


def measure_senses(spec: TaskSpec, ranges: Floats) -> Senses:
    low, high = ranges.T
    inputs = [2 * (spec.observations.features(seen) - low) / (high - low) - 1 for seen in spec.random_play]
    none = [np.zeros((0, len(ranges)))]
    levels = np.concatenate([(one[1:] + one[:-1]) / 2 for one in inputs] + none)
    changes = np.concatenate([np.diff(one, axis=0) for one in inputs] + none)
    finite = np.isfinite(changes).all(axis=1)
    levels, changes = levels[finite], changes[finite]
    level_sizes, change_sizes = np.linalg.norm(levels, axis=0), np.linalg.norm(changes, axis=0)
    real, jumps = ~flags(spec), abs(changes).max(axis=0, initial=1.0)
    if not change_sizes.any() or not level_sizes.any():
        return Senses(np.where(real, _USUAL_GAIN, 1.0), real)

    # Halfway between one gain for all, which keeps the task's own proportions, and unit size for each.
    common = np.linalg.norm(level_sizes) / np.linalg.norm(change_sizes)
    own = np.sqrt(len(changes)) / np.where(change_sizes > 0, change_sizes, np.sqrt(len(changes)) / common)
    gains = np.where(real, np.sqrt(own * common), 1 / jumps)
    if len(ranges) > _MOST_COMPARED:
        return Senses(gains, real)
    alike = np.abs(changes.T @ levels) > _PROPORTIONAL * np.outer(change_sizes, level_sizes)
    np.fill_diagonal(alike, False)
    # Neither a position whose velocity is an input, nor that velocity, needs its change.
    return Senses(gains, real & ~(alike.any(axis=0) | alike.any(axis=1)))


def _seen(spec: TaskSpec) -> Floats:
    none = np.zeros((0, spec.observations.width))
    return np.concatenate([none, *map(spec.observations.features, spec.random_play)], dtype=float)


def _one_hot(spec: TaskSpec) -> Flags:
    return np.repeat(spec.observations.choices, spec.observations.widths) > 0
