"""Gives a learner RL-Glue's `start`, `step` and `end`: its networks take turns, episode by episode."""

from typing import Any

import numpy as np

from nearglue.agent_side.tally import mean_by_network
from nearglue.arrays import Array, Floats
from nearglue.contract import Learner, TaskSpec
from nearglue.policy import Policy
from nearglue.population import Population


class EpisodicLearner:
    """`champion` is the fittest network of the latest whole generation. The learner has had its `init`."""

    def __init__(self, learner: Learner, spec: TaskSpec) -> None:
        self._learner, self._spec = learner, spec
        self._episodes = learner.episodes_per_network(spec.rules)
        self._population: Population | None = None
        self._fitness: list[float] = []
        self._policies: list[Policy] = []
        self._total: float | None = None
        self._started = 0
        self.champion: Population | None = None

    def start(self, observation: Any, mask: Array | None = None) -> Any:
        if self._total is not None:  # the last episode was cut off unannounced
            self.graded(self._total)
        population = self._learner.ask()
        if population is not self._population:
            self._population, self._fitness, self._policies = population, [], []
        if len(self._fitness) % self._episodes == 0:
            self._policy = Policy(population.row(len(self._fitness) // self._episodes), self._spec)
            self._policies.append(self._policy)
        self._started += 1
        self._policy.reset(seed=(self._spec.seed + self._started) % 2**32)
        self._total = 0.0
        return self._policy.act(observation, mask)

    def step(self, reward: float, observation: Any, mask: Array | None = None) -> Any:
        self._total = (self._total or 0.0) + reward
        return self._policy.act(observation, mask, reward)

    def end(self, reward: float) -> None:
        self._total = (self._total or 0.0) + reward
        self._policy.end(reward)

    def graded(self, fitness: float) -> None:
        self._total = None
        self._fitness.append(fitness)
        population = self._population
        if population is self._learner.ask() and len(self._fitness) == len(population) * self._episodes:
            means = mean_by_network(np.reshape(self._fitness, (-1, self._episodes)))
            means = hand_over_learning(self._learner, self._policies, means)
            if not np.isnan(means).all():
                self.champion = self._policies[np.nanargmax(means)].network.member(0)
            self._learner.tell(means)


def hand_over_learning(learner: Learner, policies: list[Policy], fitness: Floats) -> Floats:
    """For a generation that was played policy by policy."""
    if learner.ask().learning is None:
        return fitness
    return learner.absorb(np.concatenate([policy.network.weights for policy in policies]), fitness)
