"""Addresses. Without keys, they all stay on this machine."""

import errno
import ipaddress
import re
import socket
from pathlib import Path

import zmq

from nearglue.errors import NearglueError

IPC = "ipc://"
PRIVATE_PREFIX = "nearglue-"  # of the folders in which a run's own servers listen


def checked_address(address: str, keyed: bool = False) -> str:
    """The address in ZeroMQ's spelling. `PORT` and `HOST:PORT` are short for TCP addresses."""
    address = str(address)
    # A leading @ or * asks ZeroMQ for a socket that no folder's permissions protect.
    if re.fullmatch(f"{IPC}[^@*].*", address) and address.isprintable():
        path = Path(address.removeprefix(IPC)).absolute()  # the agent may work in another directory
        if len(bytes(path)) > zmq.IPC_PATH_MAX_LEN:
            raise NearglueError(f"the socket's path {path} is longer than {zmq.IPC_PATH_MAX_LEN} bytes")
        return f"{IPC}{path}"
    match = re.fullmatch(r"(?:(?:tcp://)?([\w.-]+|\*):)?([0-9]{1,5})", address, re.ASCII)
    if not match or int(match[2]) > 65535:
        raise NearglueError(f"{address!r} is no address: write tcp://127.0.0.1:PORT or ipc://PATH")
    host = "127.0.0.1" if match[1] in (None, "localhost") else match[1]
    if not (keyed or is_loopback(host)):
        raise NearglueError(
            f"{address!r} is not a loopback address, so it needs keys: make them with `nearglue keys DIR`, "
            "and give --keys DIR"
        )
    return f"tcp://{host}:{int(match[2])}"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


def is_taken(path: Path) -> bool:
    """Whether anything is at this path but the socket of a server that has ended."""
    if not path.is_socket():
        return path.exists() or path.is_symlink()
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) != errno.ECONNREFUSED
