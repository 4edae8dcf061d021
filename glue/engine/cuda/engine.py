"""Plays the search's rollouts on the GPU."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numba import cuda

from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiler import Kernel
from nearglue.engine.cuda.compiler import SIMULATED, compile_for_gpu
from nearglue.engine.cuda.thread_code import Counts, play_episodes, play_networks, pool_episodes, room_for, task_rows
from nearglue.engine.cuda.transfers import Buffer, Layout, Views
from nearglue.engine.lane_code import ARRAY_COUNT, KernelJob, array_types
from nearglue.engine.rollout import RolloutEngine
from nearglue.errors import NearglueError
from nearglue.jobs import Job, Outcome
from nearglue.population import PolicyKind

_WARP = 32
_WARPS_AT_ONCE = 4  # that one multiprocessor advances in a cycle
_SPARE_BYTES = 2**30
_OUTCOME_TYPES = np.float64, np.float64, np.int64, np.bool_

# The buffer has a job's arrays in reverse, so that learned weights come back in one piece with the results.
_WEIGHTS, _COUNTS, _RESULTS, _EPISODES = ARRAY_COUNT - 1, ARRAY_COUNT, ARRAY_COUNT + 2, ARRAY_COUNT + 6


class CudaEngine(RolloutEngine):
    """Scores and final tests stay on the CPU: they are few episodes, and so do not depend on the device."""

    def __init__(self, task: CompiledTask, threads: int | None = None) -> None:
        super().__init__(task, threads)
        self._buffer, self._stream, self._gpu_kernel = Buffer(), cuda.stream(), cache(self._compile_for_gpu)
        self._pooling, self._spare = compile_for_gpu(pool_episodes), lru_cache(2)(_spare_rows)
        self._full_warps = 1 if SIMULATED else _WARPS_AT_ONCE * cuda.get_current_device().MULTIPROCESSOR_COUNT

    def play(self, job: Job) -> Outcome:
        if job.exact:
            return super().play(job)
        given, learns = KernelJob.of(job, self._task, 1), job.population.learning is not None
        with _explaining_the_driver():
            views = self._loaded(given, learns, job.pooled)
            threads = self._launch(job, given, views)
            views.fetched[1].copy_to_host(views.fetched[0], self._stream)
            self._stream.synchronize()
        if views.host[_COUNTS + 1][0] != threads:
            super().play(job)  # the GPU keeps no exception, so let the CPU raise it
            raise NearglueError("the task raised an exception on the GPU, which it does not raise on the CPU")
        learned = views.host[_WEIGHTS].astype(np.float64) if learns else None
        return Outcome._make([*(array.copy() for array in views.host[_RESULTS:_EPISODES]), learned])

    def _loaded(self, given: KernelJob, learns: bool, pooled: bool) -> Views:
        arrays, (networks, episodes) = given[:ARRAY_COUNT][::-1], given.seeds.shape
        layout: Layout = (
            *zip(map(np.shape, arrays), array_types(np.float32)[::-1], strict=True),
            *[((1,), np.int64)] * 2,
            *[((networks, 1), kind) for kind in _OUTCOME_TYPES if pooled],
            *[((networks, episodes), kind) for kind in _OUTCOME_TYPES],
        )
        views = self._buffer.views(layout, _RESULTS, _WEIGHTS if learns else _COUNTS, _EPISODES)
        with np.errstate(over="ignore"):
            for view, array in zip(views.host, (*arrays, 0, 0), strict=False):
                view[...] = array
        views.sent[1].copy_to_device(views.sent[0], self._stream)
        return views

    def _launch(self, job: Job, given: KernelJob, views: Views) -> int:
        """Return the number of threads."""
        learns, networks = job.population.learning is not None, len(job.population)
        room, threads = room_for(self._task, given.lane_memory(learns)), networks if learns else job.seeds.size
        rows = 1 if room else 2 ** math.ceil(math.log2(task_rows(self._task) + given.lane_memory(learns)))
        threads = threads if room else min(threads, max(_SPARE_BYTES // (4 * rows), 1))
        # Threads of a warp wait for each other, so a small job gets warps that are part empty.
        block = min(math.ceil(threads / self._full_warps), _WARP)
        blocks = math.ceil(threads / block)
        arguments = KernelJob._make([*views.device[:ARRAY_COUNT][::-1], *given[ARRAY_COUNT:]])
        counts = Counts(*views.device[_COUNTS:_RESULTS])
        outcome, pooled = Outcome(*views.device[-4:], 0), Outcome(*views.device[_RESULTS:_EPISODES], 0)  # type: ignore
        kernel = self._gpu_kernel(job.population.policy_kind, room, learns)
        kernel(
            blocks, block, self._stream, arguments, outcome, self._spare(1 if room else blocks * block, rows), counts
        )
        if job.pooled:
            self._pooling(math.ceil(networks / _WARP), _WARP, self._stream, arguments, outcome, pooled, counts)
        return blocks * block

    def _compile_for_gpu(self, kind: PolicyKind, room: int, learns: bool) -> Kernel:
        return compile_for_gpu((play_networks if learns else play_episodes)(self._task, kind, room))


def _spare_rows(threads: int, rows: int) -> Any:
    return cuda.device_array((threads, rows), np.float32)


@contextmanager
def _explaining_the_driver() -> Iterator[None]:
    try:
        yield
    except cuda.cudadrv.driver.CudaAPIError as error:
        raise NearglueError(f"the GPU failed: {error}") from error
