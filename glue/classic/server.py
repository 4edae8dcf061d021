"""The replacement for the `rl_glue` program."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from nearglue.classic.callbacks import AgentCallbacks, ConnectedAgent, ConnectedEnvironment, EnvironmentCallbacks
from nearglue.classic.client import PULSE_SECONDS, Client, dismiss
from nearglue.classic.lobby import LOOPBACK, chosen_host, chosen_port, gather
from nearglue.classic.session import Session
from nearglue.classic.wire import TERMINATE, Role
from nearglue.errors import NearglueError, PeerError
from nearglue.settings import Settings, by_side

if TYPE_CHECKING:
    from nearglue.classic.own_agent import OwnAgent
    from nearglue.classic.own_task import OwnTask


def serve_classic(
    port: int | None = None,
    *,
    host: str = LOOPBACK,
    allow_remote: bool = False,
    task: object = None,
    agent: object = None,
    settings: Settings | None = None,
    seed: int = 0,
    ready: Callable[[str], None] | None = None,
) -> None:
    """Serve one classic experiment until it finishes. `ready` is given the bound address, as HOST:PORT.

    `port` defaults to RLGLUE_PORT or 4096. A `task` or an `agent`, given as to `Controller`, takes the place
    of that classic program; `settings` and `seed` are for those two. A program's fault raises `PeerError`,
    after every program has been told to exit. A `host` beyond loopback needs `allow_remote`.
    """
    host, port = chosen_host(host, allow_remote), chosen_port(port)
    with ExitStack() as resources:
        own_task, own_agent = _load_own(task, agent, by_side(settings or {}), seed, resources)
        ours = {Role.environment: own_task, Role.agent: own_agent}
        clients = gather([role for role in Role if not ours.get(role)], host, port, ready)
        resources.callback(dismiss, clients.values())
        experiment = clients[Role.experiment]
        watch = _Watch(experiment)
        for role in clients.keys() - {Role.experiment}:
            clients[role].while_waiting = watch.check

        environment: EnvironmentCallbacks = own_task or ConnectedEnvironment(clients[Role.environment])
        learner: AgentCallbacks = own_agent or ConnectedAgent(clients[Role.agent])
        if own_task and not own_agent:
            own_task.partner = clients[Role.agent].name
        if own_agent and not own_task:
            own_agent.partner = clients[Role.environment].name
        session = Session(environment, learner, watch.check)
        while request := experiment.next_request():
            call, arguments = request
            if call is TERMINATE:
                return  # its dismissal is the echo
            watch.begin(call.name)
            experiment.answer(call, session.answer(call, arguments))
        clients.pop(Role.experiment).close()


def _load_own(
    task: object, agent: object, settings: dict[str, Settings], seed: int, resources: ExitStack
) -> tuple["OwnTask | None", "OwnAgent | None"]:
    """These imports are slow, and a wholly classic run needs neither."""
    for side, target, option in ("env", task, "task"), ("agent", agent, "agent"):
        if settings[side] and target is None:
            raise NearglueError(f"{side}.* settings need a nearglue {option}; a classic program takes none")
    if not 0 <= seed < 2**63:
        raise NearglueError(f"a seed is a whole number from 0 to 2**63 - 1, not {seed}")
    own_task, own_agent = None, None
    if task is not None:
        from nearglue.classic.own_task import OwnTask

        own_task = OwnTask(task, settings["env"], seed)
        resources.callback(own_task.close)
    if agent is not None:
        from nearglue.classic.own_agent import OwnAgent

        own_agent = OwnAgent(agent, settings["agent"], seed, own_task.translation if own_task else None)
    return own_task, own_agent


class _Watch:
    """Ends a call that might last for ever, once the experiment that made it has gone."""

    def __init__(self, experiment: Client) -> None:
        self._experiment = experiment

    def begin(self, call: str) -> None:
        self._call, self._due = call, time.monotonic() + PULSE_SECONDS

    def check(self) -> None:
        if time.monotonic() >= self._due:
            if self._experiment.has_left():
                raise PeerError(f"{self._experiment.name} closed its connection during {self._call}")
            self.begin(self._call)
