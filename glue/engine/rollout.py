"""Runs the fused loop on all cores."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nearglue.arrays import Array, kernel_array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.compiler import Kernel, compile_kernel, real_type
from nearglue.engine.rollout_code import COUNTER_ROWS, KernelJob, Scratch, fixed_rows, rollout_code
from nearglue.jobs import Job, Outcome, checked_starts
from nearglue.packing import Packer

WIDTH = 16
_FEWEST_FOR_SIMD = 4  # with fewer episodes a network, most lanes would be spare
_LARGEST_BATCH = 512
_VECTOR_BYTES = 4 * WIDTH


class RolloutEngine:
    def __init__(self, task: CompiledTask, threads: int | None = None) -> None:
        self._task = task
        self._threads = threads or _usable_cores()
        self._pool = ThreadPoolExecutor(self._threads)
        self._kernels: dict[tuple[str, int, bool], Kernel] = {}
        self._shape = task.observation_space.shape[0], Packer(task.action_space).width
        self._fixed_rows = fixed_rows(task)

    def play(self, job: Job) -> Outcome:
        population, real = job.population, real_type(job.exact)
        memory_rows = population.checked_memory_size(*self._shape)
        networks, episodes = job.seeds.shape
        width = 1 if job.exact or episodes < _FEWEST_FOR_SIMD else WIDTH
        key = population.kind, width, job.exact
        if key not in self._kernels:
            self._kernels[key] = compile_kernel(rollout_code(self._task, population.policy_kind, width), job.exact)

        batch = min(max(math.ceil(job.seeds.size / (4 * self._threads)), 4 * width), _LARGEST_BATCH)
        arguments = KernelJob(
            kernel_array(population.weights, real),
            kernel_array(population.input_ranges, real),
            kernel_array(job.seeds, np.uint32),
            checked_starts(job.starts, episodes, self._task.state_size),
            job.max_steps,
            memory_rows,
            batch,
        )
        outcome, tickets = Outcome.empty(job.seeds.shape), np.zeros(1, np.int64)
        ticket_count = networks * math.ceil(episodes / batch)

        def work() -> None:
            scratch = Scratch(
                _aligned((self._fixed_rows + memory_rows) * width, real),
                _aligned(COUNTER_ROWS * width, np.uint32),
                _aligned(width, np.float64),
                _aligned(self._task.memory_size * width, real),
            )
            self._kernels[key](arguments, outcome, scratch, tickets)

        try:
            # The calling thread only waits, so that Ctrl-C reaches it.
            for worker in [self._pool.submit(work) for _ in range(min(self._threads, ticket_count))]:
                worker.result()
        finally:
            tickets[0] = ticket_count
        return outcome

    def close(self) -> None:
        self._pool.shutdown(wait=False)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _aligned(size: int, dtype: type[np.generic]) -> Array:
    """Vector loads need aligned rows, and threads must not share a cache line."""
    spare = np.zeros(size + _VECTOR_BYTES, dtype)
    first = -spare.__array_interface__["data"][0] % _VECTOR_BYTES // spare.itemsize
    return spare[first : first + size]
