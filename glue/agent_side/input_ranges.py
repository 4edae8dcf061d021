"""Finds the scale of a task's observations where the task declares none, by playing at random."""

from typing import Any

import numpy as np

from nearglue.arrays import Floats
from nearglue.contract import TaskSpec
from nearglue.jobs import Lanes
from nearglue.packing import Packer
from nearglue.seeds import Purpose, episode_seeds, stream

_STEPS = 100
_LOOSEST_BOUNDS = 3  # bounds this many times wider than all that was seen say nothing about the scale
_LANE = np.zeros(1, np.int64)


def play_at_random(environment: Lanes, spec: TaskSpec, episodes: int) -> tuple[Floats, ...]:
    """The packed observations of each episode."""
    random, played = stream(spec.seed, Purpose.PROBE, 1), []
    for seed in episode_seeds(spec.seed, Purpose.PROBE, 0, (episodes, 1)):
        seen: Any = environment.reset(_LANE, seed, min(_STEPS, spec.rules.step_cap), True, None)
        rows = [seen.observations]
        while not (getattr(seen, "terminated", None) or getattr(seen, "truncated", None)):
            seen = environment.step(_LANE, random_action(spec.actions, seen.masks, random))
            rows.append(seen.observations)
        played.append(np.concatenate(rows))
    return tuple(played)


def measure_input_ranges(packer: Packer, played: tuple[Floats, ...]) -> Floats:
    """A row (low, high) per column of the observation."""
    seen = np.concatenate(played, dtype=np.float64)
    finite = np.isfinite(seen)
    return _ranges(packer, seen.min(0, where=finite, initial=np.inf), seen.max(0, where=finite, initial=-np.inf))


def random_action(actions: Packer, masks: Any, random: np.random.Generator) -> Floats:
    """One packed row, which the first row of `masks` allows."""
    centre, reach = actions.centre_and_reach()
    action = np.clip(centre + reach * random.uniform(-1, 1, actions.size), actions.low, actions.high)
    draws = random.random(actions.width) + (0 if masks is None else masks[0])
    for column, options in enumerate(np.split(draws, np.cumsum(actions.widths)[:-1])):
        if actions.choices[column]:
            action[column] = actions.low[column] + options.argmax()
    return action[None]


def _ranges(packer: Packer, low: Floats, high: Floats) -> Floats:
    low, high = np.where(low <= high, [low, high], 0.0)
    largest = np.maximum(np.abs(low), np.abs(high))
    # Values that straddle zero keep their sign: a network without a bias depends on that.
    measured = np.where((low < 0) & (high > 0), [-largest, largest], [low, high])
    measured = np.where(high > low, measured, np.maximum(largest, 1.0) * [[-1.0], [1.0]])
    half_span = packer.high / 2 - packer.low / 2
    telling = (half_span > 0) & (half_span <= _LOOSEST_BOUNDS * (measured[1] - measured[0]) / 2)
    return np.where(telling, [packer.low, packer.high], measured).T
