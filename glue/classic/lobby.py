"""Listens until a classic program has arrived for each role."""

import contextlib
import math
import os
import selectors
import socket
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from nearglue.classic.client import PULSE_SECONDS, STALL_SECONDS, Client, dismiss
from nearglue.classic.wire import HEADER, TERMINATE, Role, encode
from nearglue.errors import NearglueError, PeerError
from nearglue.protocol.addresses import is_loopback

DEFAULT_PORT = 4096
LOOPBACK = "127.0.0.1"
_HELLOS = {encode(role): role for role in Role}


def chosen_port(port: int | None) -> int:
    """By default RLGLUE_PORT, where 0 or text means 4096, as it does to the C programs. A given 0 is any free port."""
    if port is None:
        text = os.environ.get("RLGLUE_PORT", "").strip()
        port = (int(text) if text.isdecimal() else 0) or DEFAULT_PORT
    if not 0 <= port <= 65535:
        raise NearglueError(f"a port is a number from 0 to 65535, not {port}")
    return port


def chosen_host(host: str, allow_remote: bool) -> str:
    if not host:  # which would mean every interface
        raise NearglueError("the host to listen on is empty")
    if not (allow_remote or is_loopback(host)):
        raise NearglueError(
            f"{host!r} is not a loopback address, and RL-Glue has no authentication: to let whoever reaches it join, "
            "give --allow-remote, or to a bridge the setting allow_remote=true"
        )
    return host


def gather(
    roles: Collection[Role], host: str, port: int, ready: Callable[[str], None] | None, seconds: float = math.inf
) -> dict[Role, Client]:
    """`ready` is given the bound address. Until all are present, a second program of a role replaces the first."""
    clients: dict[Role, Client] = {}
    deadline = time.monotonic() + seconds
    try:
        with _listen(host, port) as listener, contextlib.closing(_Arrivals(listener)) as arrivals:
            address = _spelt(listener.getsockname())
            if ready:
                ready(address)
            while missing := [role.name for role in roles if role not in clients]:
                if time.monotonic() > deadline:
                    raise PeerError(f"no classic {' or '.join(missing)} connected to {address} within {seconds:g} s")
                if arrival := arrivals.next_hello():
                    _admit(*arrival, clients)
                    if arrival[0] not in roles:
                        wanted = " and ".join(f"an {role.name}" for role in roles)
                        raise PeerError(f"{arrival[1].name} connected to {address}, which takes only {wanted}")
    except BaseException:
        dismiss(clients.values())
        raise
    return clients


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise NearglueError(f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}") from None


def _admit(role: Role, client: Client, clients: dict[Role, Client]) -> None:
    replaced, clients[role] = clients.get(role), client
    if replaced and role is Role.experiment:
        replaced.close()  # its request is unread, so it meets a reset, which ends every codec
    elif replaced:
        dismiss([replaced])


def _spelt(address: tuple[str, int]) -> str:
    return f"{address[0]}:{address[1]}"


@dataclass
class _Stranger:
    address: str
    hello: bytes = b""
    deadline: float = math.inf

    def fault(self, what: str) -> PeerError:
        return PeerError(f"the client at {self.address} sent {what} in place of an RL-Glue hello: {self.hello.hex()}")


class _Arrivals:
    """Connections that have not said hello yet. One that sends nothing, such as a probe of the port, is no fault."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener, self._selector = listener, selectors.DefaultSelector()
        self._selector.register(listener, selectors.EVENT_READ)
        self._strangers: dict[socket.socket, _Stranger] = {}

    def next_hello(self) -> tuple[Role, Client] | None:
        """Wait for a pulse at most."""
        readable = {key.fileobj for key, _ in self._selector.select(PULSE_SECONDS)}
        for connection, stranger in list(self._strangers.items()):  # oldest first, so that the latest one stays
            if connection in readable:
                if role := self._hear(connection, stranger):
                    self._forget(connection)
                    return role, Client(connection, role, stranger.address)
            elif time.monotonic() > stranger.deadline:
                raise stranger.fault("a truncated message")
        if self._listener in readable:
            connection, address = self._listener.accept()
            self._selector.register(connection, selectors.EVENT_READ)
            self._strangers[connection] = _Stranger(_spelt(address))
        return None

    def close(self) -> None:
        """A program that has been cut short here is still told to exit."""
        self._selector.close()
        for connection in self._strangers:
            with connection, contextlib.suppress(OSError):
                connection.sendall(encode(TERMINATE.code))

    def _hear(self, connection: socket.socket, stranger: _Stranger) -> Role | None:
        chunk = b""
        with contextlib.suppress(ConnectionError):
            chunk = connection.recv(HEADER.size - len(stranger.hello))
        if not chunk:
            if stranger.hello:
                raise stranger.fault("a truncated message")
            self._forget(connection)
            connection.close()
            return None
        stranger.hello += chunk
        stranger.deadline = time.monotonic() + STALL_SECONDS
        if len(stranger.hello) < HEADER.size:
            return None
        if stranger.hello not in _HELLOS:
            raise stranger.fault("a malformed message")
        return _HELLOS[stranger.hello]

    def _forget(self, connection: socket.socket) -> None:
        self._selector.unregister(connection)
        del self._strangers[connection]
