"""Plays the search's rollouts on the GPU."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv import driver

from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiler import Kernel
from nearglue.engine.cuda.buffer import Contents, Sizes, carve
from nearglue.engine.cuda.compiler import SIMULATED, compile_for_gpu
from nearglue.engine.cuda.thread_code import Form, pool_episodes, task_rows, thread_code
from nearglue.engine.lane_code import KernelJob
from nearglue.engine.rollout import RolloutEngine
from nearglue.errors import NearglueError
from nearglue.jobs import Job, Outcome

_WARP = 32
_WARPS_AT_ONCE = 4  # that one multiprocessor advances in a cycle
_SPARE_BYTES = 2**30
_WORTH_POOLING = 30_000  # fewer episodes are copied back sooner than a second kernel starts


class CudaEngine(RolloutEngine):
    """Scores and final tests stay on the CPU: they are few episodes, and so do not depend on the device."""

    def __init__(self, task: CompiledTask, threads: int | None = None) -> None:
        super().__init__(task, threads)
        self._stream, self._gpu_kernel = cuda.stream(), cache(self._compile_for_gpu)
        self._pooling, self._spare = compile_for_gpu(pool_episodes), lru_cache(2)(_spare_rows)
        self._warps = 1 if SIMULATED else _WARPS_AT_ONCE * cuda.get_current_device().MULTIPROCESSOR_COUNT
        self._host, self._device = np.zeros(0, np.uint8), None

    def play(self, job: Job) -> Outcome:
        if job.exact:
            return super().play(job)
        given = KernelJob.of(job, self._task, 1)
        form, sizes = Form.of(job.population, given, self._task), Sizes.of(given)
        pooled = job.pooled and job.seeds.size >= _WORTH_POOLING
        try:
            contents = self._filled(given, sizes)
            counts_end, weights_end, job_end, end = contents.ends
            driver.host_to_device(self._device, self._host, job_end, self._stream)
            threads = self._launch(form, given, sizes, pooled)
            wanted = end if not pooled else weights_end if form.learns else counts_end
            driver.device_to_host(self._host, self._device, wanted, self._stream)
            self._stream.synchronize()
        except driver.CudaAPIError as error:
            raise NearglueError(f"the GPU failed: {error}") from error
        if contents.finished[0] != threads:
            super().play(job)  # the GPU keeps no exception, so let the CPU raise it
            raise NearglueError("the task raised an exception on the GPU, which it does not raise on the CPU")
        learned = contents.job.weights.astype(np.float64) if form.learns else None
        return Outcome._make([*map(np.copy, (contents.pooled if pooled else contents.outcome)[:-1]), learned])

    def _filled(self, given: KernelJob, sizes: Sizes) -> Contents:
        contents = carve(self._host, sizes)
        if contents.ends[-1] > len(self._host):
            size = 2 * contents.ends[-1]  # networks grow
            self._host, self._device = cuda.pinned_array(size, np.uint8), cuda.device_array(size, np.uint8)
            contents = carve(self._host, sizes)
        contents.tickets[0] = contents.finished[0] = 0
        with np.errstate(over="ignore"):
            for view, array in zip(contents.job.arrays(), given.arrays(), strict=True):
                view[...] = array
        return contents

    def _launch(self, form: Form, given: KernelJob, sizes: Sizes, pooled: bool) -> int:
        """Return the number of threads."""
        threads = sizes.networks if form.learns else given.seeds.size
        rows = 1 if form.room else 2 ** math.ceil(math.log2(task_rows(self._task) + given.lane_memory(form.learns)))
        threads = min(threads, max(_SPARE_BYTES // (4 * rows), 1))
        # Threads of a warp wait for each other, so a small job gets warps that are part empty.
        block = min(math.ceil(threads / self._warps), _WARP)
        blocks = math.ceil(threads / block)
        arguments = self._stream, self._device, self._spare(1 if form.room else blocks * block, rows), tuple(sizes)
        self._gpu_kernel(form)(blocks, block, *arguments)
        if pooled:
            self._pooling(math.ceil(sizes.networks / _WARP), _WARP, *arguments)
        return blocks * block

    def _compile_for_gpu(self, form: Form) -> Kernel:
        return compile_for_gpu(thread_code(self._task, form))


def _spare_rows(threads: int, rows: int) -> Any:
    return cuda.device_array((threads, rows), np.float32)
