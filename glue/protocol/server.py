"""The answering end of the protocol."""

import inspect
import traceback
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Protocol

import zmq

from nearglue.errors import NearglueError, PeerError, RemoteError
from nearglue.protocol.addresses import IPC, checked_address, is_taken
from nearglue.protocol.admission import Admission
from nearglue.protocol.connection import Message
from nearglue.protocol.encoding import MAX_MESSAGE_BYTES, PROTOCOL_VERSION, decode, encode, encode_message
from nearglue.protocol.keys import Keys, guarded_socket
from nearglue.protocol.watchdog import Hang, Watchdog

_MORE_TO_SEND, _MORE_TO_READ = int(zmq.SNDMORE), int(zmq.RCVMORE)
_LONGEST_TEXT = 100_000
_OPTIONS = {
    zmq.LINGER: 0,
    zmq.MAXMSGSIZE: MAX_MESSAGE_BYTES,
    zmq.RCVHWM: 8,  # callers wait for each reply, so only a flood would queue more
    zmq.ROUTER_MANDATORY: 1,
    zmq.SNDTIMEO: 0,
    zmq.RCVTIMEO: 500,  # a signal that another thread caught is handled only on return
    # A controller whose machine has vanished closes no connection.
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 30,
    zmq.TCP_KEEPALIVE_INTVL: 10,
    zmq.TCP_KEEPALIVE_CNT: 3,
}


class Host(Protocol):
    """Each name in `calls` is a method that takes a request's arguments and returns its result."""

    role: ClassVar[str]
    calls: ClassVar[frozenset[str]]

    def cleanup(self) -> Message: ...


class Server:
    """Serves one experiment at a time: from its `init` until its `cleanup`, or until its controller is gone.

    A server that strangers can reach has an `admission`.
    """

    def __init__(self, host: Host, address: str, keys: Keys | None = None, admission: Admission | None = None) -> None:
        self._host, self._controller, self._admission, self._watchdog = host, b"", admission, Watchdog(host.role)
        self._session: str | None = None
        address = checked_address(address, bool(keys))
        self._file = Path(address.removeprefix(IPC)) if address.startswith(IPC) else None
        # ZeroMQ would delete whatever is at the path, a live socket too.
        if self._file and is_taken(self._file):
            raise NearglueError(f"cannot bind {address}: Address already in use")
        self._closing = ExitStack()
        self._socket: zmq.Socket[bytes] = self._closing.enter_context(
            guarded_socket(keys) if keys else zmq.Context.instance().socket(zmq.ROUTER)
        )
        for option, value in _OPTIONS.items():
            self._socket.set(option, value)
        try:
            self._socket.bind(address)
        except zmq.ZMQError as error:
            self._closing.close()
            raise NearglueError(f"cannot bind {address}: {zmq.strerror(error.errno or 0)}") from None
        self.address: str = self._socket.get_string(zmq.LAST_ENDPOINT)

    def serve_forever(self) -> NoReturn:
        socket = self._socket
        try:
            self._watchdog.start()
            while True:
                try:
                    sender = socket.recv()
                except zmq.Again:
                    self._watchdog.rest()
                    continue
                data = socket.recv()
                while socket.get(_MORE_TO_READ):
                    data = socket.recv()
                self._send(sender, self._answer(sender, data))
        finally:
            self._watchdog.stop()
            self._closing.close()
            if self._file:
                self._file.unlink(missing_ok=True)
            self._host.cleanup()

    def _answer(self, sender: bytes, data: bytes) -> bytes:
        request_id = None
        try:
            request = decode(data)
            if not isinstance(request, dict) or type(request.get("id")) is not int:
                raise NearglueError("a request must be a map with a whole number as its id")
            request_id = request["id"]
            with self._watchdog:
                result = self._dispatch(sender, request)
            return encode_message({"id": request_id, "result": result})
        except (Exception, Hang) as error:
            fault = {key: _sendable(text) for key, text in _describe(error, self._host.role).items()}
            return encode({"id": request_id, "error": fault})

    def _dispatch(self, sender: bytes, request: Message) -> Any:
        name, role, session = request.get("call"), self._host.role, request.get("session")
        if type(version := request.get("protocol")) is not int or version != PROTOCOL_VERSION:
            raise PeerError(f"the {role} speaks protocol {PROTOCOL_VERSION}, not {version!r:.40}")
        if not isinstance(name, str) or name not in self._host.calls:
            raise NearglueError(f"the {role} has no call {name!r:.40}")
        if name == "hello":
            return self._call(name, request)
        if not isinstance(session, str):
            raise NearglueError(f"{name} needs a string as its session")
        if name == "init":
            if self._session not in (None, session) and self._send(self._controller, encode({"id": None})):
                raise NearglueError(f"the {role} at {self.address} is busy with another experiment")
            self._session = None  # an init that fails leaves the server free
            if self._admission and isinstance(request.get("args"), dict):
                self._admission.check(request["args"], self.address)
            result = self._call(name, request)
            self._session, self._controller = session, sender
            return result
        if session != self._session:
            raise NearglueError(f"the {role} at {self.address} has had no init from this experiment")
        if name == "cleanup":
            self._session = None
        return self._call(name, request)

    def _call(self, name: str, request: Message) -> Any:
        method, arguments = getattr(self._host, name), request.get("args")
        arguments = {} if arguments is None else arguments
        try:
            return method(**arguments)
        except TypeError:
            try:  # only now, since this costs as much as a whole step
                inspect.signature(method).bind(**arguments)
            except TypeError as error:
                raise NearglueError(f"the args of {name} are wrong: {error}") from None
            raise

    def _send(self, receiver: bytes, data: bytes) -> bool:
        """False if the receiver has gone. One that has stopped reading loses the message."""
        try:
            self._socket.send(receiver, _MORE_TO_SEND)
            self._socket.send(data)
        except zmq.ZMQError as error:
            return isinstance(error, zmq.Again)
        return True


def _sendable(text: str) -> str:
    """Reporting an error must not fail, whatever its text holds."""
    return text[-_LONGEST_TEXT:].encode(errors="backslashreplace").decode()


def _describe(error: BaseException, role: str) -> dict[str, str]:
    if isinstance(error, RemoteError):
        return {"type": "exception", "message": str(error), "traceback": error.traceback}
    if isinstance(error, NearglueError | Hang):
        return {"type": "peer" if isinstance(error, PeerError | Hang) else "refused", "message": str(error)}
    headline = f"{type(error).__name__}: {error}".splitlines()[0]
    text = "".join(traceback.format_exception(error)).rstrip()
    return {"type": "exception", "message": f"the {role} raised {headline}", "traceback": text}
