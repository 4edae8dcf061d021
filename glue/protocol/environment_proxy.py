"""An environment server as the agent sees it. Its replies are checked, since anyone may have written it."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from nearglue.arrays import Array, Floats, Ints, checked
from nearglue.contract import TaskSpec
from nearglue.errors import NearglueError, PeerError
from nearglue.jobs import PER_EPISODE, Job, Observed, Outcome, Stepped
from nearglue.protocol.connection import Message, Peer
from nearglue.seeds import Seeds
from nearglue.series import checked_series


class EnvironmentProxy:
    def __init__(self, peer: Peer, spec: TaskSpec) -> None:
        self._call, self._begin = peer.call, peer.begin
        self._observation_size = spec.observations.size
        self._mask_size = spec.actions.width

    def reset(self, lanes: Ints, seeds: Seeds, max_steps: int, exact: bool, starts: Floats | None) -> Observed:
        reply = self._call("reset", lanes=lanes, seeds=seeds, max_steps=max_steps, exact=exact, starts=starts)
        return Observed(*self._observed(reply, len(lanes)))

    def step(self, lanes: Ints, actions: Array) -> Stepped:
        reply, count = self._call("step", lanes=lanes, actions=actions), len(lanes)
        terminated, truncated = reply.get("terminated") or [], reply.get("truncated") or []
        fitness = reply.get("fitness") or []
        if terminated or truncated or fitness:
            _check_endings(terminated, truncated, fitness, count)
        return Stepped(
            *self._observed(reply, count), _array(reply, "rewards", (count,)), terminated, truncated, fitness
        )

    def rollout(self, job: Job) -> Outcome:
        return self.begin_rollout(job)()

    def begin_rollout(self, job: Job) -> Callable[[], Outcome]:
        reply = self._begin("rollout", **job.to_message())
        return lambda: self._outcome(job, reply())

    def _outcome(self, job: Job, reply: Message) -> Outcome:
        shape = (len(job.seeds), 1) if job.pooled else job.seeds.shape
        returns, fitness, steps, terminated = (_array(reply, name, shape) for name in PER_EPISODE)
        learned = None if job.population.learning is None else _array(reply, "learned", job.population.weights.shape)
        return Outcome(returns, fitness, steps, terminated, learned)

    def series(self) -> Floats:
        return checked_series(_array(self._call("series"), "values", (None, self._observation_size)))

    def validate(self, forecast: Floats) -> float:
        score = self._call("validate", forecast=forecast).get("score")
        if not isinstance(score, int | float):
            raise PeerError("the environment sent a bad reply: score must be a number")
        return float(score)

    def _observed(self, reply: Message, count: int) -> tuple[Array, Array | None]:
        masks = (
            None if reply.get("masks") is None else _array(reply, "masks", (count, self._mask_size)).astype(np.bool_)
        )
        return _array(reply, "observations", (count, self._observation_size)), masks


def _array(reply: Message, name: str, shape: tuple[int | None, ...]) -> Array:
    try:
        return checked(name, reply.get(name), shape)
    except NearglueError as error:
        raise PeerError(f"the environment sent a bad reply: {error}") from None


def _check_endings(terminated: Any, truncated: Any, fitness: Any, count: int) -> None:
    with contextlib.suppress(TypeError, ValueError):
        rows = terminated + truncated
        ended = {row for row in rows if type(row) is int and 0 <= row < count}
        if len(ended) == len(rows) and all(row in ended and isinstance(value, int | float) for row, value in fitness):
            return
    raise PeerError(
        "the environment sent a bad reply: terminated and truncated must list each ended row once, "
        "and fitness must hold pairs [ended row, number]"
    )
