"""All arrays of a job lie in one buffer, which the host and the kernel carve alike.

Numba takes longer to pass a dozen arrays to a kernel than the GPU takes to play a generation.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearglue.arrays import Array
from nearglue.engine.lane_code import KernelJob
from nearglue.jobs import Outcome

_ALIGNMENT = 16


class Sizes(NamedTuple):
    networks: int
    episodes: int
    weights: int
    inputs: int
    constants: int
    starts: int
    state: int
    max_steps: int
    memory_rows: int

    @classmethod
    def of(cls, job: KernelJob) -> "Sizes":
        lengths = *job.seeds.shape, job.weights.shape[1], len(job.ranges), len(job.constants), *job.starts.shape
        return Sizes._make([*lengths, job.max_steps, job.memory_rows])


class Contents(NamedTuple):
    """A thread that meets an exception just ends, so the others count themselves in `finished`.

    `ends` has the bytes up to the end of `finished`, of the weights, of the job and of the outcome.
    """

    pooled: Outcome
    tickets: Array
    finished: Array
    job: KernelJob
    outcome: Outcome
    ends: tuple[int, int, int, int]


def carve(buffer: Array, sizes: Sizes) -> Contents:
    pooled, at = _outcome(buffer, np.int64(0), (sizes.networks, 1))
    tickets, at = piece(buffer, at, np.int64, (1,))
    finished, counts_end = piece(buffer, at, np.int64, (1,))
    weights, weights_end = piece(buffer, counts_end, np.float32, (sizes.networks, sizes.weights))
    ranges, at = piece(buffer, weights_end, np.float32, (sizes.inputs, 2))
    constants, at = piece(buffer, at, np.float32, (sizes.constants,))
    seeds, at = piece(buffer, at, np.uint32, (sizes.networks, sizes.episodes))
    starts, at = piece(buffer, at, np.float64, (sizes.starts, sizes.state))
    order, job_end = piece(buffer, at, np.int64, (sizes.networks,))
    outcome, end = _outcome(buffer, job_end, (sizes.networks, sizes.episodes))
    job = KernelJob(weights, ranges, constants, seeds, starts, order, sizes.max_steps, sizes.memory_rows, 1)
    return Contents(pooled, tickets, finished, job, outcome, (counts_end, weights_end, job_end, end))


def _outcome(buffer: Array, at: Any, shape: tuple[int, int]) -> tuple[Outcome, int]:
    returns, at = piece(buffer, at, np.float64, shape)
    fitness, at = piece(buffer, at, np.float64, shape)
    steps, at = piece(buffer, at, np.int64, shape)
    terminated, at = piece(buffer, at, np.bool_, shape)
    return Outcome(returns, fitness, steps, terminated, None), at


def piece(buffer: Array, at: int, kind: type[np.generic], shape: tuple[int, ...]) -> tuple[Any, int]:
    """The array that begins at this byte, if the buffer is long enough, and where the next one begins."""
    end = after(int(at), math.prod(shape) * np.dtype(kind).itemsize)
    return np.ndarray(shape, kind, buffer, at) if end <= len(buffer) else None, end


def after(at: int, size: int) -> int:
    return (at + size + _ALIGNMENT - 1) & -_ALIGNMENT
