"""Runs the fused loop on all cores."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from nearglue.array_task import ArrayTask
from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.cores import usable_cores
from nearglue.engine.compiler import Kernel, compile_kernel, real_type
from nearglue.engine.lane_code import COUNTER_ROWS, BlockRows, KernelJob, Scratch
from nearglue.engine.rollout_code import episodes_side_by_side, networks_side_by_side
from nearglue.jobs import Job, Outcome
from nearglue.population import PolicyKind

WIDTH = 16
_FEWEST_FOR_SIMD = 4  # with fewer lanes in use, scalar code is quicker
_SMALL_ROW = 128  # in half the lanes, a task's step does not vectorise: only a larger network makes up for that
_LARGEST_BATCH = 512
_VECTOR_BYTES = 4 * WIDTH


class RolloutEngine:
    def __init__(self, task: CompiledTask, threads: int | None = None) -> None:
        self._task, self._threads = task, threads or usable_cores()
        self._pool = ThreadPoolExecutor(self._threads)
        self._kernel = cache(self._compile)
        self._fixed_rows = BlockRows.of(task).end

    def play(self, job: Job) -> Outcome:
        population, real, (networks, episodes) = job.population, real_type(job.exact), job.seeds.shape
        width, learns = 1 if isinstance(self._task, ArrayTask) else _width(job), population.learning is not None
        batch = min(max(math.ceil(job.seeds.size / (4 * self._threads)), 4 * width), _LARGEST_BATCH)
        arguments = KernelJob.of(job, self._task, batch).converted(real)
        kernel = self._kernel(population.policy_kind, width, job.exact, learns)
        ticket_count = networks if learns else networks * math.ceil(episodes / batch)
        outcome, tickets = Outcome.empty(job.seeds.shape), np.zeros(1, np.int64)
        rows = self._fixed_rows, arguments.lane_memory(learns), COUNTER_ROWS, 1, self._task.memory_size
        types: list[type[np.generic]] = [real, real, np.uint32, np.float64, real]

        def work() -> None:
            sizes = zip(rows, types, strict=True)
            kernel(arguments, outcome, Scratch(*(_aligned(size * width, dtype) for size, dtype in sizes)), tickets)

        try:
            # The calling thread only waits, so that Ctrl-C reaches it.
            for worker in [self._pool.submit(work) for _ in range(min(self._threads, ticket_count))]:
                worker.result()
        finally:
            tickets[0] = ticket_count
        return outcome._replace(learned=arguments.weights.astype(np.float64)) if learns else outcome

    def _compile(self, kind: PolicyKind, width: int, exact: bool, learns: bool) -> Kernel:
        loop = networks_side_by_side if learns else episodes_side_by_side
        return compile_kernel(loop(self._task, kind, width), exact)

    def close(self) -> None:
        self._pool.shutdown(wait=False)


def _width(job: Job) -> int:
    kind, (networks, episodes) = job.population.policy_kind, job.seeds.shape
    if job.population.learning is None:
        lanes = episodes if kind.simd else 1
    else:
        lanes = networks if kind.learning and kind.learning.side_by_side else 1
    if job.exact or lanes < _FEWEST_FOR_SIMD:
        return 1
    halved = lanes == WIDTH // 2 and job.population.learning is None and job.population.weights.shape[1] > _SMALL_ROW
    return WIDTH // 2 if halved else WIDTH


def _aligned(size: int, dtype: type[np.generic]) -> Array:
    """Vector loads need aligned rows, and threads must not share a cache line."""
    spare = np.zeros(size + _VECTOR_BYTES, dtype)
    first = -spare.__array_interface__["data"][0] % _VECTOR_BYTES // spare.itemsize
    return spare[first : first + size]
