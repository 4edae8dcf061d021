"""Plays rollouts on a cluster, where each thread of a worker keeps an environment server of its own."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from nearglue.children import ChildServer
from nearglue.cluster.location import Cluster
from nearglue.cluster.parcel import Delivery, Parcel
from nearglue.cluster.pieces import Piece, cut, join
from nearglue.cluster.workshop import Workshop
from nearglue.contract import Device, TaskSpec
from nearglue.jobs import Job, Outcome
from nearglue.protocol.connection import Connection
from nearglue.protocol.environment_proxy import EnvironmentProxy
from nearglue.settings import Settings

_ENOUGH_FOR_SIMD = 16


class _Setup(NamedTuple):
    """The arguments of an environment's `init`."""

    settings: Settings
    threads: int
    device: Device


class SpreadPlayer:
    """`threads` is for each slot of the cluster. `seconds` is the time that the slots have spent playing."""

    def __init__(
        self, cluster: Cluster, task: object, settings: Settings, spec: TaskSpec, threads: int | None, device: Device
    ) -> None:
        from nearglue.cluster.client import ClusterClient

        self._client = ClusterClient(cluster, Parcel.pack([task], settings))
        self._setup, self._compiled = _Setup(settings, threads or 1, device), spec.compiled
        self._episode_seconds: dict[tuple[str, bool, bool], float | None] = {}
        self.seconds = 0.0

    def play(self, job: Job) -> Outcome:
        kernel = job.population.kind, job.exact, job.population.learning is not None
        if kernel not in self._episode_seconds:
            self._warm_up(job)
        pieces = cut(job, self._client.slots() or 1, self._episode_seconds.get(kernel))
        outcomes, times = zip(*self._client.gather(_play, [(self._setup, one.of(job)) for one in pieces]), strict=True)
        self.seconds += sum(times)
        self._episode_seconds[kernel] = sum(times) / job.seeds.size if job.max_steps > 1 else None
        return join(job, pieces, outcomes)

    def close(self) -> None:
        self._client.close()

    def _warm_up(self, job: Job) -> None:
        """Every slot starts and compiles now, or the search's clock would count it."""
        few = slice(_ENOUGH_FOR_SIMD if self._compiled else 1)
        self._client.on_each_slot(_play, self._setup, replace(Piece(few, few).of(job), max_steps=1))


def _play(workshop: Workshop, setup: _Setup, job: Job) -> tuple[Outcome, float]:
    return workshop.use("environment", partial(_Environment, setup), partial(_Environment.play, job=job))


class _Environment:
    def __init__(self, setup: _Setup, delivery: Delivery) -> None:
        with ExitStack() as closing:
            child = ChildServer("environment", delivery.targets[0], delivery.directory)
            closing.callback(child.close)
            self._peer = Connection("environment", child.address, "worker", child.is_running)
            closing.callback(self._peer.close)
            self._child, self._closing = child, closing.pop_all()
        self._setup = setup
        self._proxy: EnvironmentProxy | None = None

    def play(self, job: Job) -> tuple[Outcome, float]:
        if self._proxy is None:  # only now, since a task that is slow to load must be open to `interrupt`
            spec = TaskSpec.from_message(self._peer.call("init", **self._setup._asdict())["spec"])
            self._proxy = EnvironmentProxy(self._peer, spec)
        began = time.perf_counter()
        return self._proxy.rollout(job), time.perf_counter() - began

    def interrupt(self) -> None:
        self._child.stop()

    def close(self) -> None:
        self._closing.close()
