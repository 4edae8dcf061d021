"""What one GPU thread does: play episodes, or whole networks if they learn. It is a lane of the CPU's code."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.lane_code import COUNTER_ROWS, BlockRows, KernelJob, Scratch, lane_code
from nearglue.engine.pointers import knowing, rows_at, take_ticket
from nearglue.engine.rollout_code import networks_side_by_side
from nearglue.jobs import Outcome
from nearglue.maths import Rows
from nearglue.packing import Packer
from nearglue.population import PolicyKind

# Rows of a policy's memory. A thread's own arrays need a size that is known when they are compiled.
SMALL_ROOM, LARGE_ROOM, NO_ROOM = 128, 2048, 0

_LARGEST_UNROLLED, _WIDEST_UNROLLED = 12, 12  # units, and inputs plus outputs; more would not fit in the registers

Thread = Callable[[int, int, KernelJob, Outcome, Any, "Counts"], None]
_Play = Callable[[KernelJob, Outcome, Array, Any], None]


class _Episode(NamedTuple):
    network: int
    place: int  # among the network's episodes
    weights: Rows


class Counts(NamedTuple):
    """A thread that meets an exception just ends, so those that do not are counted."""

    tickets: Array
    finished: Array


def task_rows(task: CompiledTask) -> int:
    return BlockRows.of(task).end + task.memory_size


def room_for(task: CompiledTask, memory_rows: int) -> int:
    """With NO_ROOM, each thread works in a row of `spare`, which is slower."""
    if max(task_rows(task), memory_rows) > LARGE_ROOM:
        return NO_ROOM
    return SMALL_ROOM if memory_rows <= SMALL_ROOM else LARGE_ROOM


def play_networks(task: CompiledTask, kind: PolicyKind, room: int) -> Thread:
    rollout = _with_scratch(task, room, networks_side_by_side(task, kind, 1))

    def thread(number: int, threads: int, job: KernelJob, outcome: Outcome, spare: Array, counts: Counts) -> None:
        rollout(job, outcome, spare[number % len(spare)], counts.tickets)
        take_ticket(counts.finished)

    return thread


def play_episodes(task: CompiledTask, kind: PolicyKind, room: int) -> Thread:
    start, decide, step, record = lane_code(task, kind, 1, learns=False)

    def play_in(job: KernelJob, outcome: Outcome, scratch: Scratch, episode: _Episode) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        totals, ending = rows_at(scratch.totals, 0, 1), np.uint32(0)
        start(job, scratch, 0, episode.network, episode.place)
        while not ending:
            decide(job, scratch, episode.weights)
            ending = step(block, counters, totals, scratch.task_memory, 0, np.uint32(job.max_steps))
        record(outcome, scratch, 0)

    play = _with_scratch(task, room, play_in)
    narrow = task.observation_size + Packer(task.action_space).width <= _WIDEST_UNROLLED
    if kind.size_column is not None and narrow and room == SMALL_ROOM:
        play = _unrolled_by_size(play, kind.size_column)

    def thread(number: int, threads: int, job: KernelJob, outcome: Outcome, spare: Array, counts: Counts) -> None:
        for ticket in range(number, job.seeds.size, threads):
            network = ticket // job.seeds.shape[1]
            weights = rows_at(job.weights, network * job.weights.shape[1], 1)
            play(job, outcome, spare[number % len(spare)], _Episode(network, ticket % job.seeds.shape[1], weights))
        take_ticket(counts.finished)

    return thread


def _unrolled_by_size(play: _Play, column: int) -> _Play:
    """A copy of `play` for each small size. There every index is a constant, so the memory lives in registers."""

    def play_known(size: int, job: KernelJob, outcome: Outcome, spare: Array, episode: _Episode) -> None:
        weights, ranges, constants, seeds, starts, order, max_steps, _, batch = job
        job = KernelJob(weights, ranges, constants, seeds, starts, order, max_steps, np.int64(SMALL_ROOM), batch)
        play(job, outcome, spare, _Episode(episode.network, episode.place, knowing(episode.weights, column, size)))

    def adding(size: int, otherwise: _Play) -> _Play:
        def choose(job: KernelJob, outcome: Outcome, spare: Array, episode: _Episode) -> None:
            if episode.weights[column] == size:
                play_known(np.int64(size), job, outcome, spare, episode)
            else:
                otherwise(job, outcome, spare, episode)

        return choose

    chosen = play
    for size in range(_LARGEST_UNROLLED + 1):
        chosen = adding(size, chosen)
    return chosen


def pool_episodes(network: int, _: int, job: KernelJob, outcome: Outcome, pooled: Outcome, counts: Counts) -> None:
    """`Outcome.pooled` on the GPU, so that only its result need be copied back."""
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
