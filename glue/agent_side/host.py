"""Answers the protocol's calls for one agent."""

from contextlib import ExitStack
from typing import Any, ClassVar

from nearglue import registry
from nearglue.agent_side.episodes import EpisodeRunner
from nearglue.agent_side.episodic_learner import EpisodicLearner
from nearglue.agent_side.loading import init_learner, load_agent
from nearglue.agent_side.practice import Practice
from nearglue.agent_side.search import Search
from nearglue.agent_side.series_search import SeriesSearch
from nearglue.contract import Learner, TaskSpec
from nearglue.engine.stepping import SteppingPlayer
from nearglue.errors import NearglueError
from nearglue.population import Population
from nearglue.protocol.connection import Connection, Message, Peer
from nearglue.protocol.encoding import PROTOCOL_VERSION
from nearglue.protocol.environment_proxy import EnvironmentProxy
from nearglue.protocol.keys import Keys
from nearglue.series import SeriesLearner
from nearglue.settings import Settings, explained

Training = Search | Practice | SeriesSearch


class AgentHost:
    """`environment` is for a task in this process; otherwise `init` says where to find it, and `keys` open it."""

    role: ClassVar[str] = "agent"
    calls: ClassVar[frozenset[str]] = frozenset(
        {"hello", "init", "start", "step", "episode", "message", "cleanup"}
        | {"warm_up", "generation", "champion", "score", "state", "restore", "inherit", "forecast"}
    )

    def __init__(
        self, agent: object, settings: Settings | None = None, environment: Peer | None = None, keys: Keys | None = None
    ) -> None:
        self._keys = keys
        self._target, self._settings, self._local_environment = agent, settings or {}, environment
        self._resources = ExitStack()
        self._training: Training | None = None

    def check_settings(self) -> None:
        """Fail now, in the server's own terminal, where `init` would fail later."""
        load_agent(self._target, self._settings)

    def hello(self) -> Message:
        name = registry.name_of(self._target)
        return {"protocol": PROTOCOL_VERSION, "role": self.role, "name": name, "settings": self._settings}

    def init(
        self,
        spec: Message,
        seed: int,
        environment: Message,
        exchanges: list[str],
        settings: Settings | None = None,
        threads: int | None = None,
    ) -> Message:
        self.cleanup()
        with explained("the task's rule "):
            task = TaskSpec.from_message(spec, seed)
        loaded = load_agent(self._target, self._settings | (settings or {}))
        peer = self._local_environment or self._connect(environment)
        self._resources.callback(peer.close)
        proxy, agent, exchange = EnvironmentProxy(peer, task), loaded.agent, "step"
        if callable(getattr(agent, "cleanup", None)):
            self._resources.callback(agent.cleanup)
        if task.series:
            if not isinstance(agent, SeriesLearner):
                raise NearglueError("the task is a series to forecast, and this agent only controls; near does both")
            exchange = "series"
            self._training = SeriesSearch(agent, proxy.series(), task.series, seed, threads, proxy.validate)
            self._resources.callback(self._training.close)
        elif isinstance(agent, Learner):
            tally = init_learner(agent, task, proxy)
            exchange = "rollout" if "rollout" in exchanges else "step"
            play = proxy.rollout if exchange == "rollout" else SteppingPlayer(proxy, task).play
            self._player: Any = EpisodicLearner(agent, task)
            self._runner = EpisodeRunner(self._player, proxy, task)
            begin = proxy.begin_rollout if exchange == "rollout" else None
            self._training = Search(agent, task, play, tally, begin, pools="pooled" in exchanges)
        elif isinstance(agent, SeriesLearner):
            raise NearglueError("this agent forecasts a series, and the task is one of control")
        else:
            if callable(getattr(agent, "init", None)):
                agent.init(task)
            self._player, self._runner = agent, EpisodeRunner(agent, proxy, task)
            self._training = Practice(agent, self._runner, task, loaded.episodes)
        self._agent = agent
        resolved = self._training.settings
        own = {name: value for name, value in loaded.settings.items() if value is not None or name not in resolved}
        return {"settings": resolved | own, "exchange": exchange, "generations": self._training.generations}

    def start(self, seed: int, max_steps: int) -> Message:
        self._playing().start(seed, max_steps)
        return self._position()

    def step(self) -> Message:
        self._playing().step()
        return self._position()

    def episode(self, seed: int, max_steps: int) -> Message:
        self._playing().episode(seed, max_steps)
        return self._position()

    def message(self, text: str) -> Message:
        self._ready()
        reply = getattr(self._agent, "message", None)
        return {"text": str(reply(text) or "") if callable(reply) else ""}

    def warm_up(self) -> Message:
        self._idle().warm_up()
        return {}

    def generation(self, target: float | None = None) -> Message:
        return self._idle().generation(target)

    def champion(self) -> Message:
        training = self._ready()
        champion = training.champion if isinstance(training, SeriesSearch) else self._champion(training)
        return {"champion": champion.to_message() if champion else None}

    def score(self, episodes: int | None = None) -> Message:
        training = self._idle()
        if isinstance(training, SeriesSearch):
            return training.score()
        return training.score(self._champion(training), episodes)

    def forecast(self, horizon: int) -> Message:
        training = self._ready()
        if not isinstance(training, SeriesSearch):
            raise NearglueError("the task is one of control, so there is nothing to forecast")
        return training.forecast(horizon)

    def state(self) -> Message:
        return {"state": self._ready().state()}

    def restore(self, state: Message) -> Message:
        self._idle().restore(state)
        return {}

    def inherit(self, state: Message) -> Message:
        training = self._idle()
        if not isinstance(training, Search):
            raise NearglueError("only a learner on a control task can start from another run")
        training.inherit(state)
        return {}

    def cleanup(self) -> Message:
        self._training = None
        self._resources.close()
        return {}

    def _connect(self, environment: Message) -> Connection:
        keys = None if environment.get("keyless") else self._keys
        return Connection("environment", environment["address"], environment["session"], keys=keys)

    def _ready(self) -> Training:
        if self._training is None:
            raise NearglueError("the agent has no task: call init first")
        return self._training

    def _idle(self) -> Training:
        """For calls that take over the lanes, and so abandon an episode in progress."""
        training = self._ready()
        if not isinstance(training, SeriesSearch):
            self._runner.running = False
        return training

    def _playing(self) -> EpisodeRunner:
        if isinstance(self._ready(), SeriesSearch):
            raise NearglueError("the task is a series to forecast, so it has no episodes: call generation")
        return self._runner

    def _champion(self, training: Search | Practice) -> Population | None:
        return training.champion or (self._player.champion if isinstance(self._player, EpisodicLearner) else None)

    def _position(self) -> Message:
        runner = self._runner
        return {
            "observation": runner.observation,
            "action": None if runner.terminated else runner.action,
            "reward": runner.reward,
            "total_reward": runner.total_reward,
            "steps": runner.steps,
            "terminated": runner.terminated,
            "truncated": not (runner.running or runner.terminated),
        }
