"""Servers that users start themselves."""

import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS
from nearglue.protocol.server import Host, Server
from nearglue.settings import Settings


def serve_env(
    task: object, bind: str = ENV_ADDRESS, settings: Settings | None = None, ready: Callable[[str], None] | None = None
) -> NoReturn:
    """Serve a task until interrupted. `ready` is given the bound address."""
    from nearglue.env_side.host import EnvironmentHost

    host = EnvironmentHost(task, settings)
    host.check_settings()
    serve(host, bind, ready)


def serve_agent(
    agent: object,
    bind: str = AGENT_ADDRESS,
    settings: Settings | None = None,
    ready: Callable[[str], None] | None = None,
) -> NoReturn:
    """Serve an agent until interrupted. `ready` is given the bound address."""
    from nearglue.agent_side.host import AgentHost

    host = AgentHost(agent, settings)
    host.check_settings()
    serve(host, bind, ready)


def serve(host: Host, address: str, ready: Callable[[str], None] | None = None) -> NoReturn:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the task's close() runs
    server = Server(host, address)
    if ready:
        ready(server.address)
    server.serve_forever()
