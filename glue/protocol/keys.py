"""CURVE keys: a folder of ZeroMQ certificates, which encrypt a connection and say who may make one."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zmq
from zmq.auth.certs import create_certificates, load_certificate
from zmq.utils import z85

from nearglue.errors import NearglueError

Keys = str | os.PathLike[str]

_KEY_BYTES = 32


def make_keys(folder: Keys) -> Path:
    """Write a key pair for servers and one for their callers, in a new folder that only this user can open."""
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True)
    except FileExistsError:
        raise NearglueError(f"{path} already exists: keys go in a new folder, so that none is overwritten") from None
    for name in "server", "client":
        _, secret = create_certificates(path, name)
        Path(secret).chmod(0o600)
    return path


def caller_options(folder: Keys) -> dict[int, bytes]:
    """Socket options that prove who calls, and accept only the server whose public key is here."""
    public, secret = _pair(folder, "client.key_secret")
    server, _ = _pair(folder, "server.key")
    return {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret, zmq.CURVE_SERVERKEY: server}


@contextmanager
def guarded_socket(folder: Keys) -> Iterator[zmq.Socket[bytes]]:
    """A server's socket, which hears only the owners of the folder's `*.key` files."""
    from zmq.auth.thread import ThreadAuthenticator  # slow to import

    _, secret = _pair(folder, "server.key_secret")
    # Without an authenticator CURVE admits anyone who knows the public key. A context has room for one.
    with zmq.Context() as context:
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        try:
            authenticator.configure_curve(location=Path(folder).expanduser())
            with context.socket(zmq.ROUTER) as socket:
                socket.set(zmq.CURVE_SECRETKEY, secret)
                socket.set(zmq.CURVE_SERVER, 1)
                yield socket
        finally:
            authenticator.stop()


def _pair(folder: Keys, name: str) -> tuple[bytes, bytes]:
    """The public key, and the secret one if this is a file for it."""
    path = Path(folder).expanduser() / name
    if not path.is_file():
        raise NearglueError(f"there is no key {path}: make a folder of them with `nearglue keys DIR`")
    try:
        public, secret = load_certificate(path)
        wanted = [public, secret or b""] if name.endswith("_secret") else [public]
        if all(len(z85.decode(key)) == _KEY_BYTES for key in wanted):
            return public, secret or b""
    except (ValueError, KeyError, struct.error):
        pass
    raise NearglueError(f"the key {path} is damaged")
