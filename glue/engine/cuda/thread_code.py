"""What one GPU thread does: play episodes, or whole networks if they learn. It is one lane of the CPU's code."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.cuda.buffer import Sizes, carve
from nearglue.engine.lane_code import COUNTER_ROWS, STEP, BlockRows, KernelJob, Scratch, lane_code
from nearglue.engine.pointers import knowing, rows_at, take_ticket
from nearglue.engine.rollout_code import networks_side_by_side
from nearglue.jobs import Outcome
from nearglue.maths import Rows
from nearglue.population import PolicyKind, Population

Thread = Callable[[int, int, Array, Array, Any], None]
_Play = Callable[[KernelJob, Outcome, Array, Any], None]

_ROOMS = 128, 2048
_UNROLLED = 7, 13, 25  # a kernel takes as many registers as its largest network needs
_WIDEST_UNROLLED = 12  # inputs and outputs
_LARGEST_IN_REGISTERS = 12


class Form(NamedTuple):
    """What a kernel is compiled for.

    A thread's own arrays have `room` for that much of a policy's memory. With 0, it works in a row of `spare`,
    which is slower. Each size of network below `unrolled` has its own copy of the code.
    """

    kind: PolicyKind
    learns: bool
    room: int
    unrolled: int

    @classmethod
    def of(cls, population: Population, job: KernelJob, task: CompiledTask) -> "Form":
        kind, learns, rows = population.policy_kind, population.learning is not None, BlockRows.of(task)
        needed = job.lane_memory(learns)
        room = next((room for room in _ROOMS if needed <= room and task_rows(task) <= _ROOMS[-1]), 0)
        if learns or kind.size_column is None or room != _ROOMS[0] or rows.preferences - rows.inputs > _WIDEST_UNROLLED:
            return cls(kind, learns, room, 0)
        largest = job.weights[:, kind.size_column].max()
        return cls(kind, learns, room, next((limit for limit in _UNROLLED if largest < limit), _UNROLLED[-1]))


class _Episode(NamedTuple):
    """`size` is the network's, where the code is unrolled for it."""

    network: int
    place: int
    size: int


def task_rows(task: CompiledTask) -> int:
    return BlockRows.of(task).end + task.memory_size


def thread_code(task: CompiledTask, form: Form) -> Thread:
    work = _networks(task, form) if form.learns else _episodes(task, form)

    def thread(number: int, threads: int, buffer: Array, spare: Array, sizes: Any) -> None:
        _, tickets, finished, job, outcome, _ = carve(buffer, Sizes(*sizes))
        work(job, outcome, spare[min(number, len(spare) - 1)], (tickets, number, threads))
        take_ticket(finished)

    return thread


def pool_episodes(network: int, threads: int, buffer: Array, spare: Array, sizes: Any) -> None:
    """`Outcome.pooled` on the GPU, so that only its result is copied back."""
    pooled, _, _, job, outcome, _ = carve(buffer, Sizes(*sizes))
    networks, episodes = job.seeds.shape
    if network < networks:
        returns, fitness, steps, terminated = np.float64(0), np.float64(0), 0, True
        for index in range(episodes):
            place = network, index
            returns, fitness = returns + outcome.returns[place], fitness + outcome.fitness[place]
            steps, terminated = steps + outcome.steps[place], terminated & outcome.terminated[place]
        place = network, 0
        pooled.returns[place], pooled.fitness[place] = returns / episodes, fitness / episodes
        pooled.steps[place], pooled.terminated[place] = steps, terminated


def _networks(task: CompiledTask, form: Form) -> _Play:
    rollout = _with_scratch(task, form.room, networks_side_by_side(task, form.kind, 1))
    return lambda job, outcome, spare, share: rollout(job, outcome, spare, share[0])


def _episodes(task: CompiledTask, form: Form) -> _Play:
    play = _one_episode(task, form, _weights_of)
    if form.unrolled:
        play = _by_size(task, form, play)

    def play_share(job: KernelJob, outcome: Outcome, spare: Array, share: tuple[Array, int, int]) -> None:
        episodes = job.seeds.shape[1]
        for ticket in range(share[1], job.seeds.size, share[2]):
            play(job, outcome, spare, _Episode(job.order[ticket // episodes], ticket % episodes, 0))

    return play_share


def _weights_of(job: KernelJob, episode: _Episode, offset: int) -> Rows:
    return rows_at(job.weights, episode.network * job.weights.shape[1] + offset, 1)


def _one_episode(task: CompiledTask, form: Form, weights_of: Callable[[KernelJob, _Episode, int], Rows]) -> _Play:
    start, decide, step, collect, record = lane_code(task, form.kind, 1, learns=False)

    def play(job: KernelJob, outcome: Outcome, scratch: Scratch, episode: _Episode) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        ending = np.uint32(0)
        start(job, scratch, 0, episode.network, episode.place)
        while not ending:
            # This is 0. The compiler cannot tell, and so loads the weights anew in place of spilling them.
            offset = int(counters[STEP] >> 31) if episode.size > _LARGEST_IN_REGISTERS else 0
            decide(job, scratch, weights_of(job, episode, offset))
            ending = step(block, counters, scratch.task_memory, 0, np.uint32(job.max_steps))
            collect(scratch, 0)
        record(outcome, scratch, 0)

    return _with_scratch(task, form.room, play)


def _by_size(task: CompiledTask, form: Form, any_size: _Play) -> _Play:
    """With the size known, every index into the memory is a constant, so all of it lives in registers."""
    column, room = form.kind.size_column, form.room
    play = _one_episode(
        task, form, lambda job, episode, offset: knowing(_weights_of(job, episode, offset), column, episode.size)
    )

    def adding(size: int, otherwise: _Play) -> _Play:
        def choose(job: KernelJob, outcome: Outcome, spare: Array, episode: _Episode) -> None:
            weights, ranges, constants, seeds, starts, order, max_steps, _, batch = job
            if weights[episode.network, column] == size:
                known = KernelJob(weights, ranges, constants, seeds, starts, order, max_steps, room, batch)
                play(known, outcome, spare, _Episode(episode.network, episode.place, size))
            else:
                otherwise(job, outcome, spare, episode)

        return choose

    chosen = any_size
    for size in range(form.unrolled):
        chosen = adding(size, chosen)
    return chosen


def _with_scratch(task: CompiledTask, room: int, work: Callable[[KernelJob, Outcome, Scratch, Any], None]) -> _Play:
    block_rows, own_rows, all_rows = BlockRows.of(task).end, max(task.memory_size, 1), task_rows(task)

    def in_own_arrays(job: KernelJob, outcome: Outcome, spare: Array, what: Any) -> None:
        reals, memory = cuda.local.array(block_rows, np.float32), cuda.local.array(room, np.float32)
        counters, totals = cuda.local.array(COUNTER_ROWS, np.uint32), cuda.local.array(1, np.float64)
        work(job, outcome, Scratch(reals, memory, counters, totals, cuda.local.array(own_rows, np.float32)), what)

    def in_spare(job: KernelJob, outcome: Outcome, spare: Array, what: Any) -> None:
        counters, totals = cuda.local.array(COUNTER_ROWS, np.uint32), cuda.local.array(1, np.float64)
        reals, task_memory, memory = spare[:block_rows], spare[block_rows:all_rows], spare[all_rows:]
        work(job, outcome, Scratch(reals, memory, counters, totals, task_memory), what)

    return in_own_arrays if room else in_spare
