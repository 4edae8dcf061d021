"""RL-Glue's loop: one agent, one episode at a time, in lane 0."""

import inspect
from typing import Any

import numpy as np

from nearglue.arrays import Array, Floats
from nearglue.contract import Agent, TaskSpec
from nearglue.errors import NearglueError
from nearglue.jobs import Lanes, Outcome
from nearglue.seeds import Seeds

_LANE = np.zeros(1, np.int64)


class EpisodeRunner:
    """The attributes describe the current or the latest episode. `observation` and `action` are packed."""

    def __init__(self, agent: Agent, environment: Lanes, spec: TaskSpec) -> None:
        self._agent: Any = agent
        self._environment, self._action_space = environment, spec.action_space
        self._observations = spec.observations
        self._actions = spec.actions
        self._takes_mask = all("mask" in inspect.signature(method).parameters for method in (agent.start, agent.step))
        self.running = False

    def start(self, seed: int, max_steps: int, start: Floats | None = None) -> None:
        self._action_space.seed(seed)  # an agent that samples from it then repeats, after a resume too
        starts = None if start is None else start[None]
        self.observation, masks = self._environment.reset(_LANE, np.array([seed], np.uint32), max_steps, True, starts)
        self.steps, self.reward, self.total_reward, self.fitness = 0, 0.0, 0.0, 0.0
        self.running, self.terminated = True, False
        self._choose(self._agent.start, masks)

    def step(self) -> None:
        if not self.running:
            raise NearglueError("no episode is running: call start first")
        self.observation, masks, rewards, terminated, truncated, fitness = self._environment.step(_LANE, self.action)
        self.reward = float(rewards[0])
        self.steps += 1
        self.total_reward += self.reward
        if terminated:
            self._agent.end(self.reward)
        else:
            self._choose(self._agent.step, masks, self.reward)
        if terminated or truncated:
            self.running, self.terminated = False, bool(terminated)
            self.fitness = fitness[0][1] if fitness else self.total_reward
            if hasattr(self._agent, "graded"):
                self._agent.graded(self.fitness)

    def episode(self, seed: int, max_steps: int, start: Floats | None = None) -> None:
        self.start(seed, max_steps, start)
        while self.running:
            self.step()

    def play(self, seeds: Seeds, max_steps: int, starts: Floats | None = None) -> Outcome:
        """An episode for each seed in a single row."""
        outcome = Outcome.empty(seeds.shape)
        for index, seed in enumerate(seeds[0].tolist()):
            self.episode(seed, max_steps, None if starts is None else starts[index])
            outcome.returns[0, index], outcome.fitness[0, index] = self.total_reward, self.fitness
            outcome.steps[0, index], outcome.terminated[0, index] = self.steps, self.terminated
        return outcome

    def _choose(self, method: Any, masks: Array | None, *reward: float) -> None:
        observation = self._observations.unpack(self.observation)[0]
        if self._takes_mask:
            action = method(*reward, observation, mask=None if masks is None else masks[0])
        else:
            action = method(*reward, observation)
        self.action = self._actions.pack([action])
        self._actions.check_choices(self.action)
