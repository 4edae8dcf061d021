"""Which cluster to use: one at an address, or a local one that is started here."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

from nearglue.children import ChildServer
from nearglue.errors import NearglueError
from nearglue.protocol.connection import Connection, Message

MAX_WORKERS = 10_000

_CLOSING_SECONDS = 1
_LOCAL_CONFIG: dict[str, Any] = {
    "distributed.scheduler.worker-saturation": 1.0,  # or work would wait behind a long episode while others idle
    # No web pages, and hardly any of the monitoring behind them, which costs each idle worker over 1% of a core.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


@runtime_checkable
class DaskCluster(Protocol):
    """Such as a `SLURMCluster`."""

    @property
    def scheduler_address(self) -> str: ...


Scheduler = str | DaskCluster


class Cluster(NamedTuple):
    """`credentials` are the arguments of Dask's `Security`. Without them, Dask's own configuration holds."""

    address: str
    credentials: dict[str, str] | None = None

    @classmethod
    def of(cls, scheduler: Scheduler) -> Self:
        if isinstance(scheduler, str):
            return cls(scheduler)
        security: Any = getattr(scheduler, "security", None)
        names = ("tls_ca_file", "tls_client_key", "tls_client_cert") if getattr(security, "tls_ca_file", None) else ()
        return cls(scheduler.scheduler_address, {name: getattr(security, name) for name in names})


def check_cluster_choice(workers: int | None, scheduler: Scheduler | None) -> None:
    if workers is not None and scheduler is not None:
        raise NearglueError("give either workers, for a local cluster, or the scheduler of an existing one")
    if workers is not None and not (type(workers) is int and 1 <= workers <= MAX_WORKERS):
        raise NearglueError(f"workers must be from 1 to {MAX_WORKERS:,}, not {workers!r}")
    if scheduler is not None and (scheduler == "" or not isinstance(scheduler, str | DaskCluster)):
        raise NearglueError(f"the scheduler must be an address, such as tcp://HOST:8786, not {scheduler!r}")


def can_start_cluster() -> bool:
    return all(map(find_spec, ("distributed", "cryptography")))


@contextmanager
def chosen_cluster(workers: int | None, scheduler: Scheduler | None) -> Iterator[Cluster | None]:
    """A local cluster has its own process, so it ends with ours, and its workers do not import the user's script."""
    check_cluster_choice(workers, scheduler)
    if (workers and not can_start_cluster()) or (scheduler and not find_spec("distributed")):
        raise NearglueError("workers and schedulers need the extra `dask`: in the clone, run pip install '.[dask]'")
    if workers is None:
        yield None if scheduler is None else Cluster.of(scheduler)
        return
    with closing(ChildServer(_ClusterHost.role, partial(_ClusterHost, workers))) as child:
        with closing(Connection("local cluster", child.address, "", child.is_running)) as peer:
            cluster = Cluster(**peer.call("hello"))
        yield cluster


class _ClusterHost:
    """Other users of this machine can reach a loopback port, so the cluster hears only holders of a new key."""

    role: ClassVar[str] = "cluster"
    calls: ClassVar[frozenset[str]] = frozenset({"hello"})

    def __init__(self, workers: int, folder: str) -> None:
        self._workers, self._folder, self._resources = workers, folder, ExitStack()

    def hello(self) -> Message:
        import dask.config
        from distributed import LocalCluster

        dask.config.set(_LOCAL_CONFIG | {"temporary-directory": self._folder})
        cluster = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        cluster.shutdown_on_close = False  # or a slow close would be waited for again, at exit
        self._resources.callback(cluster.close, _CLOSING_SECONDS)
        return Cluster.of(cluster)._asdict()

    def cleanup(self) -> Message:
        with suppress(TimeoutError):  # the workers end with this process
            self._resources.close()
        return {}
