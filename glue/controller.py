"""The experiment's side: RL-Glue's calls, and whole generations."""

import contextlib
import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from pydantic import validate_call

from nearglue import registry
from nearglue.arrays import Floats, checked
from nearglue.children import ChildServer
from nearglue.cluster.location import Scheduler, chosen_cluster
from nearglue.cluster.spreading import SpreadPlayer
from nearglue.contract import Device, Seed, StepCap, TaskSpec, Threads
from nearglue.errors import NearglueError, PeerError, unknown_name
from nearglue.population import Population
from nearglue.protocol.addresses import checked_address
from nearglue.protocol.connection import Connection, Copying, InProcess, Message, Peer, greet
from nearglue.protocol.encoding import as_received
from nearglue.protocol.environment_proxy import EnvironmentProxy
from nearglue.protocol.keys import Keys
from nearglue.seeds import Purpose, episode_seeds
from nearglue.series_champion import Prediction, SeriesChampion
from nearglue.settings import Settings, explained

Coupling = Literal["rollout", "step", "local"]


class Step(NamedTuple):
    """Where an episode stands. `action` is the agent's next one, and None after a terminal state."""

    observation: Any
    action: Any
    reward: float
    total_reward: float
    steps: int
    terminated: bool
    truncated: bool


class Generation(NamedTuple):
    """A row of the history, and "solved", "target" or "converged" if there is no need for more."""

    row: dict[str, float]
    stop: str | None


class Score(NamedTuple):
    """The mean return of fresh episodes, its standard error, and how many episodes met the step cap.

    `solved` says whether the task's final tests were passed, and is None if it has none. On a series, `score` is
    the validation NRMSE.
    """

    score: float
    error: float
    episodes: int
    capped: int
    solved: bool | None


