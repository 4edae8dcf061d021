import random
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from installed_game import quick_settings

from nearglue import CompiledTask, NearglueError, Rules, registry
from nearglue.agents import NearPS
from nearglue.experiments import check

from processes import EXAMPLES, SUPPORT, nearglue
from user_code import Confused, Exploding, Follower, Masked, OnlyOne, Sampler, Signs, Strict, make_follower, make_signs

PARTS = "observation", "reward", "terminated", "truncated", "info"


def only_fault(target, **options):
    (fault,) = check(target, **options).faults
    return fault


def spoiled(space=Signs.observation_space, **changes):
    """A task whose steps go wrong from its second episode on."""

    class Spoiled(Signs):
        observation_space, episodes = space, 0

        def reset(self, *, seed=None, options=None):
            self.episodes += 1
            return super().reset(seed=seed)

        def step(self, action):
            result = dict(zip(PARTS, super().step(action), strict=True))
            return tuple((result | changes if self.episodes > 1 else result).values())

    return Spoiled


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (spoiled(spaces.Box(-1, 1, (1,)), observation=[1.5]), r"observation\[0\] is 1.5, outside .* from -1 to 1"),
        (spoiled(observation=[np.nan]), r"observation\[0\] is NaN"),
        (spoiled(observation=[np.inf]), r"observation\[0\] is inf"),
        (spoiled(observation=[0.0, 0.0]), r"shape \(2,\), but its space has the shape \(1,\)"),
        (spoiled(observation=None), "must be made of numbers"),
        (spoiled(reward=np.nan), "the reward is NaN"),
        (spoiled(reward=None), "a reward must be one number"),
        (spoiled(terminated="no"), "terminated must be True or False"),
        (spoiled(info=None), r"step must return \(observation"),
        (spoiled(info={"action_mask": [1]}), "action_mask must have 2 entries"),
        (spoiled(info={"action_mask": [0, 0]}), "action_mask allows no action"),
    ],
)
def test_a_wrong_value_is_found_in_the_second_episode(task, message):
    fault = check(task).faults[0]
    assert fault.startswith("episode 2, step 1: ")
    assert re.search(message, fault)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": (3, [0, 1])}, r"observation\['a'\]\[0\] is 3, outside its space, which runs from 0 to 2"),
        ({"a": (0.5, [0, 1])}, "is 0.5, which is not whole"),
        ({"a": (0, [0, 2])}, r"observation\['a'\]\[1\]\[1\] is 2, outside"),
        ({"a": (0,)}, "must be a tuple of 2 parts"),
        ({"b": (0, [0, 1])}, r"must be a dict with the keys \['a'\]"),
    ],
)
def test_the_wrong_part_of_a_nested_value_is_named(value, message):
    class Nested(Signs):
        observation_space = spaces.Dict(a=spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2)]))

        def observe(self):
            self.number = 0
            return value

    assert re.search(message, only_fault(Nested))


class Unseeded(Signs):
    def reset(self, *, seed=None, options=None):
        return super().reset()


class Wearing(Signs):
    def step(self, action):
        self.offset += 0.01
        return super().step(action)


class GloballySeeded(Signs):
    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)

    def observe(self):
        return super().observe() + random.random()


class OldStyle(Signs):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class NotFixed(Signs):
    rules = Rules(fixed_start=True)


class Backwards(Signs):
    rules = Rules(input_ranges=[(1, -1)])


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (Unseeded, "does not repeat on a new instance"),
        (Unseeded(), "take all randomness from the seed"),
        (Wearing, "reset must clear all that an earlier episode left"),
        (GloballySeeded, "while a second instance plays"),
        (NotFixed, "its rules say fixed_start"),
        (Backwards, "low end below its high end"),
        (OldStyle, "reset must return (observation, info)"),
        (OnlyOne, "set env.lanes=1"),
    ],
)
def test_the_cause_of_a_tasks_fault_is_named(task, message):
    assert message in only_fault(task)


def test_an_exception_is_shown_with_the_users_frames_alone():
    fault = only_fault(Exploding)
    assert fault.startswith("episode 1, step 1: RuntimeError: out of fuel")
    assert re.findall(r", in (\w+)", fault) == ["step", "burn_fuel"]


def compiled(step):
    box = spaces.Box(-np.inf, np.inf, (1,))
    return CompiledTask(
        observation_space=box, action_space=box, start=lambda episode: (0.0,), step=step, rules=Rules(max_steps=5)
    )


WAGES = {"day": 1.0}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, action, episode: (state, random.random(), False), "from nearglue.uniform"),
        (lambda state, action, episode: (state, episode.step * 3**39 * 9 % 7, False), "differs from plain Python"),
        (lambda state, action, episode: (state, WAGES["day"], False), "when compiled: .*WAGES"),
        (lambda state, action, episode: (state, (0, 1)[episode.step], False), "step 2: IndexError"),
    ],
)
def test_a_compiled_tasks_faults_are_found(step, message):
    assert re.search(message, only_fault(compiled(step)), re.DOTALL)


