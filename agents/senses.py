"""What random play says about the changes of a task's inputs."""

from typing import NamedTuple

import numpy as np

from nearglue.arrays import Flags, Floats
from nearglue.contract import TaskSpec

_USUAL_GAIN = 5.0  # where nothing was measured
_PROPORTIONAL = 0.99
_MOST_COMPARED = 1000  # inputs; the pairs grow with their square


class Senses(NamedTuple):
    """`gains` bring the changes near the size of the inputs. A change is `telling` unless an input shows it."""

    gains: Floats
    telling: Flags


def measure_senses(spec: TaskSpec, ranges: Floats) -> Senses:
    low, high = ranges.T
    inputs = [2 * (spec.observations.features(seen) - low) / (high - low) - 1 for seen in spec.random_play]
    none = [np.zeros((0, len(ranges)))]
    levels = np.concatenate([(one[1:] + one[:-1]) / 2 for one in inputs] + none)
    changes = np.concatenate([np.diff(one, axis=0) for one in inputs] + none)
    finite = np.isfinite(changes).all(axis=1)
    levels, changes = levels[finite], changes[finite]
    level_sizes, change_sizes = np.linalg.norm(levels, axis=0), np.linalg.norm(changes, axis=0)
    if not change_sizes.any() or not level_sizes.any():
        return Senses(np.full(len(ranges), _USUAL_GAIN), np.ones(len(ranges), np.bool_))

    # Halfway between one gain for all, which keeps the task's own proportions, and unit size for each.
    common = np.linalg.norm(level_sizes) / np.linalg.norm(change_sizes)
    own = np.sqrt(len(changes)) / np.where(change_sizes > 0, change_sizes, np.sqrt(len(changes)) / common)
    gains = np.sqrt(own * common)
    if len(ranges) > _MOST_COMPARED:
        return Senses(gains, np.ones(len(ranges), np.bool_))
    alike = np.abs(changes.T @ levels) > _PROPORTIONAL * np.outer(change_sizes, level_sizes)
    np.fill_diagonal(alike, False)
    # Neither a position whose velocity is an input, nor that velocity, needs its change.
    return Senses(gains, ~(alike.any(axis=0) | alike.any(axis=1)))
