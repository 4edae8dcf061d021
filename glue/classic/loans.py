"""Classic programs that this process has met. They stay connected from run to run, as they do with RL-Glue."""

import atexit
import sys

from nearglue.classic.client import Client, dismiss
from nearglue.classic.lobby import chosen_port, gather
from nearglue.classic.wire import Call, Role
from nearglue.errors import NearglueError

_Place = tuple[Role, str, int]

_idle: dict[_Place, Client] = {}
_lent: dict[Client, _Place] = {}


def borrow(role: Role, host: str, port: int | None, seconds: float) -> Client:
    """The program that is already connected there, or else the next one to connect."""
    place = role, host, chosen_port(port)
    if place in _lent.values():
        advice = "; set env.lanes=1" if role is Role.environment else ""
        raise NearglueError(
            f"the classic {role.name} on port {place[2]} is in use, and plays one episode at a time{advice}"
        )
    client = _idle.pop(place, None)
    if client and not client.can_be_called():
        dismiss([client])
        client = None

    def announce(address: str) -> None:
        print(f"waiting for a classic {role.name} at {address}", file=sys.stderr, flush=True)

    client = client or gather([role], host, place[2], announce, seconds)[role]
    _lent[client] = place
    return client


def give_back(client: Client, cleanup: Call) -> None:
    """End the program's run. One that has failed is told to exit."""
    if place := _lent.pop(client, None):
        _idle[place] = client
        if client.can_be_called():
            client.call(cleanup)
        else:
            dismiss([_idle.pop(place)])


@atexit.register
def disconnect() -> None:
    """Tell the programs behind every `ClassicEnv` and `ClassicAgent` to exit. This happens anyway when Python does."""
    clients = [*_idle.values(), *_lent]
    _idle.clear()
    _lent.clear()
    dismiss(clients)
