"""Drives a learner from the user's own loop, with the user's own fitness function."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike
from pydantic import validate_call

from nearglue.agent_side.episodic_learner import hand_over_learning
from nearglue.agent_side.loading import load_agent
from nearglue.arrays import checked
from nearglue.contract import Learner, Rules, Seed, TaskSpec
from nearglue.errors import NearglueError
from nearglue.policy import Policy
from nearglue.settings import explained


class AskTell:
    """Keyword arguments are the agent's settings. Without `input_ranges`, the space's bounds give the scale.

    `best` is the fittest network that was ever told, with its learning switched off, and `best_fitness` its fitness.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        agent: object = "near",
        *,
        seed: int = 0,
        input_ranges: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        self.learner: Learner = load_agent(agent, settings).agent
        if not isinstance(self.learner, Learner):
            raise NearglueError(f"{agent} has no population to ask for: it is a plain start/step/end agent")
        with explained():
            _check_seed(seed=seed)
            rules = Rules(input_ranges=None if input_ranges is None else np.asarray(input_ranges).tolist())
        self._spec = TaskSpec(observation_space, action_space, rules, seed)
        self.learner.init(self._spec)
        self._asked: list[Policy] | None = None
        self.best: Policy | None = None
        self.best_fitness = -np.inf

    def ask(self) -> list[Policy]:
        """This generation's networks: the same ones until `tell`. Those that learn need the rewards as they act."""
        if self._asked is None:
            population = self.learner.ask()
            network = population.member if population.learning is None else population.row
            self._asked = [Policy(network(index), self._spec) for index in range(len(population))]
        return list(self._asked)

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        """Take one fitness per network, larger being better. NaN and infinities rank last, and are counted."""
        if self._asked is None:
            raise NearglueError("call ask before each tell")
        values = checked("fitness", np.asarray(fitness), (len(self._asked),))
        values = hand_over_learning(self.learner, self._asked, values.astype(np.float64))
        ranked = np.where(np.isfinite(values), values, -np.inf)
        if ranked.max() > self.best_fitness:
            self.best = Policy(self._asked[ranked.argmax()].network.member(0), self._spec)
            self.best_fitness = float(ranked.max())
        self._asked = None
        return {"best": float(ranked.max()), "invalid": int(np.isinf(ranked).sum()), **self.learner.tell(values)}


@validate_call
def _check_seed(seed: Seed) -> None:
    pass
