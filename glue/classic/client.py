"""The connection to one classic program. Every fault on it is reported with the program's role and address."""

import contextlib
import select
import socket
import time
from collections.abc import Callable, Iterable
from typing import Any

from nearglue.classic.wire import (
    EXPERIMENT_CALLS,
    HEADER,
    TERMINATE,
    Call,
    MalformedError,
    Role,
    check_length,
    decode,
    encode,
)
from nearglue.errors import PeerError

STALL_SECONDS = 5  # within a message; between messages a program may think for as long as it likes
PULSE_SECONDS = 0.5
_PARTING_SECONDS = 1.0
_CHUNK_BYTES = 2**16


class Client:
    """`while_waiting` is called at each pulse in which the program is silent, and may raise."""

    def __init__(self, connection: socket.socket, role: Role, address: str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(PULSE_SECONDS)
        self.name = f"the classic {role.name} at {address}"
        self.while_waiting: Callable[[], None] = lambda: None
        self._socket, self._received, self._owes_reply = connection, bytearray(), False

    def call(self, call: Call, *arguments: Any) -> list[Any]:
        """Ask an agent or an environment."""
        if self._owes_reply:
            raise PeerError(f"{self.name} is out of step, because an earlier call failed or was interrupted")
        self._owes_reply, what = True, f"reply to {call.name}"
        self._send(encode(call.code, call.request, arguments), call.name)
        if not self._message_begins():
            raise PeerError(f"{self.name} closed its connection during {call.name}")
        code, length = HEADER.unpack(self._take(HEADER.size, what))
        if code != call.code:
            raise PeerError(f"{self.name} answered {call.name} (code {call.code}) with code {code}")
        fields = self._payload(call.reply, length, what)
        self._owes_reply = False
        return fields

    def next_request(self) -> tuple[Call, list[Any]] | None:
        """Hear an experiment. None is the end of its stream, which is how it normally finishes."""
        if not self._message_begins():
            return None
        code, length = HEADER.unpack(self._take(HEADER.size, "request"))
        if code not in EXPERIMENT_CALLS:
            raise PeerError(f"{self.name} sent the code {code}, which is no request")
        call = EXPERIMENT_CALLS[code]
        return call, self._payload(call.request, length, call.name)

    def answer(self, call: Call, fields: tuple[Any, ...]) -> None:
        self._send(encode(call.code, call.reply, fields), f"the reply to {call.name}")

    def has_left(self) -> bool:
        if not self._readable(0):
            return False
        try:
            return not self._socket.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def can_be_called(self) -> bool:
        return not (self._owes_reply or self.has_left())

    def send_terminate(self) -> None:
        """This ends an experiment too, as a reply with the wrong code. On a bare close the Python codec spins."""
        with contextlib.suppress(OSError):
            if self._owes_reply:
                self._readable(PULSE_SECONDS)  # Java drops a message that arrives together with another
            self._socket.sendall(encode(TERMINATE.code))
            self._socket.shutdown(socket.SHUT_WR)

    def close(self, deadline: float = 0.0) -> None:
        """Discard what the program sends until it closes, so that its last write meets no reset."""
        with self._socket, contextlib.suppress(OSError):
            while (left := deadline - time.monotonic()) > 0 and self._readable(left):
                if not self._socket.recv(_CHUNK_BYTES):
                    break

    def _readable(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(1000 * seconds))

    def _payload(self, layout: str, length: int, what: str) -> list[Any]:
        try:
            check_length(layout, length)
            return decode(layout, self._take(length, what))
        except MalformedError as error:
            raise PeerError(f"{self.name} sent a malformed {what}: {error}") from None

    def _message_begins(self) -> bool:
        while not self._received:
            try:
                return self._receive()
            except TimeoutError:
                self.while_waiting()
        return True

    def _take(self, size: int, what: str) -> bytes:
        silence = 0.0
        while len(self._received) < size:
            try:
                if not self._receive():
                    raise self._truncated(size, what, "closed its connection")
                silence = 0.0
            except TimeoutError:
                silence += PULSE_SECONDS
                if silence >= STALL_SECONDS:
                    raise self._truncated(size, what, f"was silent for {STALL_SECONDS} s") from None
        taken = bytes(self._received[:size])
        del self._received[:size]
        return taken

    def _truncated(self, size: int, what: str, how: str) -> PeerError:
        missing = size - len(self._received)
        return PeerError(f"{self.name} sent a truncated {what}: it {how} with {missing:,} more bytes due")

    def _receive(self) -> bool:
        """False at the end of the stream."""
        try:
            chunk = self._socket.recv(_CHUNK_BYTES)
        except TimeoutError:
            raise
        except OSError:
            return False
        self._received += chunk
        return bool(chunk)

    def _send(self, message: bytes, what: str) -> None:
        unsent, silence = memoryview(message), 0.0
        while unsent:
            try:
                unsent, silence = unsent[self._socket.send(unsent) :], 0.0
            except TimeoutError:
                silence += PULSE_SECONDS
                if silence >= STALL_SECONDS:
                    raise PeerError(f"{self.name} stopped reading {what} for {STALL_SECONDS} s") from None
            except OSError:
                raise PeerError(f"{self.name} closed its connection before {what}") from None


def dismiss(clients: Iterable[Client]) -> None:
    """Tell programs to exit, and close their connections."""
    clients = list(clients)
    for client in clients:
        client.send_terminate()
    deadline = time.monotonic() + _PARTING_SECONDS
    for client in clients:
        client.close(deadline)
