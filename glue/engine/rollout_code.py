"""The two fused loops. Each thread runs one until no ticket is left."""

from collections.abc import Callable

import numpy as np

from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.lane_code import ENDING, EPISODE, NETWORK, RESTING, KernelJob, Scratch, lane_code
from nearglue.engine.pointers import rows_at, take_ticket
from nearglue.jobs import Outcome
from nearglue.population import PolicyKind

Rollout = Callable[[KernelJob, Outcome, Scratch, Array], None]

_SPARE = 0xFFFFFFFF  # the network of a lane whose episode is not recorded


def episodes_side_by_side(task: CompiledTask, kind: PolicyKind, width: int) -> Rollout:
    """A ticket is a batch of one network's episodes. A lane that ends one takes the next."""
    start, decide, step, collect, record = lane_code(task, kind, width, learns=False)
    ending_at, network_at = ENDING * width, NETWORK * width

    def play_until_an_ending(job: KernelJob, scratch: Scratch, network: int) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        endings = np.uint32(0)
        while not endings:
            decide(job, scratch, rows_at(job.weights, network * job.weights.shape[1], 1))
            for lane in range(width):
                ending = step(block, counters, scratch.task_memory, lane, np.uint32(job.max_steps))
                endings = np.uint32(endings | ending)
            for lane in range(width):
                collect(scratch, lane)

    def play_batch(job: KernelJob, outcome: Outcome, scratch: Scratch, network: int, waiting: int, stop: int) -> None:
        counters, unfinished = rows_at(scratch.counters, 0, 1), stop - waiting
        for lane in range(width):
            counters[ending_at + lane], counters[network_at + lane] = 1, _SPARE
        while True:
            for lane in range(width):
                if not counters[ending_at + lane]:
                    continue
                if counters[network_at + lane] != _SPARE:
                    record(outcome, scratch, lane)
                    unfinished -= 1
                # A spare lane replays the last episode: cheaper than a mask, and no task steps past an ending.
                start(job, scratch, lane, network, min(waiting, stop - 1))
                if waiting >= stop:
                    counters[network_at + lane] = _SPARE
                waiting += 1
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


def networks_side_by_side(task: CompiledTask, kind: PolicyKind, width: int) -> Rollout:
    """A ticket is a network that learns. A lane holds its weights while it plays its episodes in order."""
    start, decide, step, collect, record = lane_code(task, kind, width, learns=True)
    ending_at, network_at, episode_at, resting_at = (row * width for row in (ENDING, NETWORK, EPISODE, RESTING))

    def take_network(job: KernelJob, scratch: Scratch, lane: int, tickets: Array) -> bool:
        counters, ticket = rows_at(scratch.counters, 0, 1), take_ticket(tickets)
        if ticket >= len(job.order):
            counters[ending_at + lane], counters[network_at + lane] = 1, _SPARE
            return False
        network, weights_at = job.order[ticket], job.memory_rows * width + lane
        for index in range(job.weights.shape[1]):
            scratch.memory[weights_at + index * width] = job.weights[network, index]
        start(job, scratch, lane, network, 0)
        return True

    def move_on(job: KernelJob, outcome: Outcome, scratch: Scratch, lane: int, tickets: Array) -> bool:
        """Record the lane's episode and start its next. Return whether there is one."""
        counters = rows_at(scratch.counters, 0, 1)
        network, following = np.int64(counters[network_at + lane]), counters[episode_at + lane] + 1
        record(outcome, scratch, lane)
        if following < job.seeds.shape[1]:
            start(job, scratch, lane, network, following)
            return True
        weights_at = job.memory_rows * width + lane
        for index in range(job.weights.shape[1]):
            job.weights[network, index] = scratch.memory[weights_at + index * width]
            scratch.memory[weights_at + index * width] = 0.0  # so that it sets no loop bound for the others
        return take_network(job, scratch, lane, tickets)

    def rollout(job: KernelJob, outcome: Outcome, scratch: Scratch, tickets: Array) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        weights = rows_at(scratch.memory, job.memory_rows * width, width)
        playing = 0
        for lane in range(width):
            playing += take_network(job, scratch, lane, tickets)
        endings = np.uint32(0)
        while playing:
            decide(job, scratch, weights)  # in a lane that has just ended, this is the episode's last update
            some_rest, endings = endings, np.uint32(0)
            for lane in range(width if some_rest else 0):
                counters[resting_at + lane] = counters[ending_at + lane] * (counters[network_at + lane] != _SPARE)
            for lane in range(width):
                if not counters[ending_at + lane]:
                    ending = step(block, counters, scratch.task_memory, lane, np.uint32(job.max_steps))
                    endings = np.uint32(endings | ending)
                    collect(scratch, lane)
            for lane in range(width if some_rest else 0):
                if counters[resting_at + lane] and not move_on(job, outcome, scratch, lane, tickets):
                    playing -= 1

    return rollout
