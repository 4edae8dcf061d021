"""One network, run from the user's own loop."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nearglue.arrays import checked
from nearglue.contract import TaskSpec
from nearglue.engine.actor import Actor
from nearglue.population import Population

_LANE = np.zeros(1, np.int64)


class Policy:
    """Takes the task's own observations and gives its own actions, in float64, as when it was scored."""

    def __init__(self, network: Population, spec: TaskSpec) -> None:
        self._network, self.spec = network, spec
        self._observations, self._actions = spec.observations, spec.actions
        self._actor = Actor(self._observations, self._actions)
        self._actor.load(network, lanes=1, exact=True)
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Clear the network's memory. Call it when an episode starts."""
        self._actor.begin(_LANE, _LANE, np.array([seed], np.uint32))

    def act(self, observation: Any, mask: ArrayLike | None = None, reward: float = 0.0) -> Any:
        """`mask` has a truth value for each discrete action. A network that learns needs the last `reward`."""
        masks = None if mask is None else checked("mask", np.asarray(mask), (self._actions.width,))[None]
        row = self._observations.pack([observation])
        return self._actions.unpack(self._actor.act(_LANE, row, masks, np.array([reward], np.float64)))[0]

    def end(self, reward: float) -> None:
        """Tell a network that learns of a terminal state. After a truncation, call `act` once more instead."""
        anything = np.zeros((1, self._observations.size))
        self._actor.act(_LANE, anything, None, np.array([reward], np.float64), terminal=True)

    @property
    def network(self) -> Population:
        """The network as it is now."""
        return replace(self._network, weights=self._actor.weights.copy())
