"""One network, run from the user's own loop."""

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
        self.network, self.spec = network, spec
        self._observations, self._actions = spec.observations, spec.actions
        self._actor = Actor(self._observations, self._actions)
        self._actor.load(network, lanes=1, exact=True)
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Clear the network's memory. Call it when an episode starts."""
        self._actor.begin(_LANE, _LANE, np.array([seed], np.uint32))

    def act(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """`mask` has a truth value for each discrete action."""
        masks = None if mask is None else checked("mask", np.asarray(mask), (self._actions.width,))[None]
        return self._actions.unpack(self._actor.act(_LANE, self._observations.pack([observation]), masks))[0]
