"""What RL-Glue 3 does for each call of an experiment, and how it counts."""

from collections.abc import Callable
from typing import Any

from nearglue.classic.callbacks import TERMINAL, AgentCallbacks, EnvironmentCallbacks
from nearglue.classic.wire import Call, Value


class Session:
    """As in RL-Glue, the order of calls is not checked. `between_steps` may raise, to break off an episode."""

    def __init__(
        self, environment: EnvironmentCallbacks, agent: AgentCallbacks, between_steps: Callable[[], None]
    ) -> None:
        self._environment, self._agent, self._between_steps = environment, agent, between_steps
        self._steps, self._return, self._episodes = 0, 0.0, 0
        self._action = Value()
        self._handlers: dict[str, Callable[..., Any]] = {
            "RL_init": self._init,
            "RL_start": self._start,
            "RL_step": self._step,
            "RL_episode": self._episode,
            "RL_cleanup": self._cleanup,
            "RL_return": lambda: self._return,
            "RL_num_steps": lambda: self._steps,
            "RL_num_episodes": lambda: self._episodes,
            "RL_env_message": environment.message,
            "RL_agent_message": agent.message,
            "RL_env_start": self._env_start,
            "RL_env_step": self._env_step,
            "RL_agent_start": agent.start,
            "RL_agent_step": agent.step,
            "RL_agent_end": agent.end,
        }

    def answer(self, call: Call, arguments: list[Any]) -> tuple[Any, ...]:
        """The fields of the reply."""
        result = self._handlers[call.name](*arguments)
        return (result,) if len(call.reply) == 1 else result or ()

    def _init(self) -> bytes:
        task_spec = self._environment.init()
        self._agent.init(task_spec)
        self._steps, self._return, self._episodes = 0, 0.0, 0
        return task_spec

    def _env_start(self) -> Value:
        self._steps, self._return = 1, 0.0  # steps count the actions chosen, not those carried out
        return self._environment.start()

    def _env_step(self, action: Value) -> tuple[int, float, Value]:
        terminal, reward, observation = self._environment.step(action)
        self._return += reward
        if terminal == TERMINAL:
            self._episodes += 1
        else:
            self._steps += 1
        return terminal, reward, observation

    def _start(self) -> tuple[Value, Value]:
        observation = self._env_start()
        self._action = self._agent.start(observation)
        return observation, self._action

    def _step(self) -> tuple[int, float, Value, Value]:
        terminal, reward, observation = self._env_step(self._action)
        if terminal == TERMINAL:
            self._agent.end(reward)
        else:
            self._action = self._agent.step(reward, observation)
        return terminal, reward, observation, self._action

    def _episode(self, limit: int) -> int:
        self._start()
        terminal = 0
        while not (terminal or self._environment.out_of_time or 0 < limit <= self._steps):
            self._between_steps()
            terminal = self._step()[0]
        return terminal

    def _cleanup(self) -> None:
        self._environment.cleanup()
        self._agent.cleanup()
