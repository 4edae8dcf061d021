"""Carries out many runs at once: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from nearglue import registry
from nearglue.cluster.location import Cluster, Scheduler, can_start_cluster, check_cluster_choice, chosen_cluster
from nearglue.cluster.parcel import Delivery, Parcel
from nearglue.cluster.workshop import Workshop
from nearglue.controller import Controller, Coupling
from nearglue.cores import usable_cores
from nearglue.experiments.progress_bar import progress_bar

T = TypeVar("T")
Work = Callable[..., Any]
Finished = Callable[[int, Callable[[], Any]], None]


class Crew:
    """Runs have their own processes in any case, so without Dask, `workers` threads do as well as a local cluster.

    `size` is the number of runs at a time on this machine.
    """

    def __init__(self, workers: int | None = None, scheduler: Scheduler | None = None, progress: bool = False) -> None:
        check_cluster_choice(workers, scheduler)
        self.size, self.is_local, self.progress = workers or usable_cores(), scheduler is None, progress
        self._choice = workers if can_start_cluster() else None, scheduler
        self._resources = ExitStack()

    @cached_property
    def cluster(self) -> Cluster | None:
        """A local one is started at first use."""
        return self._resources.enter_context(chosen_cluster(*self._choice))

    def threads_each(self, runs: int) -> int:
        """A few runs share all the cores of this machine. On a cluster, a run gets the one slot that it takes."""
        return max(usable_cores() // max(min(self.size, runs), 1), 1) if self.is_local else 1

    def carry_out(
        self, title: str, parcel: Parcel, work: Work, calls: Sequence[tuple[Any, ...]], finished: Finished, done: int
    ) -> None:
        """Call work(workshop, *call) for each call, `done` others having been made before.

        As each ends, `finished` gets its index, and a function that returns its result or raises its error.
        """
        if not calls:
            return
        total, ended = done + len(calls), SimpleQueue[Future[Any]]()
        with progress_bar(title, self.progress) as update, closing(self._executor(parcel)) as executor:
            indices = {executor.submit(work, *call): index for index, call in enumerate(calls)}
            for future in indices:
                future.add_done_callback(ended.put)
            while indices:
                update(total - len(indices), total, "runs")
                with suppress(Empty):
                    future = ended.get(timeout=1)
                    finished(indices.pop(future), partial(executor.result, future))

    def close(self) -> None:
        self._resources.close()

    def _executor(self, parcel: Parcel) -> "_Executor":
        if self.cluster is None:
            return _Threads(self.size, parcel)
        from nearglue.cluster.client import ClusterClient

        return ClusterClient(self.cluster, parcel)


@contextmanager
def continuable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Finished runs are kept in {folder}; the same command continues.") from None


def with_controller(
    workshop: Workshop, pair: tuple[int, int], coupling: Coupling, shared: bool, work: Callable[[Controller], T]
) -> T:
    """`pair` has the places of a task and an agent in the parcel. `shared` servers stay for the next run."""

    def start(delivery: Delivery) -> Controller:
        task, agent = (delivery.targets[index] for index in pair)
        return Controller(task, agent, coupling=coupling, directory=delivery.directory)

    return workshop.use(pair if shared else None, start, work)


def can_share_servers(task: object, agent: object) -> bool:
    """The user's own agent may be an instance, which would carry what it learned into the next run."""
    return isinstance(task, str) and agent in registry.names("agent")


class _Executor(Protocol):
    def submit(self, work: Work, *arguments: Any) -> Future[Any]: ...

    def result(self, future: Future[Any]) -> Any: ...

    def close(self) -> None: ...


class _Threads:
    def __init__(self, size: int, parcel: Parcel) -> None:
        self._pool, self._workshop = ThreadPoolExecutor(size), Workshop(parcel)

    def submit(self, work: Work, *arguments: Any) -> Future[Any]:
        return self._pool.submit(work, self._workshop, *arguments)

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._workshop.close()
