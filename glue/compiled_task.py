"""Tasks written as scalar functions, which the engine compiles together with a policy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nearglue.contract import Rules
from nearglue.errors import NearglueError
from nearglue.maths import fraction, scramble

State = tuple[float, ...]


class Episode(NamedTuple):
    """`step` is 0 at the start and k during the k-th step. `memory` is scratch space, zero at the start."""

    seed: int
    step: int
    memory: Any


def uniform(episode: Episode, index: int, low: float = 0.0, high: float = 1.0) -> float:
    """A random number fixed by the episode, its step and `index`. Give each draw of a step its own index."""
    key = scramble(scramble(episode.seed) ^ episode.step)
    bits = scramble((key + (index + 1) * 0x9E3779B9) & 0xFFFFFFFF)  # without the 1, seed 0 would start at `low`
    return low + (high - low) * fraction(bits)


def whole_state(state: State, episode: Episode) -> State:
    return state


def _as_floats(function: str, values: Any, size: int | None) -> State:
    """Compiled code keeps a state as floats, so plain Python must see floats too."""
    check_tuple(function, values, size)
    try:
        return tuple(map(float, values))
    except (TypeError, ValueError):
        raise NearglueError(f"the task's {function} must return a flat tuple of numbers, not {values!r}") from None


@dataclass(eq=False, kw_only=True)
class CompiledTask:
    """A task as plain functions on tuples of floats.

    start(episode) -> state
    step(state, action, episode) -> (state, reward, terminated); an action is an int, or a tuple for a Box
    observe(state, episode) -> observation
    mask(state, episode) -> a tuple with a truth value for each discrete action
    fitness(state, total_reward, terminated, episode) -> what to maximise, where that is not the return
    render(state, episode) -> a Pillow image or an RGB array; it is never compiled
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Box | spaces.Discrete[Any]
    start: Callable[[Episode], State]
    step: Callable[[State, Any, Episode], tuple[State, float, bool]]
    observe: Callable[[State, Episode], State] = whole_state
    mask: Callable[[State, Episode], tuple[bool, ...]] | None = None
    fitness: Callable[[State, float, bool, Episode], float] | None = None
    render: Callable[[Any, Episode], Any] | None = None
    memory_size: int = 0
    rules: Rules = field(default_factory=Rules)
    state_size: int = field(init=False, default=0)
    observation_size: int = field(init=False)

    def __post_init__(self) -> None:
        """Play one step in plain Python, where a mistake has a readable traceback."""
        self._check_declarations()
        if type(self.memory_size) is not int or self.memory_size < 0:
            raise NearglueError(f"memory_size must be a whole number, 0 or more, not {self.memory_size!r}")
        episode = Episode(0, 0, np.zeros(self.memory_size))
        state = self.first_state(episode)
        self.state_size = len(state)
        self.observation(state, episode)
        self.next_state(state, self._some_action(state, episode), episode._replace(step=1))

    def first_state(self, episode: Episode) -> Any:
        """This method and the next three run the task as plain Python."""
        return _as_floats("start", self.start(episode), self.state_size or None)

    def given_state(self, values: Any) -> Any:
        return tuple(map(float, values))

    def next_state(self, state: Any, action: Any, episode: Episode) -> tuple[Any, float, bool]:
        result = self.step(state, action, episode)
        check_tuple("step (state, reward, terminated)", result, 3)
        return _as_floats("step, as its state,", result[0], self.state_size), result[1], result[2]

    def observation(self, state: Any, episode: Episode) -> Any:
        return _as_floats("observe", self.observe(state, episode), self.observation_size)

    def _check_declarations(self) -> None:
        if not _is_flat_box(self.observation_space) or not is_action_space(self.action_space):
            raise NearglueError("a CompiledTask needs a 1-D Box of observations, and Discrete or 1-D Box actions")
        (self.observation_size,) = self.observation_space.shape or ()

    def _some_action(self, state: State, episode: Episode) -> Any:
        space = self.action_space
        if isinstance(space, spaces.Box):
            if self.mask:
                raise NearglueError("a mask needs a Discrete action space")
            return tuple(np.clip(0.0, space.low, space.high).tolist())
        allowed = self.mask(state, episode) if self.mask else (True,) * int(space.n)
        check_tuple("mask", allowed, int(space.n))
        return int(space.start + np.argmax(allowed))


def is_action_space(space: object) -> bool:
    return isinstance(space, spaces.Discrete) or _is_flat_box(space)


def _is_flat_box(space: object) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1


def check_tuple(function: str, value: object, wanted: int | None) -> None:
    if not isinstance(value, tuple) or not value or wanted not in (None, len(value)):
        raise NearglueError(f"the task's {function} must return a tuple of {wanted or 'some'} values, not {value!r}")
