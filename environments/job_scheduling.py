"""Server job scheduling (Whiteson and Stone, 2006). The state is the number of waiting jobs in each bin.

Jobs are numbered from the head of the queue, so ages never rise with the number. Memory holds each job's type,
the counts, and for each bin a cursor before which it can never again have a job: a step takes constant time.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State, uniform, whole_state
from nearglue.contract import Rules
from nearglue.environments.pictures import waiting_jobs
from nearglue.environments.variants import Variant
from nearglue.errors import NearglueError

FIRST_JOBS, JOBS, BINS, BIN_WIDTH = 100, 200, 16, 50
COUNTS, CURSORS, MEMORY_SIZE = JOBS, JOBS + BINS, JOBS + 2 * BINS
SERVED = -1.0


@validate_call
def job_scheduling(variant: Variant = "standard") -> CompiledTask:
    """Choose which of a server's waiting jobs to run next."""
    return CompiledTask(
        observation_space=spaces.Box(0.0, JOBS, (BINS,), np.float64),
        action_space=spaces.Discrete(BINS),
        start=_start,
        step=_step,
        mask=whole_state,  # type: ignore[arg-type]
        render=waiting_jobs,
        memory_size=MEMORY_SIZE,
        rules=Rules(max_steps=JOBS, generations=100, episodes=100, input_ranges=[(0, 25)] * BINS),
    )


def utility(kind: int, age: float) -> float:
    if kind == 0:
        return 0.0 if age <= 100.0 else 100.0 - age if age <= 150.0 else 250.0 - 2.0 * age
    if kind == 1:
        return 0.0 if age <= 100.0 else 200.0 - 2.0 * age if age <= 150.0 else 50.0 - age
    if age > 100.0:
        return -150.0
    if kind == 2:
        return -age if age <= 50.0 else 50.0 - 2.0 * age
    return -2.0 * age if age <= 50.0 else -50.0 - age


def count_first_jobs(memory: Any) -> State:
    """Begin an episode with the job types that are in memory."""
    for job in range(FIRST_JOBS):
        memory[COUNTS + 4 * int(memory[job])] += 1.0
    return _counts(memory)


def _start(episode: Episode) -> State:
    for job in range(JOBS):
        episode.memory[job] = int(uniform(episode, job) * 4.0)
    return count_first_jobs(episode.memory)


def _step(state: State, action: int, episode: Episode) -> tuple[State, float, bool]:
    memory, now = episode.memory, episode.step - 1
    if now == 0 and state != _counts(memory):
        _deal_first_jobs(state, memory)
    job = _oldest_in(action, memory, now) if memory[COUNTS + action] > 0.0 else _head(memory)
    kind, age = int(memory[job]), _age(job, now)
    memory[job] = SERVED
    memory[COUNTS + 4 * kind + min(age // BIN_WIDTH, 3)] -= 1.0
    for band in range(1, 4):
        _age_into(band, memory, now + 1)
    if FIRST_JOBS + now < JOBS:
        memory[COUNTS + 4 * int(memory[FIRST_JOBS + now])] += 1.0
    return _counts(memory), utility(kind, float(age)), episode.step >= JOBS


def _age(job: int, now: int) -> int:
    return now - max(job - FIRST_JOBS + 1, 0)


def _oldest_in(chosen: int, memory: Any, now: int) -> int:
    kind, band, job = float(chosen >> 2), chosen & 3, int(memory[CURSORS + chosen])
    if band < 3 and now >= (band + 1) * BIN_WIDTH:
        job = max(job, FIRST_JOBS + now - (band + 1) * BIN_WIDTH)  # those before it are too old
    while memory[job] != kind:
        job += 1
    memory[CURSORS + chosen] = job
    return job


def _head(memory: Any) -> int:
    job = 0
    while memory[job] == SERVED:
        job += 1
    return job


def _age_into(band: int, memory: Any, now: int) -> None:
    """Move on the jobs whose age has just reached this band."""
    arrival = now - band * BIN_WIDTH
    if 0 <= arrival <= JOBS - FIRST_JOBS:
        for job in range(FIRST_JOBS + arrival - 1 if arrival else 0, FIRST_JOBS + arrival):
            if memory[job] != SERVED:
                place = COUNTS + 4 * int(memory[job]) + band
                memory[place - 1] -= 1.0
                memory[place] += 1.0


def _deal_first_jobs(state: State, memory: Any) -> None:
    """Make the queue fit a start state that the user set."""
    job = 0
    for place in range(BINS):
        count = state[place]
        if not 0.0 <= count <= FIRST_JOBS - job or count != int(count) or (count and place % 4):
            job = -1
            break
        memory[COUNTS + place] = count
        for _ in range(int(count)):
            memory[job] = place // 4
            job += 1
    if job != FIRST_JOBS:
        raise NearglueError("job scheduling starts with 100 jobs of age 0, in the bins 0, 4, 8 and 12")


def _counts(memory: Any) -> State:
    return _four(memory, COUNTS) + _four(memory, COUNTS + 4) + _four(memory, COUNTS + 8) + _four(memory, COUNTS + 12)


def _four(memory: Any, first: int) -> State:
    return memory[first], memory[first + 1], memory[first + 2], memory[first + 3]