class Continuous(Follower):
    def start(self, observation):
        return np.tanh(observation[2:])


@pytest.mark.parametrize(
    ("target", "options", "role"),
    [
        (Masked, {}, "task"),
        (make_signs, {}, "task"),
        (Strict(spaces.Dict(a=spaces.MultiBinary(2)), spaces.Tuple([spaces.Discrete(2)])), {}, "task"),
        (OnlyOne, {"settings": {"env.lanes": 1}}, "task"),
        ("gym:Pendulum-v1", {}, "task"),
        ("gym:MountainCar-v0", {}, "task"),
        (Follower(), {}, "agent"),
        (make_follower, {}, "agent"),
        (Continuous, {}, "agent"),
        (Sampler, {"task": Masked}, "agent"),
        (f"{EXAMPLES}/plain_agent.py:QLearner", {}, "agent"),
    ],
)
def test_sound_code_passes(target, options, role):
    report = check(target, **options)
    assert (report.faults, report.role) == ([], role)


@pytest.mark.parametrize("name", registry.names("task") + registry.names("agent"))
def test_every_registered_name_passes(name):
    settings = {f"env.{key}": value for key, value in quick_settings(name).items()}
    assert check(name, settings=settings, episodes=2, steps=50).faults == []


def test_a_flat_reward_and_a_missing_step_limit_are_notes():
    class Endless(Signs):
        def step(self, action):
            return self.observe(), 0.0, False, False, {}

    report = check(Endless, steps=20)
    assert report.ok
    assert "no step limit" in report.notes[0]
    assert "every episode returned 0" in report.notes[1]


def later(action):
    class Later(Follower):
        episodes = 0

        def start(self, observation):
            self.episodes += 1
            return 0

        def step(self, reward, observation):
            return action() if self.episodes > 1 else 0

    return Later


class Heedless(Follower):
    def start(self, observation, mask=None):
        return 0

    def step(self, reward, observation, mask=None):
        return 0


class Forgetful(Follower):
    count = 0

    def start(self, observation):
        self.count += 1
        return int(self.count < 3)

    def state(self):
        return {}

    def restore(self, state):
        pass


class Unsavable(Forgetful):
    def state(self):
        return {"self": self}


class BadEnding(Follower):
    def end(self, reward):
        raise ValueError("no ending")


class UnseededLearner(NearPS):
    def tell(self, fitness):
        return super().tell(np.random.default_rng().permutation(fitness))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (later(lambda: 3), "episode 2, step 1: action is 3, outside its space, which runs from 0 to 2"),
        (later(lambda: np.nan), "episode 2, step 1: action is NaN"),
        (later(lambda: [0, 1]), r"episode 2, step 1: action has the shape \(2,\)"),
        (later(lambda: None), "action must be made of numbers, not None"),
        (later(lambda: random.randrange(3)), "the action does not repeat under one seed"),
        (Heedless, r"the action 0 is one that the mask \[0, 1, 1\] forbids"),
        (Forgetful, "does not repeat after restore"),
        (Unsavable, "state: only numbers"),
        (BadEnding, r"episode \d+, end: ValueError: no ending"),
        (Confused, "episode 1, step 1: KeyError"),
        (type("NoEnd", (), {"start": print, "step": print}), "needs the methods start, step and end"),
        (UnseededLearner, "does not repeat under one seed"),
    ],
)
def test_an_agents_fault_is_found(agent, message):
    assert re.search(message, only_fault(agent))


def test_an_agent_that_fits_no_trial_task_is_told_to_name_its_own():
    class Particular(Follower):
        def start(self, observation):
            return observation["goal"]

    report = check(Particular)
    assert not report.ok
    assert "--task" in report.notes[0]
    assert check(Particular, task=lambda: Strict(spaces.Dict(goal=spaces.Discrete(2)), spaces.Discrete(2))).ok


def test_a_file_that_cannot_be_loaded_is_a_fault_and_a_wrong_name_an_error():
    Path("broken.py").write_text("class Task(:\n")
    assert re.search(r'broken\.py", line 1.*SyntaxError', only_fault("broken.py:Task"), re.DOTALL)
    assert "neither a task" in only_fault("os:sep")
    with pytest.raises(NearglueError, match="nearest valid name is 'mountain-car'"):
        check("mountain-cra")


@pytest.mark.parametrize(("name", "status", "verdict"), [("Signs", 0, "no faults in 10"), ("Exploding", 1, "1 fault")])
def test_the_command_exits_with_1_on_a_fault(name, status, verdict):
    done = nearglue("check", f"{SUPPORT}/user_code.py:{name}", "--set", "env.scale=2")
    assert done.returncode == status
    assert verdict in done.stdout.splitlines()[-1]
