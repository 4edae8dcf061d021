"""The calling end of the protocol."""

import sys
import time
from collections.abc import Callable
from typing import Any, Protocol

import zmq

from nearglue.errors import NearglueError, PeerError, RemoteError
from nearglue.protocol.addresses import checked_address
from nearglue.protocol.encoding import MAX_MESSAGE_BYTES, PROTOCOL_VERSION, as_received, decode, encode_message
from nearglue.protocol.keys import Keys, caller_options

ABSENT_SECONDS = 6
_OPTIONS: dict[int, int | bytes] = {
    zmq.LINGER: 0,
    zmq.MAXMSGSIZE: MAX_MESSAGE_BYTES,
    zmq.RECONNECT_IVL: 10,
    zmq.RCVTIMEO: 100,
    zmq.SNDTIMEO: 100,
    # ZeroMQ's own thread answers heartbeats, so a busy peer stays alive and a frozen one does not.
    zmq.HEARTBEAT_IVL: 1000,
    zmq.HEARTBEAT_TIMEOUT: 6000,
}

Message = dict[str, Any]


class Peer(Protocol):
    def call(self, name: str, /, **arguments: Any) -> Message: ...

    def begin(self, name: str, /, **arguments: Any) -> Callable[[], Message]:
        """Make a call, and return what waits for its reply. A further call abandons this one."""

    def close(self) -> None: ...


class InProcess:
    """A host in this process, called like one in another."""

    def __init__(self, host: object) -> None:
        self._host = host

    def call(self, name: str, /, **arguments: Any) -> Message:
        reply: Message = getattr(self._host, name)(**arguments)
        return reply

    def begin(self, name: str, /, **arguments: Any) -> Callable[[], Message]:
        return lambda: self.call(name, **arguments)

    def close(self) -> None:
        pass


class Copying(InProcess):
    """Also hands over what the wire would, so that settings and states are the same under every coupling."""

    def call(self, name: str, /, **arguments: Any) -> Message:
        reply: Message = as_received(super().call(name, **as_received(arguments)))
        return reply


class Connection:
    """Calls one server. A call takes as long as it needs, but fails soon if the server is gone.

    `starting` says whether a server that has not answered yet is still on its way.
    """

    def __init__(
        self,
        role: str,
        address: str,
        session: str,
        starting: Callable[[], bool] | None = None,
        keys: Keys | None = None,
    ) -> None:
        address, options = checked_address(address, bool(keys)), _OPTIONS | (caller_options(keys) if keys else {})
        deadline = time.monotonic() + ABSENT_SECONDS
        self._starting = starting or (lambda: time.monotonic() < deadline)
        self._who, self._session = f"the {role} at {address}", session
        self._last_id, self._met, self._lost = 0, False, False
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        for option, value in options.items():
            self._socket.set(option, value)
        self._monitor: zmq.Socket[bytes] = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        )
        self._socket.connect(address)

    def call(self, name: str, /, **arguments: Any) -> Message:
        return self.begin(name, **arguments)()

    def begin(self, name: str, /, **arguments: Any) -> Callable[[], Message]:
        if self._lost:
            self._check_alive()
        self._last_id += 1
        request = {
            "protocol": PROTOCOL_VERSION,
            "id": self._last_id,
            "session": self._session,
            "call": name,
            "args": arguments,
        }
        self._send(encode_message(request))
        return self._result

    def _result(self) -> Message:
        reply = self._receive()
        result = reply.get("result")
        if isinstance(result, dict):
            return result
        raise self._failure(reply.get("error"))

    def _send(self, data: bytes) -> None:
        while True:
            try:
                self._socket.send(data)
                return
            except zmq.Again:  # after a refused handshake there is nobody to queue it for
                self._check_alive()

    def _receive(self) -> Message:
        while True:
            try:
                reply = decode(self._socket.recv())
            except zmq.Again:
                self._check_alive()
                continue
            except NearglueError as error:
                raise PeerError(f"{self._who} sent a bad reply: {error}") from None
            if not isinstance(reply, dict) or "id" not in reply:
                raise PeerError(f"{self._who} sent a reply that is not a map with an id")
            unreadable = reply["id"] is None and "error" in reply
            # Anything else answers an interrupted call, or asks if we live.
            if unreadable or (isinstance(reply["id"], int | float) and reply["id"] == self._last_id):
                return reply

    def _check_alive(self) -> None:
        while self._monitor.poll(0):
            event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
            self._met |= event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._lost |= event == zmq.EVENT_DISCONNECTED
        if self._lost and not self._met:
            raise PeerError(f"{self._who} hung up: it has died, or the two sides do not have the same keys")
        if self._lost:
            raise PeerError(f"{self._who} has died or is frozen")
        if not self._met and not self._starting():
            raise PeerError(f"{self._who} does not answer; is it running?")

    def _failure(self, error: object) -> NearglueError:
        match error:
            case {"type": "refused", "message": str(message)}:
                return NearglueError(message)
            case {"type": "peer", "message": str(message)}:
                return PeerError(message)
            case {"message": str(message), **rest}:
                return RemoteError(message, str(rest.get("traceback") or ""))
        return PeerError(f"{self._who} sent a reply with neither a result nor an error")

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
            self._monitor.close(linger=0)
            self._socket.close()


def greet(peer: Peer, role: str) -> Message:
    """Make sure that the peer speaks our version and plays this role."""
    hello = peer.call("hello")
    if hello.get("protocol") != PROTOCOL_VERSION:
        raise PeerError(f"the {role} speaks protocol {hello.get('protocol')!r}, and we speak {PROTOCOL_VERSION}")
    if hello.get("role") != role:
        raise PeerError(f"the address given for the {role} belongs to an {hello.get('role')}")
    if not isinstance(hello.get("name"), str):
        raise PeerError(f"the {role} gave no name in its hello")
    return hello
