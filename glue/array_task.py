"""Compiled tasks that work in place on arrays, for states and observations too large for tuples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from nearglue.compiled_task import CompiledTask, Episode, check_tuple, is_action_space
from nearglue.errors import NearglueError
from nearglue.packing import Packer


@dataclass(eq=False, kw_only=True)
class ArrayTask(CompiledTask):
    """A task as plain functions that fill arrays. Each thread plays one episode at a time.

    start(state, episode) fills a state that is all zero
    step(state, action, episode) -> (reward, terminated), and changes the state
    observe(state, observation, episode) fills every item of a flat array: each Box in turn, row by row
    `mask` and `fitness` are those of a `CompiledTask`, with an array for the state.
    """

    start: Callable[..., Any]
    step: Callable[..., Any]
    observe: Callable[..., Any] = field()  # without the parent's default
    state_size: int = field()

    def first_state(self, episode: Episode) -> Any:
        state = np.zeros(self.state_size)
        self.start(state, episode)
        return state

    def given_state(self, values: Any) -> Any:
        return np.array(values, np.float64)

    def next_state(self, state: Any, action: Any, episode: Episode) -> tuple[Any, float, bool]:
        result = self.step(state, action, episode)
        check_tuple("step (reward, terminated)", result, 2)
        return state, *result

    def observation(self, state: Any, episode: Episode) -> Any:
        row = np.full(self.observation_size, np.nan)
        self.observe(state, row, episode)
        return row

    def _check_declarations(self) -> None:
        if not _is_made_of_boxes(self.observation_space) or not is_action_space(self.action_space):
            raise NearglueError(
                "an ArrayTask needs a Box of observations or a Dict or Tuple of them, and Discrete or 1-D Box actions"
            )
        if type(self.state_size) is not int or self.state_size < 1:
            raise NearglueError(f"state_size must be a whole number, 1 or more, not {self.state_size!r}")
        self.observation_size = Packer(self.observation_space, "observation").size


def _is_made_of_boxes(space: object) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return all(map(_is_made_of_boxes, space.values() if isinstance(space, spaces.Dict) else space.spaces))
    return isinstance(space, spaces.Box)
