"""Addresses. The protocol has no authentication, so they all stay on this machine."""

import ipaddress
import re
import socket

import zmq

from nearglue.errors import NearglueError

IPC = "ipc://"


def local_address(address: str) -> str:
    """The address in ZeroMQ's spelling. `PORT` and `HOST:PORT` are short for TCP addresses."""
    if address.startswith(IPC) and address[len(IPC) :][:1] not in ("", "@"):
        if len(address.encode()) - len(IPC) > zmq.IPC_PATH_MAX_LEN:
            raise NearglueError(f"the path in {address} is longer than {zmq.IPC_PATH_MAX_LEN} bytes")
        return address
    match = re.fullmatch(r"(?:(?:tcp://)?([^:/]+):)?(\d{1,5})", address)
    if not match or int(match[2]) > 65535:
        raise NearglueError(f"{address!r} is no address: write tcp://127.0.0.1:PORT or ipc://PATH")
    host = "127.0.0.1" if match[1] in (None, "localhost") else match[1]
    if not _is_loopback(host):
        raise NearglueError(
            f"{address} is not a loopback address, and the protocol has no authentication: "
            "use 127.0.0.1, and an SSH tunnel between machines"
        )
    return f"tcp://{host}:{match[2]}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


def is_served(ipc_address: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(ipc_address.removeprefix(IPC)) == 0
