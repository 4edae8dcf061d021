"""The callbacks of a classic environment and a classic agent, and how a connected program is asked for them."""

from typing import Protocol

from nearglue.classic import wire
from nearglue.classic.client import Client
from nearglue.classic.wire import Value

TERMINAL = 1  # any other flag but 0 stops an episode without ending it for the agent
FREEZE, UNFREEZE = "freeze learning", "unfreeze learning"  # messages by custom, not by the protocol


class EnvironmentCallbacks(Protocol):
    """`out_of_time` says that the episode has reached a limit of the task's own, which the wire cannot express."""

    out_of_time: bool

    def init(self) -> bytes: ...

    def start(self) -> Value: ...

    def step(self, action: Value) -> tuple[int, float, Value]: ...

    def cleanup(self) -> None: ...

    def message(self, text: bytes) -> bytes: ...


class AgentCallbacks(Protocol):
    def init(self, task_spec: bytes) -> None: ...

    def start(self, observation: Value) -> Value: ...

    def step(self, reward: float, observation: Value) -> Value: ...

    def end(self, reward: float) -> None: ...

    def cleanup(self) -> None: ...

    def message(self, text: bytes) -> bytes: ...


class ConnectedEnvironment:
    out_of_time = False

    def __init__(self, client: Client) -> None:
        self._call = client.call

    def init(self) -> bytes:
        return bytes(*self._call(wire.ENV_INIT))

    def start(self) -> Value:
        return Value._make(*self._call(wire.ENV_START))

    def step(self, action: Value) -> tuple[int, float, Value]:
        terminal, reward, observation = self._call(wire.ENV_STEP, action)
        return terminal, reward, observation

    def cleanup(self) -> None:
        self._call(wire.ENV_CLEANUP)

    def message(self, text: bytes) -> bytes:
        return bytes(*self._call(wire.ENV_MESSAGE, text))


class ConnectedAgent:
    def __init__(self, client: Client) -> None:
        self._call, self.name = client.call, client.name

    def init(self, task_spec: bytes) -> None:
        self._call(wire.AGENT_INIT, task_spec)

    def start(self, observation: Value) -> Value:
        return Value._make(*self._call(wire.AGENT_START, observation))

    def step(self, reward: float, observation: Value) -> Value:
        return Value._make(*self._call(wire.AGENT_STEP, reward, observation))

    def end(self, reward: float) -> None:
        self._call(wire.AGENT_END, reward)

    def cleanup(self) -> None:
        self._call(wire.AGENT_CLEANUP)

    def message(self, text: bytes) -> bytes:
        return bytes(*self._call(wire.AGENT_MESSAGE, text))
