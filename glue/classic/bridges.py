"""Classic programs as a task and as an agent of ours, for our own controller."""

from typing import Any

import gymnasium
from pydantic import PositiveFloat, validate_call

from nearglue.classic import wire
from nearglue.classic.callbacks import FREEZE, TERMINAL, ConnectedAgent, ConnectedEnvironment
from nearglue.classic.client import Client
from nearglue.classic.loans import borrow, give_back
from nearglue.classic.lobby import LOOPBACK, chosen_host, chosen_port
from nearglue.classic.translation import Translation
from nearglue.classic.wire import Role, Value, as_text
from nearglue.contract import TaskSpec
from nearglue.errors import NearglueError, PeerError

Info = dict[str, Any]

_WAIT_SECONDS = 120.0


class ClassicEnv(gymnasium.Env[Any, Any]):
    """A classic RL-Glue environment, which has `wait` seconds to connect.

    RL-Glue has no seeding. If the program takes a message for that, give it as `seed_message`, with {seed} in it.
    """

    max_lanes = 1

    @validate_call
    def __init__(
        self,
        *,
        port: int | None = None,
        host: str = LOOPBACK,
        allow_remote: bool = False,
        wait: PositiveFloat = _WAIT_SECONDS,
        seed_message: str | None = None,
    ) -> None:
        host = chosen_host(host, allow_remote)
        self._client, self._seed_message = borrow(Role.environment, host, port, wait), seed_message
        self._environment, self._open = ConnectedEnvironment(self._client), True
        self._seen: Value | None = None
        try:
            self._task = Translation.of_text(self._environment.init(), self._client.name)
        except BaseException:
            self.close()
            raise
        self.observation_space, self.action_space = self._task.spec.observation_space, self._task.spec.action_space
        self.task_spec = as_text(self._task.text)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if seed is not None and self._seed_message:
            self.message(self._seed_message.replace("{seed}", str(seed)))
        self._seen = self._environment.start()
        return self._task.observations.read(self._seen, self._client.name), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self._seen is None:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset first")
        flag, reward, seen = self._environment.step(self._task.actions.write(action))
        try:
            observation = self._task.observations.read(seen, self._client.name)
        except PeerError:
            if flag != TERMINAL:
                raise
            # No classic agent sees a terminal observation, so programs leave anything there.
            observation = self._task.observations.read(self._seen, self._client.name)
        self._seen = None if flag else seen
        return observation, reward, flag == TERMINAL, flag not in (0, TERMINAL), {}

    def message(self, text: str) -> str:
        return as_text(self._environment.message(text.encode()))

    def close(self) -> None:
        if self._open:
            self._open = False
            give_back(self._client, wire.ENV_CLEANUP)


class ClassicAgent:
    """A classic RL-Glue agent, which has `wait` seconds to connect. It gets `freeze_message` before it is scored."""

    @validate_call
    def __init__(
        self,
        *,
        port: int | None = None,
        host: str = LOOPBACK,
        allow_remote: bool = False,
        wait: PositiveFloat = _WAIT_SECONDS,
        freeze_message: str | None = FREEZE,
    ) -> None:
        host = chosen_host(host, allow_remote)
        self._port, self._host, self._wait, self._freeze_message = chosen_port(port), host, wait, freeze_message
        self._client: Client | None = None

    def init(self, spec: TaskSpec) -> None:
        self.cleanup()
        self._task = Translation.of_task(spec)
        self._client = borrow(Role.agent, self._host, self._port, self._wait)
        self._agent().init(self._task.text)

    def start(self, observation: Any) -> Any:
        agent = self._agent()
        return self._task.actions.read(agent.start(self._task.observations.write(observation)), agent.name)

    def step(self, reward: float, observation: Any) -> Any:
        agent = self._agent()
        return self._task.actions.read(agent.step(reward, self._task.observations.write(observation)), agent.name)

    def end(self, reward: float) -> None:
        self._agent().end(reward)

    def message(self, text: str) -> str:
        return as_text(self._agent().message(text.encode()))

    def freeze(self) -> None:
        if self._freeze_message:
            self.message(self._freeze_message)

    def cleanup(self) -> None:
        client, self._client = self._client, None
        if client:
            give_back(client, wire.AGENT_CLEANUP)

    def _agent(self) -> ConnectedAgent:
        if self._client is None:
            raise NearglueError("the classic agent has no task: call init first")
        return ConnectedAgent(self._client)
