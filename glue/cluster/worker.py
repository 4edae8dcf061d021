"""What runs on a Dask worker. Each run or study that sends work has a workshop there, named by its ticket."""

import asyncio
import pickle
import shutil
import socket
import threading
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_client, get_worker

from nearglue.cluster.parcel import Parcel
from nearglue.cluster.workshop import Workshop
from nearglue.errors import NearglueError, PeerError

_CHECK_SECONDS = 3
_VERSION = version("nearglue")


class _Visit(NamedTuple):
    workshop: Workshop
    mirror: Path
    is_remote: bool


_visits: dict[str, _Visit] = {}
_lock = threading.Lock()


def perform(ticket: str, wanted_version: str, call: bytes) -> Any:
    if wanted_version != _VERSION:
        raise ImportError(f"{get_worker().address} has {_VERSION}")
    work, arguments = pickle.loads(call)
    with _lock:
        visit = _visits[ticket] = _visits.get(ticket) or _arrive(ticket)
    try:
        return work(visit.workshop, *arguments)
    except NearglueError as error:
        if visit.is_remote:
            error.args = (f"{error} (on the worker {socket.gethostname()})",)
        raise


async def dismiss(ticket: str) -> None:
    await asyncio.to_thread(_leave, ticket)


def _arrive(ticket: str) -> _Visit:
    """The parcel waits at the scheduler, so that it also reaches workers that join later."""
    client = get_client()
    packed = client.get_metadata(ticket, None)
    if packed is None:
        raise PeerError("the work was called off")
    parcel: Parcel = pickle.loads(packed)
    mirror = Path(get_worker().local_directory, ticket).absolute()
    visit = _Visit(Workshop(parcel, mirror), mirror, parcel.host != socket.gethostname())
    threading.Thread(target=_outstay, args=(client, ticket), daemon=True).start()
    return visit


def _outstay(client: Any, ticket: str) -> None:
    """The ticket is also a key that its owner holds. The scheduler forgets it if the owner is killed."""
    with suppress(Exception):  # a worker that has lost its scheduler has lost this work too
        while client.sync(client.scheduler.get_task_status, keys=[ticket])[ticket]:
            time.sleep(_CHECK_SECONDS)
        client.set_metadata(ticket, None)
    _leave(ticket)


def _leave(ticket: str) -> None:
    with _lock:
        visit = _visits.pop(ticket, None)
    if visit:
        visit.workshop.close()
        shutil.rmtree(visit.mirror, ignore_errors=True)
