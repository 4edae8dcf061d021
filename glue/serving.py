"""Servers that users start themselves."""

import signal
import sys
import threading
from collections.abc import Callable, Collection
from typing import NoReturn

from nearglue.protocol.addresses import checked_address
from nearglue.protocol.admission import Admission
from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS
from nearglue.protocol.keys import Keys, caller_options
from nearglue.protocol.server import Host, Server
from nearglue.settings import Settings

Ready = Callable[[str], None]


def serve_env(
    task: object,
    bind: str = ENV_ADDRESS,
    settings: Settings | None = None,
    ready: Ready | None = None,
    *,
    keys: Keys | None = None,
    allow: Collection[str] = (),
) -> NoReturn:
    """Serve a task until interrupted. `ready` is given the bound address.

    With `keys` from `make_keys`, only their holders are heard. Peers may give text to the settings in `allow`.
    """
    from nearglue.env_side.host import EnvironmentHost
    from nearglue.env_side.loading import find_task

    host = EnvironmentHost(task, settings)
    host.check_settings()
    serve(host, bind, ready, keys, Admission("env", find_task(task), settings or {}, allow))


def serve_agent(
    agent: object,
    bind: str = AGENT_ADDRESS,
    settings: Settings | None = None,
    ready: Ready | None = None,
    *,
    keys: Keys | None = None,
    allow: Collection[str] = (),
    env_at: str | None = None,
) -> NoReturn:
    """Serve an agent, as `serve_env` serves a task. With `env_at`, it connects to that environment and no other."""
    from nearglue.agent_side.host import AgentHost
    from nearglue.agent_side.loading import find_agent

    if keys:
        caller_options(keys)  # it calls the environment, so a missing key should show now
    host = AgentHost(agent, settings, keys=keys)
    host.check_settings()
    env_at = env_at and checked_address(env_at, bool(keys))
    serve(host, bind, ready, keys, Admission("agent", find_agent(agent), settings or {}, allow, env_at))


def serve(
    host: Host, address: str, ready: Ready | None = None, keys: Keys | None = None, admission: Admission | None = None
) -> NoReturn:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the task's close() runs
    server = Server(host, address, keys, admission)
    if ready:
        ready(server.address)
    server.serve_forever()
