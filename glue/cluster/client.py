"""Sends work to a Dask cluster, and puts Dask's faults in the user's terms."""

import logging
import pickle
import secrets
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr

from nearglue.cluster.location import Cluster
from nearglue.cluster.parcel import Parcel
from nearglue.cluster.worker import dismiss, perform
from nearglue.errors import NearglueError, PeerError

Work = Callable[..., Any]

_PATIENCE_SECONDS = 6
_LOOK_SECONDS = 2


class ClusterClient:
    """Work is a function that takes a `Workshop` for the parcel, and then its own arguments."""

    def __init__(self, cluster: Cluster, parcel: Parcel) -> None:
        self._address, self._version = cluster.address, version("nearglue")
        # Dask queues tasks, in place of dealing them out at once, when many have the same first word.
        self._ticket = f"nearglue-0{secrets.token_hex(8)}"
        self._keys = map(f"{self._ticket}-{{}}".format, count())
        with ExitStack() as closing:
            closing.enter_context(silence_logging_cmgr(logging.CRITICAL, "distributed"))  # faults are raised
            self._client = _connect(cluster)
            closing.callback(self._quietly, self._client.close)
            with self._explained():
                self._check_workers()
                self._client.set_metadata(self._ticket, pickle.dumps(parcel))
            self._presence = self._client.submit(int, key=self._ticket)
            self._executor = self._client.get_executor()
            closing.callback(self._quietly, self._dismiss_workers)
            self._closing = closing.pop_all()
        self._closed = threading.Event()
        threading.Thread(target=self._tell_when_empty, daemon=True).start()

    def slots(self) -> int:
        """How many pieces of work the cluster can do at once, now."""
        with self._explained():
            return sum(self._client.nthreads().values())

    def submit(self, work: Work, *arguments: Any) -> Future[Any]:
        with self._explained():
            future: Future[Any] = self._executor.submit(pickle.loads, self._call(work, arguments), key=next(self._keys))
        return future

    def result(self, future: Future[Any]) -> Any:
        with self._explained():
            return future.result()

    def gather(self, work: Work, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Work for each tuple of arguments, begun in their order."""
        pickles, keys = [self._call(work, arguments) for arguments in calls], [next(self._keys) for _ in calls]
        with self._explained():
            return list(self._client.gather(self._client.map(pickle.loads, pickles, key=keys)))

    def on_each_slot(self, work: Work, *arguments: Any) -> None:
        submit = partial(self._client.submit, pickle.loads, self._call(work, arguments), allow_other_workers=True)
        with self._explained():
            slots = [worker for worker, threads in self._client.nthreads().items() for _ in range(threads)]
            self._client.gather([submit(key=next(self._keys), workers=[worker]) for worker in slots])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            deaths = error.allowed_failures + 1
            raise PeerError(
                f"{deaths} workers died on the same work, the last at {error.last_worker.address}"
            ) from None
        except ImportError as error:
            raise self._unfit("a worker", error) from None
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
                raise PeerError(f"the scheduler at {self._address} has gone, or has cancelled the work") from None
            raise

    def close(self) -> None:
        self._closed.set()
        self._closing.close()

    def _call(self, work: Work, arguments: tuple[Any, ...]) -> bytes:
        """Loading this pickle does the work. To Dask it is only bytes, so the scheduler needs no nearglue,
        and a worker without it fails one task in place of its connection.
        """
        return pickle.dumps(_Call(self._ticket, self._version, pickle.dumps((work, arguments))))

    def _check_workers(self) -> None:
        found = self._client.run(version, "nearglue", on_error="return")
        for worker, theirs in found.items():
            if theirs != self._version and not isinstance(theirs, OSError):  # which a worker that has just died gives
                raise self._unfit(
                    f"the worker {worker}", theirs if isinstance(theirs, Exception) else f"it has {theirs}"
                )

    def _unfit(self, worker: str, reason: object) -> NearglueError:
        return NearglueError(f"{worker} lacks nearglue {self._version} ({reason}): install it on every worker")

    def _tell_when_empty(self) -> None:
        """A batch system may take hours to start the first worker, so an empty cluster is no error."""
        told = False
        with suppress(Exception):  # the work itself reports a lost scheduler
            while not self._closed.wait(_LOOK_SECONDS):
                empty = not self.slots()
                if empty and not told:
                    print(f"The cluster at {self._address} has no workers; waiting for one.", file=sys.stderr)
                told = empty

    def _dismiss_workers(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.set_metadata(self._ticket, None)
        self._client.run(dismiss, self._ticket, on_error="ignore", callback_timeout=_PATIENCE_SECONDS)

    def _quietly(self, tidy: Callable[[], object]) -> None:
        """Workers that do not hear this tidy up by themselves."""
        with suppress(Exception):
            tidy()


class _Call:
    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return perform, self._arguments


def _connect(cluster: Cluster) -> Client:
    security = Security(**cluster.credentials) if cluster.credentials else None
    warnings.filterwarnings("ignore", "Sending large graph")  # a population is new each time, so nothing is gained
    try:
        return Client(cluster.address, security=security, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except OSError:
        raise PeerError(f"no Dask scheduler answers at {cluster.address}; is it running?") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise NearglueError(
            f"cannot use {cluster.address!r} as a scheduler, such as tcp://HOST:8786: {error}"
        ) from None
