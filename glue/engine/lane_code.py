"""What both fused loops do to a block of lanes: start an episode, decide, step, and record an ending."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from nearglue.arrays import Array, kernel_array
from nearglue.compiled_task import CompiledTask
from nearglue.engine.pointers import rows_at
from nearglue.engine.policy_code import Parts, decision_code, stream_start
from nearglue.engine.task_code import TERMINATED, TRUNCATED, TaskRows, task_code
from nearglue.jobs import Job, Outcome, checked_starts
from nearglue.maths import Rows
from nearglue.packing import Packer
from nearglue.population import PolicyKind

STREAM, SEED, STEP, ENDING, NETWORK, EPISODE, RESTING, COUNTER_ROWS = range(8)


class KernelJob(NamedTuple):
    weights: Array
    ranges: Array
    constants: Array
    seeds: Array
    starts: Array
    order: Array
    max_steps: int
    memory_rows: int
    batch: int

    @classmethod
    def of(cls, job: Job, task: CompiledTask, batch: int) -> "KernelJob":
        """Checked, but with the arrays as they were given."""
        population, learning = job.population, job.population.learning
        rows = BlockRows.of(task)
        memory_rows = population.checked_memory_size(task.observation_size, rows.preferences - rows.outputs)
        # Lanes cost what the largest network among them does, so networks of like size go together.
        weights, column = population.weights, population.policy_kind.size_column
        if column is not None:
            order = np.argsort(-weights[:, column])
        else:
            order = np.arange(len(weights)) if learning is None else np.argsort(-np.count_nonzero(weights, axis=1))
        starts = checked_starts(job.starts, job.seeds.shape[1], task.state_size)
        arrays = weights, population.input_ranges, np.zeros(0) if learning is None else learning
        return cls(*arrays, job.seeds, starts, order, job.max_steps, memory_rows, batch)

    def arrays(self) -> tuple[Array, ...]:
        return self.weights, self.ranges, self.constants, self.seeds, self.starts, self.order

    def converted(self, real: type[np.generic]) -> "KernelJob":
        with np.errstate(over="ignore"):
            arrays = map(kernel_array, self.arrays(), (real, real, real, np.uint32, np.float64, np.int64))
            return KernelJob._make([*arrays, self.max_steps, self.memory_rows, self.batch])

    def lane_memory(self, learns: bool) -> int:
        return self.memory_rows + int(self.weights.shape[1]) * learns


class Scratch(NamedTuple):
    """One thread's lanes. Each array is made of rows that have one item per lane.

    `memory` has the policy's, and after it the weights of a network that learns.
    """

    reals: Array
    memory: Array
    counters: Array
    totals: Array
    task_memory: Array


class BlockRows(NamedTuple):
    """Where the policy's parts begin, after the task's."""

    reward: int
    continues: int
    inputs: int
    outputs: int
    preferences: int
    end: int

    @classmethod
    @lru_cache(16)
    def of(cls, task: CompiledTask) -> "BlockRows":
        inputs, outputs = task.observation_size, Packer(task.action_space).width
        return cls(*np.cumsum([TaskRows.of(task).end, 1, 1, inputs, outputs, outputs]).tolist())


class LaneCode(NamedTuple):
    start: Callable[[KernelJob, Scratch, int, Any, Any], None]
    decide: Callable[[KernelJob, Scratch, Rows], None]
    step: Callable[[Rows, Rows, Array, int, Any], Any]
    collect: Callable[[Scratch, int], None]
    record: Callable[[Outcome, Scratch, int], None]


def lane_code(task: CompiledTask, kind: PolicyKind, width: int, learns: bool) -> LaneCode:
    episode_of, begin, advance, grade = task_code(task, width)
    decide = decision_code(kind, task.observation_size, Packer(task.action_space), bool(task.mask), learns)
    observation_at, mask_at, action_at, _ = (row * width for row in TaskRows.of(task))
    reward_at, continues_at, inputs_at, outputs_at, preferences_at, _ = (row * width for row in BlockRows.of(task))
    preferences_at = preferences_at if learns else outputs_at
    stream_at, seed_at, step_at, ending_at, network_at, episode_at = (row * width for row in range(RESTING))

    def start(job: KernelJob, scratch: Scratch, lane: int, network: int, index: int) -> None:
        block, counters = rows_at(scratch.reals, 0, 1), rows_at(scratch.counters, 0, 1)
        seed = job.seeds[network, index]
        counters[seed_at + lane], counters[stream_at + lane] = seed, stream_start(seed)
        counters[network_at + lane], counters[episode_at + lane] = network, index
        counters[step_at + lane], counters[ending_at + lane], scratch.totals[lane] = 0, 0, 0.0
        block[reward_at + lane], block[continues_at + lane] = 0.0, 1.0
        memory = rows_at(scratch.memory, lane, 1)
        for row in range(job.memory_rows):
            memory[row * width] = 0.0
        begin(block, lane, episode_of(seed, 0, scratch.task_memory, lane), job.starts, index)

    def decide_all(job: KernelJob, scratch: Scratch, weights: Rows) -> None:
        reals = scratch.reals
        parts = Parts(
            weights,
            rows_at(job.ranges, 0, 1),
            rows_at(job.constants, 0, 1),
            rows_at(reals, observation_at, width),
            rows_at(reals, mask_at, width),
            rows_at(reals, inputs_at, width),
            rows_at(scratch.memory, 0, width),
            rows_at(reals, outputs_at, width),
            rows_at(reals, preferences_at, width),
            rows_at(scratch.counters, stream_at, width),
            rows_at(reals, action_at, width),
        )
        decide(parts, rows_at(reals, reward_at, width)[0], rows_at(reals, continues_at, width)[0])

    def step(block: Rows, counters: Rows, task_memory: Array, lane: int, max_steps: Any) -> Any:
        """Return the lane's ending. Loops over this are vectorised; 32-bit counters keep their vectors full."""
        number = np.uint32(counters[step_at + lane] + 1)
        reward, terminated = advance(block, lane, episode_of(counters[seed_at + lane], number, task_memory, lane))
        ending = np.uint32(TERMINATED if terminated else TRUNCATED * (number >= max_steps))
        counters[step_at + lane], counters[ending_at + lane] = number, ending
        block[reward_at + lane] = reward
        if learns:
            block[continues_at + lane] = 0.0 if terminated else 1.0
        return ending

    def collect(scratch: Scratch, lane: int) -> None:
        """Apart from `step`, since one float64 in a loop halves its vectors."""
        rows_at(scratch.totals, 0, 1)[lane] += rows_at(scratch.reals, reward_at, 1)[lane]

    def record(outcome: Outcome, scratch: Scratch, lane: int) -> None:
        counters, total = rows_at(scratch.counters, 0, 1), scratch.totals[lane]
        place = counters[network_at + lane], counters[episode_at + lane]
        terminated = counters[ending_at + lane] == TERMINATED
        episode = episode_of(counters[seed_at + lane], counters[step_at + lane], scratch.task_memory, lane)
        outcome.returns[place], outcome.steps[place], outcome.terminated[place] = total, episode.step, terminated
        outcome.fitness[place] = grade(rows_at(scratch.reals, 0, 1), lane, total, terminated, episode)

    return LaneCode(start, decide_all, step, collect, record)