class Controller:
    """Joins a task and an agent. Each is started here, or found at the address of a running server.

    A task or an agent is a name, `FILE.py:Class`, `module:Class`, a class, a factory or an instance.
    `directory` is where those started here work; under the local coupling, so does this process until `close`.
    `keys` is the folder of keys that the running servers were given.
    Rollouts are spread over a local Dask cluster of `workers`, or over the cluster of a `scheduler`.
    """

    def __init__(
        self,
        task: object = None,
        agent: object = None,
        *,
        env_at: str | None = None,
        agent_at: str | None = None,
        coupling: Coupling = "rollout",
        directory: str | None = None,
        keys: Keys | None = None,
        workers: int | None = None,
        scheduler: Scheduler | None = None,
    ) -> None:
        self.workers, self._spreads = workers, workers is not None or scheduler is not None
        _check_choice(task, agent, env_at, agent_at, coupling, self._spreads)
        agent = "near" if agent is None else agent
        self.coupling, self._session = coupling, secrets.token_hex(8)
        self._children: list[ChildServer] = []
        self._resources, self._closed, self._directory = contextlib.ExitStack(), False, directory
        self._keys = keys and Path(keys).expanduser().absolute()
        self.env_at, self.agent_at = (
            None if at is None else checked_address(at, bool(keys)) for at in (env_at, agent_at)
        )
        self._spec: TaskSpec | None = None
        try:
            cluster = self._resources.enter_context(chosen_cluster(workers, scheduler))
            spread = cluster and partial(SpreadPlayer, cluster)
            if coupling == "local":
                self._join_here(task, agent, spread)
            else:
                self._env, self._env_address = self._connect("environment", task, self.env_at, spread=spread)
                self._agent, _ = self._connect("agent", agent, self.agent_at, keys=self._keys)
            self.env_hello, self.agent_hello = greet(self._env, "environment"), greet(self._agent, "agent")
        except BaseException:
            self._let_go()
            raise

    def init(
        self,
        seed: int = 0,
        env_settings: Settings | None = None,
        agent_settings: Settings | None = None,
        threads: int | None = None,
        device: Device = "cpu",
    ) -> TaskSpec:
        """Begin an experiment. `env_settings`, `agent_settings`, `exchange` and `generations` say what was agreed."""
        self._check_open()
        with explained():
            seed, threads, _ = _checked_numbers(seed=seed, threads=threads)
        if device not in get_args(Device):
            raise unknown_name("device", device, get_args(Device))
        if device != "cpu" and self.coupling == "step":
            raise NearglueError("a GPU plays whole rollouts, so it does not go with the step coupling")
        for_env, for_agent = _checked_settings("env", env_settings), _checked_settings("agent", agent_settings)
        self._spec, self._episodes = None, 0
        wishes = {} if device == "cpu" else {"device": device}
        environment = self._env.call("init", settings=for_env, threads=threads, **wishes)
        try:
            if environment.get("device", "cpu") != device:
                raise NearglueError(f"the environment server does not offer the device {device}")
            with _understood("environment"), explained("the task's rule "):
                spec = TaskSpec.from_message(environment["spec"], seed)
            agent = self._agent.call(
                "init",
                spec=environment["spec"],
                seed=seed,
                environment={"address": self._env_address, "session": self._session, "keyless": not self.env_at},
                exchanges=["step"] if self.coupling == "step" else environment.get("exchanges") or ["step"],
                settings=for_agent,
                **({"threads": threads} if spec.series else {}),
            )
            if self._spreads and agent.get("exchange") != "rollout":
                raise NearglueError(
                    "workers share a population, and this agent plays one episode at a time: use them for several seeds"
                )
        except Exception:
            with contextlib.suppress(NearglueError):
                self._env.call("cleanup")  # or it would stay claimed by an experiment that never began
            raise
        self.env_settings: Settings = environment.get("settings") or {}
        self.agent_settings: Settings = agent.get("settings") or {}
        self.generations: int = agent.get("generations") or spec.rules.generations
        self.exchange: str = agent.get("exchange") or "step"
        self._spec = spec
        return spec

    @property
    def spec(self) -> TaskSpec:
        if self._spec is None:
            self._check_open()
            raise NearglueError("the experiment has not begun: call init first")
        return self._spec

    def start(self, max_steps: int | None = None) -> Step:
        """Begin an episode, in which the agent chooses its first action."""
        return self._step(self._ask_agent("start", **self._next_episode(max_steps)))

    def step(self) -> Step:
        """Carry out the agent's action, and get its next."""
        return self._step(self._ask_agent("step"))

    def episode(self, max_steps: int | None = None) -> Step:
        """Play a whole episode of at most `max_steps` steps, or the task's own cap. Return its last step."""
        return self._step(self._ask_agent("episode", **self._next_episode(max_steps)))

    def agent_message(self, text: str) -> str:
        return str(self._ask_agent("message", text=text)["text"])

    def env_message(self, text: str) -> str:
        _ = self.spec
        return str(self._env.call("message", text=text)["text"])

    def cleanup(self) -> None:
        """End the experiment. The servers stay, and `init` begins another."""
        if self._spec is not None:
            self._spec = None
            try:
                self._agent.call("cleanup")
            finally:
                self._env.call("cleanup")

    def warm_up(self) -> None:
        """Compile now what the first generation would otherwise compile."""
        self._ask_agent("warm_up")

    def generation(self, target: float | None = None) -> Generation:
        """Evaluate a learner's population and breed the next; or let a plain agent play a batch of episodes."""
        reply = self._ask_agent("generation", target=target)
        with _understood("agent"):
            return Generation(reply["row"], reply.get("stop"))

    def champion(self) -> Population | SeriesChampion | None:
        """The best network so far, for `nearglue.Policy`, or the models of a series. A plain agent has none."""
        champion = self.champion_message()
        return (SeriesChampion if self.spec.series else Population).from_message(champion) if champion else None

    def champion_message(self) -> Message | None:
        """The champion as plain data, which needs none of the agent's code here."""
        return self._ask_agent("champion").get("champion")

    def forecast(self, horizon: int) -> tuple[Prediction, list[list[float]]]:
        """The champion's continuation of a series' training part, and the seasons that it found in each column."""
        reply = self._ask_agent("forecast", horizon=horizon)
        shape = horizon, self.spec.observations.size
        with _understood("agent"):
            prediction = Prediction(*(checked(name, reply[name], shape) for name in Prediction._fields))
            return prediction, reply.get("seasons") or [[] for _ in range(shape[1])]

    def score(self, episodes: int | None = None) -> Score:
        reply = self._ask_agent("score", episodes=episodes)
        with _understood("agent"):
            return Score(reply["score"], reply["error"], reply["episodes"], reply["capped"], reply.get("solved"))

    def state(self) -> Message:
        """The search between two generations, as plain data for `restore`."""
        state: Message = self._ask_agent("state")["state"]
        return state

    def restore(self, state: Message) -> None:
        self._ask_agent("restore", state=state)

    def inherit(self, state: Message) -> None:
        """Start from the `state` of the same learner on another task with the same spaces."""
        self._ask_agent("inherit", state=state)

    def validate(self, forecast: Floats) -> float:
        """The NRMSE of a forecast of a series' validation part."""
        return EnvironmentProxy(self._env, self.spec).validate(forecast)

    def film(
        self, subject: Population | Prediction, format: str = "gif", *, max_steps: int, frames: int, seconds: float
    ) -> bytes:
        """A video of one network's episode, or of a forecast beside the truth."""
        seed = int(episode_seeds(self.spec.seed, Purpose.SCORE, 0, (1,))[0])
        shoot = {"format": format, "seed": seed, "max_steps": max_steps, "frames": frames, "seconds": seconds}
        shown = (
            {"forecast": np.array(subject)} if isinstance(subject, Prediction) else {"population": subject.to_message()}
        )
        video = self._env.call("film", shoot=shoot, **shown).get("video")
        if not isinstance(video, bytes):
            raise PeerError("the environment sent a bad reply: it has no video")
        return video

    def interrupt(self) -> None:
        """From any thread: end the servers that were started here, so that the call in progress fails."""
        for child in self._children:
            child.stop()

    def close(self) -> None:
        """Clean up, and end the servers that were started here."""
        try:
            with contextlib.suppress(PeerError):
                self.cleanup()
        finally:
            self._let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and self.coupling != "local":
            self._spec = None  # a server may still be busy; it cleans up when it ends or at its next init
        self.close()

    def _join_here(self, task: object, agent: object, spread: Any) -> None:
        from nearglue.agent_side.host import AgentHost
        from nearglue.env_side.host import EnvironmentHost

        if self._directory is not None:
            self._resources.enter_context(contextlib.chdir(self._directory))
        environment = EnvironmentHost(task, spread=spread)
        self._env, self._env_address = Copying(environment), ""
        self._agent = Copying(AgentHost(agent, environment=InProcess(environment)))

    def _connect(self, role: str, target: object, address: str | None, **options: object) -> tuple[Peer, str]:
        starting, keys = None, self._keys
        if address is None:
            self._children.append(child := ChildServer(role, target, self._directory, **options))
            self._resources.callback(child.close)
            address, starting, keys = child.address, child.is_running, None
        peer = Connection(role, address, self._session, starting, keys)
        self._resources.callback(peer.close)
        return peer, address

    def _let_go(self) -> None:
        self._closed = True
        with self._resources:
            while self._children:  # both are asked before either is waited for
                self._children.pop().stop()

    def _check_open(self) -> None:
        if self._closed:
            raise NearglueError("the controller has been closed")

    def _ask_agent(self, name: str, **arguments: Any) -> Message:
        _ = self.spec
        return self._agent.call(name, **arguments)

    def _next_episode(self, max_steps: int | None) -> Message:
        spec = self.spec
        with explained():
            _, _, max_steps = _checked_numbers(max_steps=max_steps or None)  # as in RL-Glue, 0 asks for no cap
        self._episodes += 1
        seed = episode_seeds(spec.seed, Purpose.EPISODE, self._episodes, (1,))[0]
        return {"seed": int(seed), "max_steps": max_steps or spec.rules.step_cap}

    def _step(self, reply: Message) -> Step:
        with _understood("agent"):
            observation = self.spec.observations.unpack(reply["observation"])[0]
            action = None if reply.get("action") is None else self.spec.actions.unpack(reply["action"])[0]
            return Step(observation, action, *(reply[name] for name in Step._fields[2:]))


