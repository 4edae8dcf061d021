"""What tasks and agents promise each other."""

from abc import ABC, abstractmethod
from dataclasses import asdict, field
from dataclasses import dataclass as plain_dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Protocol, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field, FiniteFloat
from pydantic.dataclasses import dataclass

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.packing import Packer
from nearglue.population import Population
from nearglue.series import SeriesRules
from nearglue.spaces import describe_space, rebuild_space

MAX_LANES = 65_536
MAX_STEPS = 1_000_000_000
FALLBACK_STEP_CAP = 10_000  # for tasks that declare none, and might never end
MAX_EPISODES = 10_000_000  # in one rollout: networks times episodes

Probability = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0, le=1e15)]
PopulationSize = Annotated[int, Field(ge=1, le=100_000)]
Episodes = Annotated[int, Field(ge=1, le=1_000_000)]
LaneCount = Annotated[int, Field(ge=1, le=MAX_LANES)]
StepCap = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Threads = Annotated[int, Field(ge=1, le=4096)]
Device = Literal["cpu", "cuda"]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
NO_EXTRAS = ConfigDict(extra="forbid")


@dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class FinalTest:
    """Passed when at least `passes` episodes return `min_return` or more.

    There is one episode from each raw state in `starts`, or a single one from the usual start.
    With `together`, each run of that many episodes counts as one, with the sum of their returns.
    """

    max_steps: StepCap
    min_return: float
    passes: Episodes = 1
    starts: list[list[float]] | None = None
    together: Episodes = 1

    def __post_init__(self) -> None:
        if (1 if self.starts is None else len(self.starts)) % self.together:
            raise NearglueError(f"a final test with together={self.together} needs a multiple of that many starts")


@dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class Rules:
    """What a task declares beyond its spaces. A Gymnasium class may carry these as its `rules` attribute."""

    max_steps: StepCap | None = None
    generations: Annotated[int, Field(ge=1)] = 100
    episodes: Episodes = 5
    fixed_start: bool = False
    search_starts: Annotated[list[list[float]], Field(min_length=1)] | None = None
    input_ranges: list[tuple[FiniteFloat, FiniteFloat]] | None = None
    target: float | None = None
    final_tests: list[FinalTest] = field(default_factory=list)
    tested: Literal["best", "any"] = "best"

    @property
    def step_cap(self) -> int:
        return self.max_steps or FALLBACK_STEP_CAP


@plain_dataclass(frozen=True)
class TaskSpec:
    """All that an agent is told about a task. It never learns the name."""

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    rules: Rules = field(default_factory=Rules)
    seed: int = 0
    compiled: bool = False
    lanes: int = 1
    random_play: tuple[Floats, ...] = ()  # for a learner: the packed observations of each random episode
    measured_ranges: bool = False  # `rules.input_ranges` come from that play, not from the task
    series: SeriesRules | None = None  # for a series to forecast; both spaces are then a row of it

    @cached_property
    def observations(self) -> Packer:
        return Packer(self.observation_space, "observation")

    @cached_property
    def actions(self) -> Packer:
        return Packer(self.action_space, "action")

    def to_message(self) -> dict[str, Any]:
        return {
            "observation_space": describe_space(self.observation_space),
            "action_space": describe_space(self.action_space),
            "rules": asdict(self.rules),
            "compiled": self.compiled,
            "lanes": self.lanes,
        } | ({"series": asdict(self.series)} if self.series else {})

    @classmethod
    def from_message(cls, message: dict[str, Any], seed: int = 0) -> Self:
        action_space = rebuild_space(message["action_space"])
        action_space.seed(seed)
        return cls(
            rebuild_space(message["observation_space"]),
            action_space,
            Rules(**_given(message.get("rules") or {})),
            seed,
            bool(message.get("compiled", False)),
            min(max(int(message.get("lanes") or 1), 1), MAX_LANES),
            series=SeriesRules(**_given(message["series"])) if message.get("series") else None,
        )


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Agent(Protocol):
    """RL-Glue's agent. `docs/own-code.md` lists the optional methods."""

    def start(self, observation: Any) -> Any:
        """Begin an episode, and return its first action."""

    def step(self, reward: float, observation: Any) -> Any:
        """Return the next action. After a truncation this is the last call, and the action is dropped."""

    def end(self, reward: float) -> None:
        """The episode reached a terminal state."""


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class Learner(ABC):
    """An agent that proposes whole populations, and so can use the fast exchanges. Its fields are settings."""

    episodes: Episodes | None = None
    selection_episodes: Episodes | None = None
    shared_starts: bool = True

    def episodes_per_network(self, rules: Rules) -> int:
        return self.episodes or rules.episodes

    def episodes_per_selection(self, rules: Rules) -> int:
        """How many new episodes decide whether a nominee becomes the champion."""
        return self.selection_episodes or (1 if rules.fixed_start else min(10 * self.episodes_per_network(rules), 1000))

    def random_episodes(self, rules: Rules) -> int:
        """How many episodes of random play `init` needs to see. They give the input ranges where none are declared."""
        return 0 if rules.input_ranges else 20

    def generation_budget(self, rules: Rules) -> int:
        return rules.generations

    def chosen_settings(self) -> dict[str, Any]:
        """After `init`: the values of settings that were left for it to choose."""
        return {}

    def first_champion(self) -> Population | None:
        """A network that is the champion before any generation."""
        return None

    def nominee(self, best: Population) -> Population | None:
        """After `tell`: the network, if any, that challenges the champion. `best` is the generation's fittest."""
        return best

    @abstractmethod
    def init(self, spec: TaskSpec) -> None:
        """Begin afresh on a task, or raise `NearglueError` to say what does not fit."""

    @abstractmethod
    def ask(self) -> Population:
        """The networks to evaluate: the same ones until `tell`."""

    @abstractmethod
    def tell(self, fitness: ArrayLike) -> dict[str, float]:
        """Take one fitness per network, larger being better. Return figures for the run's history."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that `restore` needs after `init`, as numbers, strings, lists, dicts and arrays."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...

    def absorb(self, weights: Floats, fitness: Floats) -> Floats:
        """Before `tell`, take the rows of networks that learned. Return `fitness` with NaN for the diverged."""
        sound = np.asarray(np.isfinite(weights).all(axis=1))
        self.keep_learning(np.where(sound[:, None], weights, self.ask().weights))
        return np.where(sound, fitness, np.nan)

    def keep_learning(self, weights: Floats) -> None:  # noqa: B027
        """The rows of `ask` after learning; that of a diverged network is as it was."""

    @staticmethod
    def _ranked(fitness: ArrayLike, asked: Population | None) -> Floats:
        """What `tell` was given, checked, with -inf for whatever is not finite."""
        if asked is None:
            raise NearglueError("call ask before each tell")
        values = np.asarray(fitness, np.float64)
        if values.shape != (len(asked),):
            raise NearglueError(f"fitness must have shape [{len(asked)}], not {list(values.shape)}")
        return np.where(np.isfinite(values), values, -np.inf)

    def warm_up(self) -> None:  # noqa: B027
        """Compile whatever `tell` needs, so that the search's clock does not count it."""
