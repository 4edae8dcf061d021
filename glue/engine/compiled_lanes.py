"""The step exchange for a compiled task."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Array, Floats, Ints, kernel_array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiler import Kernel, compile_kernel, real_type
from nearglue.engine.pointers import rows_at
from nearglue.engine.task_code import TERMINATED, TRUNCATED, TaskRows, task_code
from nearglue.jobs import Observed, Stepped, checked_starts, lane_not_running
from nearglue.seeds import Seeds


class _Store(NamedTuple):
    """A row per lane. No steps are left in a lane that is not running."""

    blocks: Array
    memory: Array
    seeds: Array
    steps: Array
    steps_left: Array
    totals: Array
    fitness: Array


class CompiledLanes:
    """The caller checks actions and the number of lanes. A change of precision ends every running episode."""

    def __init__(self, task: CompiledTask) -> None:
        self._task, self._rows = task, TaskRows.of(task)
        self._kernels = cache(self._compile)
        self._exact, self._store = True, self._new_store(0, exact=True)

    def reset(self, lanes: Ints, seeds: Seeds, max_steps: int, exact: bool, starts: Floats | None) -> Observed:
        starts = checked_starts(starts, len(lanes), self._task.state_size)
        self._make_room(int(lanes.max()) + 1, exact)
        store = self._store
        store.seeds[lanes], store.steps[lanes], store.steps_left[lanes], store.totals[lanes] = seeds, 0, max_steps, 0
        self._kernels(exact)[0](*store, lanes, starts)
        return self.observe(lanes)

    def step(self, lanes: Ints, actions: Array) -> Stepped:
        rewards, endings = np.empty(len(lanes)), np.zeros(len(lanes), np.uint8)
        stepped = self._kernels(self._exact)[1](
            *self._store, lanes, kernel_array(actions, np.float64), rewards, endings
        )
        if stepped < len(lanes):
            raise lane_not_running(int(lanes[stepped]))
        ended = endings.nonzero()[0]
        if not len(ended):
            return Stepped(*self.observe(lanes), rewards, [], [], [])
        terminated, truncated = (ended[endings[ended] == ending].tolist() for ending in (TERMINATED, TRUNCATED))
        fitness = zip(ended.tolist(), self._store.fitness[lanes[ended]].tolist(), strict=True)
        return Stepped(*self.observe(lanes), rewards, terminated, truncated, [*fitness] if self._task.fitness else [])

    def states(self, lanes: Ints) -> Array:
        return self._store.blocks[lanes, : self._rows.observation]

    def observe(self, lanes: Ints) -> Observed:
        blocks, rows = self._store.blocks.take(lanes, axis=0), self._rows
        masks = blocks[:, rows.mask : rows.action] > 0 if self._task.mask else None
        return Observed(blocks[:, rows.observation : rows.mask], masks)

    def _make_room(self, count: int, exact: bool) -> None:
        old = self._store
        if exact != self._exact:
            self._exact, self._store = exact, self._new_store(count, exact)
        elif count > len(old.seeds):
            self._store = self._new_store(max(count, 2 * len(old.seeds)), exact)
            for larger, smaller in zip(self._store, old, strict=True):
                larger[: len(smaller)] = smaller

    def _new_store(self, count: int, exact: bool) -> _Store:
        tables = (np.zeros((count, size), real_type(exact)) for size in (self._rows.end, self._task.memory_size))
        columns = (np.zeros(count, dtype) for dtype in (np.uint32, np.int64, np.int64, np.float64, np.float64))
        return _Store(*tables, *columns)

    def _compile(self, exact: bool) -> list[Kernel]:
        return [compile_kernel(function, exact) for function in _lane_code(self._task)]


def _lane_code(task: CompiledTask) -> tuple[Callable[..., None], Callable[..., int]]:
    episode_of, begin, advance, grade = task_code(task, 1)
    rows = TaskRows.of(task)
    action_at, block_size = rows.action, rows.end

    def reset_lanes(
        blocks: Array, memory: Array, seeds: Array, steps: Array, steps_left: Array, totals: Array, fitness: Array,
        lanes: Array, starts: Array,
    ) -> None:  # fmt: skip
        for row, lane in enumerate(lanes):
            begin(rows_at(blocks, lane * block_size, 1), 0, episode_of(seeds[lane], 0, memory, lane), starts, row)

    def step_lanes(
        blocks: Array, memory: Array, seeds: Array, steps: Array, steps_left: Array, totals: Array, fitness: Array,
        lanes: Array, actions: Array, rewards: Array, endings: Array,
    ) -> int:  # fmt: skip
        """Return the number of lanes stepped, which falls short at a lane that is not running."""
        for row, lane in enumerate(lanes):
            if not 0 <= lane < len(steps_left) or not steps_left[lane]:
                return row
            block = rows_at(blocks, lane * block_size, 1)
            for column in range(block_size - action_at):
                block[action_at + column] = actions[row, column]
            steps[lane] += 1
            steps_left[lane] -= 1
            episode = episode_of(seeds[lane], steps[lane], memory, lane)
            rewards[row], terminated = advance(block, 0, episode)
            totals[lane] += rewards[row]
            if terminated or not steps_left[lane]:
                steps_left[lane], endings[row] = 0, TERMINATED if terminated else TRUNCATED
                fitness[lane] = grade(block, 0, totals[lane], terminated, episode)
        return len(lanes)

    return reset_lanes, step_lanes
