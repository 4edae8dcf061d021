"""An agent that is one finished network."""

from typing import Any

from numpy.typing import ArrayLike

from nearglue.contract import Learner, Rules, TaskSpec
from nearglue.errors import NearglueError
from nearglue.population import Population


class Champion(Learner):
    """`spec` is that of the task which the network was evolved for."""

    def __init__(self, network: Population, spec: TaskSpec) -> None:
        super().__init__()
        self._network, self._spec = network, spec

    def random_episodes(self, rules: Rules) -> int:
        return 0

    def generation_budget(self, rules: Rules) -> int:
        return 1

    def first_champion(self) -> Population:
        return self._network

    def init(self, spec: TaskSpec) -> None:
        check_same_spaces(self._spec, spec)

    def ask(self) -> Population:
        return self._network

    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        self._network = self._network.row(0)
        return {}

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass


def check_same_spaces(own: TaskSpec, other: TaskSpec) -> None:
    """Bounds may differ, since a network only sees the columns."""
    for what in "observation", "action":
        mine, theirs = (getattr(spec, f"{what}s") for spec in (own, other))
        if mine.choices.tolist() != theirs.choices.tolist():
            raise NearglueError(f"the champion's {what}s are {mine.space!r}, and the task's are {theirs.space!r}")
