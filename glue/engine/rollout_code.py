"""The fused loop: one network plays its episodes side by side, and a finished lane takes the next one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.pointers import rows_at, take_ticket
from nearglue.engine.policy_code import decision_code, stream_start
from nearglue.engine.task_code import TERMINATED, TRUNCATED, TaskRows, task_code
from nearglue.jobs import Outcome
from nearglue.packing import Packer
from nearglue.population import PolicyKind

COUNTER_ROWS = 5


class KernelJob(NamedTuple):
    weights: Array
    ranges: Array
    seeds: Array
    starts: Array
    max_steps: int
    memory_rows: int
    batch: int


class Scratch(NamedTuple):
    """One thread's lanes."""

    reals: Array
    counters: Array
    totals: Array
    task_memory: Array


def fixed_rows(task: CompiledTask) -> int:
    """The rows of a block before the policy's memory."""
    return TaskRows.of(task).end + task.observation_space.shape[0] + Packer(task.action_space).width


def rollout_code(task: CompiledTask, kind: PolicyKind, width: int) -> Callable[..., None]:
    """Return the function that each thread runs until no ticket is left. A ticket is a batch of episodes."""
    rows, input_count = TaskRows.of(task), task.observation_space.shape[0]
    episode_of, begin, advance, grade = task_code(task, width)
    decide = decision_code(kind, input_count, Packer(task.action_space), masked=task.mask is not None)
    observation_at, mask_at, action_at, inputs_at = (row * width for row in rows)
    outputs_at, memory_at = inputs_at + input_count * width, fixed_rows(task) * width
    stream_at, seed_at, step_at, ending_at, playing_at = (row * width for row in range(COUNTER_ROWS))

    def start_lane(job: KernelJob, scratch: Scratch, lane: int, network: int, index: int) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        seed = job.seeds[network, index]
        counters[seed_at + lane], counters[stream_at + lane] = seed, stream_start(seed)
        counters[step_at + lane], scratch.totals[lane] = 0, 0.0
        for row in range(job.memory_rows):
            block[memory_at + row * width + lane] = 0.0
        begin(block, lane, episode_of(seed, 0, scratch.task_memory, lane), job.starts, index)

    def record_lane(outcome: Outcome, scratch: Scratch, lane: int, network: int, index: int) -> None:
        counters, total = rows_at(scratch.counters, 0, 1), scratch.totals[lane]
        terminated = counters[ending_at + lane] == TERMINATED
        episode = episode_of(counters[seed_at + lane], counters[step_at + lane], scratch.task_memory, lane)
        outcome.returns[network, index], outcome.steps[network, index] = total, episode.step
        outcome.terminated[network, index] = terminated
        outcome.fitness[network, index] = grade(rows_at(scratch.reals, 0, 1), lane, total, terminated, episode)

    def play_until_an_ending(job: KernelJob, scratch: Scratch, network: int) -> None:
        reals, task_memory, max_steps = scratch.reals, scratch.task_memory, np.uint32(job.max_steps)
        block, counters, totals = rows_at(reals, 0, 1), rows_at(scratch.counters, 0, 1), rows_at(scratch.totals, 0, 1)
        endings = np.uint32(0)
        while not endings:
            decide(
                rows_at(job.weights, network * job.weights.shape[1], 1),
                rows_at(job.ranges, 0, 1),
                rows_at(reals, observation_at, width),
                rows_at(reals, mask_at, width),
                rows_at(reals, inputs_at, width),
                rows_at(reals, memory_at, width),
                rows_at(reals, outputs_at, width),
                rows_at(scratch.counters, stream_at, width),
                rows_at(reals, action_at, width),
            )
            for lane in range(width):  # this loop is vectorised; 32-bit counters keep its vectors full
                step = np.uint32(counters[step_at + lane] + 1)
                reward, terminated = advance(block, lane, episode_of(counters[seed_at + lane], step, task_memory, lane))
                ending = np.uint32(TERMINATED if terminated else TRUNCATED * (step >= max_steps))
                counters[step_at + lane], counters[ending_at + lane] = step, ending
                totals[lane] += reward
                endings = np.uint32(endings | ending)

    def play_batch(job: KernelJob, outcome: Outcome, scratch: Scratch, network: int, waiting: int, stop: int) -> None:
        counters, unfinished = rows_at(scratch.counters, 0, 1), stop - waiting
        for lane in range(width):
            counters[ending_at + lane], counters[playing_at + lane] = TRUNCATED, stop
        while True:
            for lane in range(width):
                if counters[ending_at + lane]:
                    if counters[playing_at + lane] < stop:
                        record_lane(outcome, scratch, lane, network, counters[playing_at + lane])
                        unfinished -= 1
                    # A spare lane replays the last episode unrecorded, so no task steps beyond an ending.
                    start_lane(job, scratch, lane, network, min(waiting, stop - 1))
                    counters[playing_at + lane], waiting = waiting, min(waiting + 1, stop)
            if not unfinished:
                return
            play_until_an_ending(job, scratch, network)

    def rollout(job: KernelJob, outcome: Outcome, scratch: Scratch, tickets: Array) -> None:
        networks, episodes = job.seeds.shape
        batches = (episodes + job.batch - 1) // job.batch
        while True:
            network, batch = divmod(take_ticket(tickets), batches)
            if network >= networks:
                return
            play_batch(job, outcome, scratch, network, batch * job.batch, min((batch + 1) * job.batch, episodes))

    return rollout
