"""Which cluster to use: one at an address, or a local one that is started here."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import ClassVar, NamedTuple

from nearglue.children import ChildServer
from nearglue.errors import NearglueError
from nearglue.protocol.connection import Connection, Message

MAX_WORKERS = 10_000

_CLOSING_SECONDS = 2


class Cluster(NamedTuple):
    """A local one has `credentials`: the arguments of Dask's `Security`."""

    address: str
    credentials: dict[str, str] | None = None


def check_cluster_choice(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise NearglueError("give either workers, for a local cluster, or the scheduler of an existing one")
    if workers is not None and not (type(workers) is int and 1 <= workers <= MAX_WORKERS):
        raise NearglueError(f"workers must be from 1 to {MAX_WORKERS:,}, not {workers!r}")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler):
        raise NearglueError(f"the scheduler must be an address, such as tcp://HOST:8786, not {scheduler!r}")


def can_start_cluster() -> bool:
    return all(map(find_spec, ("distributed", "cryptography")))


@contextmanager
def chosen_cluster(workers: int | None, scheduler: str | None) -> Iterator[Cluster | None]:
    """A local cluster has its own process, so it ends with ours, and its workers do not import the user's script."""
    check_cluster_choice(workers, scheduler)
    if (workers and not can_start_cluster()) or (scheduler and not find_spec("distributed")):
        raise NearglueError("workers and schedulers need Dask: pip install 'nearglue[dask]'")
    if workers is None:
        yield Cluster(scheduler) if scheduler else None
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
        from distributed import LocalCluster, Security

        no_pages: list[str] = []
        routes = {f"distributed.{node}.http.routes": no_pages for node in ("scheduler", "worker")}
        dask.config.set(routes | {"temporary-directory": self._folder, "distributed.worker.profile.enabled": False})
        security = Security.temporary()
        cluster = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            security=security,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        self._resources.callback(cluster.close, _CLOSING_SECONDS)
        names = "tls_ca_file", "tls_client_key", "tls_client_cert"
        return Cluster(cluster.scheduler_address, {name: getattr(security, name) for name in names})._asdict()

    def cleanup(self) -> Message:
        self._resources.close()
        return {}
