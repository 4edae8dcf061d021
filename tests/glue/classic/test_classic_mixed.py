"""A classic experiment drives our task or our agent."""

import struct

import gymnasium
import numpy as np
import pytest
from classic_peers import (
    AGENT_MESSAGE,
    CLEANUP,
    ENV_MESSAGE,
    INIT,
    NUM_EPISODES,
    NUM_STEPS,
    PATIENCE,
    START,
    STEP,
    TERMINATE,
    Constant,
    Countdown,
    Experiment,
    message,
    numbers_of,
    string,
    value,
)

from nearglue import NearglueError, PeerError
from nearglue.task_env import make_env


class Recorder:
    def __init__(self):
        self.calls = []

    def init(self, spec):
        self.calls.append(("init", spec.seed, spec.observation_space))

    def start(self, observation, mask):
        self.calls.append(("start", observation))
        return 1

    def step(self, reward, observation, mask):
        self.calls.append(("step", reward, observation))
        return 1

    def end(self, reward):
        self.calls.append(("end", reward))

    def graded(self, fitness):
        self.calls.append(("graded", fitness))

    def cleanup(self):
        self.calls.append(("cleanup",))

    def message(self, text):
        return text.upper()


class Impatient(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    closed = False

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 1.0, False, True, {}

    def message(self, text):
        return text * 2

    def close(self):
        self.closed = True


@pytest.mark.parametrize(("task", "start"), [("mountain-car", {"env.start": "valley"}), ("gym:MountainCar-v0", {})])
def test_a_step_limit_is_a_cut_off_and_never_terminal(glue, task, start):
    port, served = glue(task=task, settings={"env.max_steps": 3} | start)
    agent, experiment = Constant().join(port), Experiment(port)
    assert experiment.ask(INIT).endswith(b"ACTIONS INTS (0 2) REWARDS (UNSPEC UNSPEC) EXTRA max_steps=3")
    assert experiment.episode() == 0
    assert (experiment.count(NUM_STEPS), experiment.count(NUM_EPISODES), experiment.total()) == (4, 0, -3)
    assert [experiment.step(), experiment.step()] == [0, 0]
    assert (experiment.episode(3), experiment.total()) == (0, -2)
    experiment.close()
    served.result(PATIENCE)
    assert agent.codes == [4, 5, *[6] * 5, 5, 6, 6, TERMINATE]


def test_a_task_that_truncates_itself_cannot_be_stepped_on(glue):
    port, served = glue(task=(task := Impatient()))
    agent, experiment = Constant().join(port), Experiment(port)
    assert experiment.ask(ENV_MESSAGE, string(b"ab")) == string(b"abab")
    assert experiment.episode() == 0
    experiment.send(message(STEP))
    assert experiment.receive()[0] == TERMINATE
    experiment.close()
    with pytest.raises(NearglueError, match="truncated its episode at step 1"):
        served.result(PATIENCE)
    assert agent.codes == [5, 6, TERMINATE]
    assert task.closed


def test_a_classic_agent_sees_our_task_exactly(glue):
    port, _ = glue(task="mountain-car", settings={"env.start": "valley"})
    Constant(value([2])).join(port)
    experiment, twin = Experiment(port), make_env("mountain-car")
    twin.reset(options={"state": numbers_of(experiment.ask(START))})
    for _ in range(5):
        observation, reward, terminated, *_ = twin.step(2)
        assert experiment.ask(STEP) == struct.pack(">id", terminated, reward) + value([], observation) + value([2])


def test_the_seed_fixes_the_episodes(glue):
    def starts(seed):
        experiment = Experiment(glue(task="mountain-car", agent=Recorder(), seed=seed)[0])
        experiment.ask(INIT)
        return [experiment.ask(START) for _ in range(3)]

    assert starts(1) == starts(1)
    assert len({*starts(1), *starts(2)}) == 6


def test_an_action_outside_the_spec_names_the_agent(glue):
    port, served = glue(task="mountain-car")
    agent, experiment = Constant(value([3])).join(port), Experiment(port)
    experiment.ask(START)
    experiment.send(message(STEP))
    experiment.close()
    with pytest.raises(PeerError, match=f"agent at {agent.wire.address} .* action 3 is not in"):
        served.result(PATIENCE)


def test_a_program_whose_role_is_taken_is_named(glue):
    port, served = glue(task="mountain-car")
    environment = Countdown().join(port)
    with pytest.raises(PeerError, match=f"environment at {environment.wire.address} .* an experiment and an agent"):
        served.result(PATIENCE)
    assert environment.was_dismissed()


def test_our_plain_agent_gets_each_callback(glue):
    port, _ = glue(agent=(agent := Recorder()), seed=4)
    Countdown(length=2).join(port)
    experiment = Experiment(port)
    assert experiment.ask(AGENT_MESSAGE, string(b"early")) == string(b"EARLY")
    experiment.ask(INIT)
    assert [experiment.episode(2), experiment.episode()] == [0, 1]
    experiment.ask(CLEANUP)
    experiment.ask(INIT)
    space, opening = gymnasium.spaces.Discrete(10), [("start", 0), ("step", 1.0, 1)]
    played = [*opening, ("graded", 1.0), *opening, ("end", 1.0), ("graded", 2.0)]
    assert agent.calls == [("init", 4, space), *played, ("cleanup",), ("init", 5, space)]


@pytest.mark.parametrize(
    ("spec", "code", "complaint"),
    [("VERSION Maze-2 walls", INIT, "environment at .* custom version 'Maze-2'"), (None, START, "call RL_init")],
)
def test_our_agent_needs_a_task_spec(glue, spec, code, complaint):
    port, served = glue(agent=Recorder())
    environment, experiment = Countdown(spec=spec).join(port), Experiment(port)
    experiment.send(message(code))
    experiment.close()
    with pytest.raises(NearglueError, match=complaint):
        served.result(PATIENCE)
    assert environment.was_dismissed()


def test_near_learns_from_episodes_that_are_all_cut_off(glue):
    port, _ = glue(agent="near", settings={"agent.population": 20, "agent.episodes": 1})
    Countdown(length=99).join(port)
    experiment = Experiment(port)

    def returns(count):
        return [(experiment.episode(11), experiment.total())[1] for _ in range(count)]

    experiment.ask(INIT)
    assert np.mean(returns(20)) + 1 < np.mean(returns(300)[-40:])
    assert experiment.ask(AGENT_MESSAGE, string(b"freeze learning")) == string(b"frozen")
    assert returns(25) == [10] * 25
    assert experiment.ask(AGENT_MESSAGE, string(b"unfreeze learning")) == string(b"learning")
    assert min(returns(100)) < 10