@contextlib.contextmanager
def _understood(role: str) -> Iterator[None]:
    """For reading a reply, since anyone may have written the server."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise PeerError(f"the {role} sent a bad reply: {fault}") from None


def _checked_settings(side: str, settings: Settings | None) -> Settings:
    for name, value in (settings or {}).items():
        try:
            as_received(value)
        except NearglueError as error:
            raise NearglueError(f"bad value for {side}.{name}: {error}") from None
    return dict(settings or {})


@validate_call
def _checked_numbers(
    seed: Seed = 0, threads: Threads | None = None, max_steps: StepCap | None = None
) -> tuple[int, int | None, int | None]:
    return seed, threads, max_steps


def _check_choice(
    task: object, agent: object, env_at: str | None, agent_at: str | None, coupling: str, spreads: bool
) -> None:
    if coupling not in get_args(Coupling):
        raise unknown_name("coupling", coupling, get_args(Coupling))
    if (task is None) == (env_at is None):
        raise NearglueError("give either a task or the address of an environment server")
    if agent is not None and agent_at is not None:
        raise NearglueError("give either an agent or the address of an agent server")
    if coupling == "local" and (env_at or agent_at):
        raise NearglueError("the local coupling runs in one process, so it takes no address")
    if spreads and coupling == "step":
        raise NearglueError("workers play whole rollouts, so they do not go with the step coupling")
    if spreads and env_at:
        raise NearglueError("workers make their own copies of a task, so give the task in place of a server's address")
    registry.check_name("task", task)
    registry.check_name("agent", agent)
