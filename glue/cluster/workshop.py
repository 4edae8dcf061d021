"""Keeps child servers from one piece of work to the next, and replaces those that die.

User code runs only in such servers. So it can neither stall a worker's heartbeat nor count against its memory limit,
and its hangs and exceptions are reported as in any run.
"""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from nearglue.cluster.parcel import Delivery, Parcel
from nearglue.errors import PeerError
from nearglue.protocol.watchdog import is_hang

_ATTEMPTS = 3


class Servers(Protocol):
    def interrupt(self) -> None:
        """Make the call in progress fail. Any thread may do this."""

    def close(self) -> None: ...


S = TypeVar("S", bound=Servers)
T = TypeVar("T")


class Workshop:
    """Shared by the threads of one process. It holds no more servers than there have been threads at work."""

    def __init__(self, parcel: Parcel, mirror: Path | None = None) -> None:
        self._parcel, self._mirror = parcel, mirror
        self._idle: list[tuple[Hashable, Any]] = []
        self._busy: set[Servers] = set()
        self._changed, self._users, self._closed = threading.Condition(), 0, False

    def use(self, key: Hashable | None, start: Callable[[Delivery], S], work: Callable[[S], T]) -> T:
        """Work on idle servers of this key, or else on new ones. Without a key, servers are used once."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._attempt(key, start, work)
            except PeerError as error:
                if is_hang(error):
                    raise
        return self._attempt(key, start, work)

    def close(self) -> None:
        """Also cuts short the work in progress."""
        with self._changed:
            self._closed = True
            for servers in self._busy:
                servers.interrupt()
            self._changed.wait_for(lambda: not self._users)
            idle, self._idle = self._idle, []
        for _, servers in idle:
            servers.close()

    def _attempt(self, key: Hashable | None, start: Callable[[Delivery], S], work: Callable[[S], T]) -> T:
        with self._changed:
            self._check_open()
            self._users += 1
            self._idle.sort(key=lambda held: held[0] == key)
            held_for, servers = self._idle.pop() if self._idle else (None, None)
        try:
            if servers is not None and held_for == key:
                return self._work_on(servers, key, work)
            if servers is not None:
                servers.close()
            with self._changed:  # anew for each start, since the user may have edited or moved the files meanwhile
                delivery = self._parcel.deliver(self._mirror)
            return self._work_on(start(delivery), key, work)
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def _work_on(self, servers: S, key: Hashable | None, work: Callable[[S], T]) -> T:
        reusable = False
        try:
            with self._changed:
                self._check_open()
                self._busy.add(servers)
            result = work(servers)
            reusable = key is not None
            return result
        finally:
            with self._changed:
                self._busy.discard(servers)
                if reusable:
                    self._idle.append((key, servers))
            if not reusable:
                servers.close()

    def _check_open(self) -> None:
        if self._closed:
            raise PeerError("the work was called off")
