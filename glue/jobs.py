"""What the two exchanges carry: whole jobs of episodes, and single steps of many lanes."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from nearglue.arrays import Array, Flags, Floats, Ints, checked, kernel_array
from nearglue.contract import MAX_EPISODES, MAX_STEPS
from nearglue.errors import NearglueError
from nearglue.population import Population
from nearglue.seeds import Seeds


@dataclass(frozen=True)
class Job:
    """Network i plays an episode for each seed in row i. Row j of `starts` is the raw start of episode j.

    With `pooled`, the caller needs no more than `Outcome.pooled`, which a player may return at once.
    """

    population: Population
    seeds: Seeds
    max_steps: int
    exact: bool
    starts: Floats | None = None
    pooled: bool = False

    def __post_init__(self) -> None:
        check_job_size(checked("seeds", self.seeds, (len(self.population), None), "iu").size)
        check_step_cap(self.max_steps)

    def to_message(self) -> dict[str, Any]:
        message = vars(self) | {"population": self.population.to_message()}
        if not self.pooled:
            del message["pooled"]  # not every server knows it
        elif not self.exact:
            with np.errstate(over="ignore"):  # half the bytes, and the kernel would round them like this anyway
                message["population"]["weights"] = self.population.weights.astype(np.float32)
        return message


class Outcome(NamedTuple):
    """A row per network and a column per episode; and, if the networks learn, their weights afterwards."""

    returns: Floats
    fitness: Floats
    steps: Ints
    terminated: Flags
    learned: Floats | None = None

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape, np.bool_))

    def pooled(self) -> "Outcome":
        """One column for all episodes: the mean return and fitness, the sum of steps, and whether all terminated."""
        with np.errstate(all="ignore"):
            means = [values.mean(axis=1, keepdims=True) for values in (self.returns, self.fitness)]
        totals = self.steps.sum(axis=1, keepdims=True), self.terminated.all(axis=1, keepdims=True)
        return Outcome._make([*means, *totals, self.learned])


PER_EPISODE = "returns", "fitness", "steps", "terminated"


class Observed(NamedTuple):
    """A packed row per lane, and its allowed actions where the task has a mask."""

    observations: Array
    masks: Array | None


class Stepped(NamedTuple):
    """`terminated` and `truncated` list the rows that ended so; `fitness` has pairs (row, fitness)."""

    observations: Array
    masks: Array | None
    rewards: Array
    terminated: list[int]
    truncated: list[int]
    fitness: list[tuple[int, float]]


class Lanes(Protocol):
    """The step exchange: many episodes of one task, each in a numbered lane."""

    def reset(self, lanes: Ints, seeds: Seeds, max_steps: int, exact: bool, starts: Floats | None) -> Observed: ...

    def step(self, lanes: Ints, actions: Array) -> Stepped: ...


def lane_not_running(lane: int) -> NearglueError:
    return NearglueError(f"lane {lane} has no running episode: reset it before stepping")


def check_job_size(episodes: int) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise NearglueError(f"networks times episodes must be from 1 to {MAX_EPISODES:,}, not {episodes:,}")


def check_step_cap(max_steps: object) -> None:
    if type(max_steps) is not int or not 1 <= max_steps <= MAX_STEPS:
        raise NearglueError(f"max_steps must be a whole number from 1 to {MAX_STEPS:,}, not {max_steps!r}")


def checked_starts(starts: Floats | None, episodes: int, state_size: int) -> Floats:
    """Start states for a kernel, which takes no rows to mean the task's usual start."""
    if starts is None:
        return np.empty((0, state_size))
    return kernel_array(checked("starts", starts, (episodes, state_size)), np.float64)
