"""One of our agents in the place of a classic agent."""

import inspect
from dataclasses import replace
from typing import Any

from nearglue.agent_side.episodic_learner import EpisodicLearner
from nearglue.agent_side.loading import load_agent
from nearglue.classic.callbacks import FREEZE, UNFREEZE
from nearglue.classic.translation import Translation
from nearglue.classic.wire import Value, as_text
from nearglue.contract import Learner
from nearglue.errors import NearglueError
from nearglue.policy import Policy
from nearglue.seeds import Purpose, stream
from nearglue.settings import Settings


class OwnAgent:
    """`task` is for a task of our own, which tells more than a task spec can. `partner` names the observer."""

    def __init__(self, target: object, settings: Settings, seed: int, task: Translation | None) -> None:
        self._agent, self._seed, self._own_task = load_agent(target, settings).agent, seed, task
        self.partner, self._frozen = "the classic experiment", False
        self._learner: Any = None
        self._player: Any = None  # of the running episode

    def init(self, task_spec: bytes) -> None:
        self.cleanup()
        self._task = self._own_task or Translation.of_text(task_spec, self.partner)
        self._spec = spec = replace(self._task.spec, seed=self._seed, compiled=False, lanes=1)
        self._seed += 1  # experiments repeat RL_init to get independent runs
        spec.action_space.seed(spec.seed)
        self._random = stream(spec.seed, Purpose.SCORE)
        _call_if_present(self._agent, "init", spec)
        self._learner = EpisodicLearner(self._agent, spec) if isinstance(self._agent, Learner) else self._agent

    def start(self, observation: Value) -> Value:
        if self._learner is None:
            raise NearglueError("the classic experiment started an episode, but the agent has no task: call RL_init")
        self._grade()
        self._player, self._return = self._learner, 0.0
        if self._frozen:
            network = self._learner.champion or self._agent.ask().member(0)
            self._player = _Frozen(Policy(network, self._spec), seed=int(self._random.integers(2**32)))
        takes_mask = "mask" in inspect.signature(self._player.start).parameters
        self._no_mask = {"mask": None} if takes_mask else {}
        return self._choose(self._player.start, observation)

    def step(self, reward: float, observation: Value) -> Value:
        return self._choose(self._rewarded(reward).step, observation, reward)

    def end(self, reward: float) -> None:
        self._rewarded(reward).end(reward)
        self._grade()

    def cleanup(self) -> None:
        if self._learner is not None:
            self._grade()
            self._learner, self._frozen = None, False
            _call_if_present(self._agent, "cleanup")

    def message(self, text: bytes) -> bytes:
        message = as_text(text)
        if isinstance(self._agent, Learner) and message in (FREEZE, UNFREEZE):
            self._frozen = message == FREEZE
            return b"frozen" if self._frozen else b"learning"
        return str(_call_if_present(self._agent, "message", message) or "").encode()

    def _choose(self, method: Any, observation: Value, *reward: float) -> Value:
        seen = self._task.observations.read(observation, self.partner)
        return self._task.actions.write(method(*reward, seen, **self._no_mask))

    def _rewarded(self, reward: float) -> Any:
        if self._player is None:
            raise NearglueError("the classic experiment asked for a step outside an episode: call RL_start first")
        self._return += reward
        return self._player

    def _grade(self) -> None:
        """Nobody announces a cut-off, so such an episode is graded when the next thing begins."""
        player, self._player = self._player, None
        if player is not None:
            _call_if_present(player, "graded", self._return)


class _Frozen:
    def __init__(self, policy: Policy, seed: int) -> None:
        policy.reset(seed)
        self._policy = policy

    def start(self, observation: Any) -> Any:
        return self._policy.act(observation)

    def step(self, reward: float, observation: Any) -> Any:
        return self._policy.act(observation)

    def end(self, reward: float) -> None:
        pass


def _call_if_present(agent: object, name: str, *arguments: object) -> Any:
    method = getattr(agent, name, None)
    return method(*arguments) if callable(method) else None
