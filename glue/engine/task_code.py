"""Moves one lane of a compiled task. The rollout and the step exchange both run these functions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numba import carray

from nearglue.array_task import ArrayTask
from nearglue.arrays import Array
from nearglue.compiled_task import CompiledTask, Episode, State
from nearglue.engine.pointers import load_tuple, rows_at, store_tuple
from nearglue.maths import Rows

TERMINATED, TRUNCATED = 1, 2  # how a lane ended; 0 while it runs


class TaskRows(NamedTuple):
    """Where each part of a lane begins, in a block whose first rows are the state."""

    observation: int
    mask: int
    action: int
    end: int

    @classmethod
    def of(cls, task: CompiledTask) -> "TaskRows":
        space = task.action_space
        options, actions = (int(space.n), 1) if isinstance(space, spaces.Discrete) else (0, space.shape[0])
        sizes = task.state_size, task.observation_size, options if task.mask else 0, actions
        return cls(*np.cumsum(sizes).tolist())


class TaskCode(NamedTuple):
    """episode_of(seed, step, memory, lane) -> Episode
    begin(block, lane, episode, starts, start_index)
    advance(block, lane, episode) -> (reward, terminated)
    grade(block, lane, total_reward, terminated, episode) -> fitness
    """

    episode_of: Callable[[Any, Any, Array, int], Episode]
    begin: Callable[[Rows, int, Episode, Array, int], None]
    advance: Callable[[Rows, int, Episode], tuple[float, bool]]
    grade: Callable[[Rows, int, float, bool, Episode], float]


class _StateCode(NamedTuple):
    """What differs between tasks on tuples and tasks on arrays.

    load(block, lane) -> (state,), since a function on a GPU cannot return a bare array
    start(block, lane, episode)
    step(block, lane, action, episode) -> (reward, terminated)
    observe(block, lane, state, episode)
    """

    load: Callable[[Rows, int], Any]
    start: Callable[[Rows, int, Episode], None]
    step: Callable[[Rows, int, Any, Episode], tuple[float, bool]]
    observe: Callable[[Rows, int, Any, Episode], None]


def task_code(task: CompiledTask, width: int) -> TaskCode:
    """Code for blocks whose rows hold `width` lanes. An `ArrayTask` needs a width of 1."""
    rows, fitness = TaskRows.of(task), task.fitness or _total_reward
    load, start, step, observe = _on_arrays(task) if isinstance(task, ArrayTask) else _on_tuples(task, width)
    state_size, memory_size = task.state_size, task.memory_size
    show_mask, read_action = _mask_writer(task, rows, width), _action_reader(task, rows, width)

    def episode_of(seed: int, step: int, memory: Array, lane: int) -> Episode:
        own = carray(rows_at(memory, lane * memory_size, 1), memory_size)
        return Episode(np.int64(seed), np.int64(step), own)  # type: ignore[arg-type]

    def show(block: Rows, lane: int, episode: Episode) -> None:
        (state,) = load(block, lane)  # read back, so that every item has one precision
        observe(block, lane, state, episode)
        show_mask(block, lane, state, episode)

    def begin(block: Rows, lane: int, episode: Episode, starts: Array, start_index: int) -> None:
        for index in range(memory_size):
            episode.memory[index] = 0.0
        start(block, lane, episode)
        if len(starts):
            for index in range(state_size):
                block[index * width + lane] = starts[start_index, index]
        show(block, lane, episode)

    def advance(block: Rows, lane: int, episode: Episode) -> tuple[float, bool]:
        reward, terminated = step(block, lane, read_action(block, lane), episode)
        show(block, lane, episode)
        return float(reward), bool(terminated)

    def grade(block: Rows, lane: int, total_reward: float, terminated: bool, episode: Episode) -> float:
        return fitness(load(block, lane)[0], total_reward, terminated, episode)

    return TaskCode(episode_of, begin, advance, grade)


def _on_tuples(task: CompiledTask, width: int) -> _StateCode:
    first_state, next_state, observation = task.start, task.step, task.observe
    state_size, observation_size = task.state_size, task.observation_size

    def load(block: Rows, lane: int) -> Any:
        return (load_tuple(block, lane, width, state_size),)

    def start(block: Rows, lane: int, episode: Episode) -> None:
        store_tuple(block, lane, width, state_size, first_state(episode))

    def step(block: Rows, lane: int, action: Any, episode: Episode) -> tuple[float, bool]:
        state, reward, terminated = next_state(load(block, lane)[0], action, episode)
        store_tuple(block, lane, width, state_size, state)
        return reward, terminated

    def observe(block: Rows, lane: int, state: State, episode: Episode) -> None:
        store_tuple(block, state_size * width + lane, width, observation_size, observation(state, episode))

    return _StateCode(load, start, step, observe)


def _on_arrays(task: ArrayTask) -> _StateCode:
    fill_state, change_state, fill_observation = task.start, task.step, task.observe
    state_size, seen_until = task.state_size, task.state_size + task.observation_size

    def load(block: Rows, lane: int) -> Any:
        return (carray(block, state_size),)

    def start(block: Rows, lane: int, episode: Episode) -> None:
        for index in range(state_size):
            block[index] = 0.0
        fill_state(load(block, lane)[0], episode)

    def step(block: Rows, lane: int, action: Any, episode: Episode) -> Any:
        return change_state(load(block, lane)[0], action, episode)

    def observe(block: Rows, lane: int, state: Array, episode: Episode) -> None:
        fill_observation(state, carray(block, seen_until)[state_size:], episode)

    return _StateCode(load, start, step, observe)


def _total_reward(state: State, total_reward: float, terminated: bool, episode: Episode) -> float:
    return total_reward


def _mask_writer(task: CompiledTask, rows: TaskRows, width: int) -> Callable[[Rows, int, State, Episode], None]:
    mask, mask_at, options = task.mask, rows.mask * width, rows.action - rows.mask
    if mask is None:
        return lambda block, lane, state, episode: None
    return lambda block, lane, state, episode: store_tuple(block, mask_at + lane, width, options, mask(state, episode))


def _action_reader(task: CompiledTask, rows: TaskRows, width: int) -> Callable[[Rows, int], Any]:
    action_at, size = rows.action * width, rows.end - rows.action
    if isinstance(task.action_space, spaces.Discrete):
        return lambda block, lane: np.int32(block[action_at + lane])
    return lambda block, lane: load_tuple(block, action_at + lane, width, size)
