"""A rollout gives what the step exchange gives, bit for bit."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import CompiledTask, Rules, TaskSpec, uniform
from nearglue.agents.esn import HEADER
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.rollout import WIDTH, RolloutEngine
from nearglue.engine.stepping import SteppingPlayer
from nearglue.jobs import Job
from nearglue.task_env import registered_task

from plain_networks import EVOLVING, drifted, started

STEP_CAP = 25


def allowed(state, episode):
    return state[1] > -0.5, True, episode.step % 3 != 1


def wander(state, action, episode):
    """Has all that a task may have: chance, memory, a mask, and endings that depend on the actions."""
    forbidden = (action == 0 and state[1] <= -0.5) or (action == 2 and episode.step % 3 == 2)
    episode.memory[0] += 1000.0 if forbidden else math.tanh(state[1])
    position = state[0] + 0.3 * float(action - 1) + uniform(episode, 0, -0.2, 0.2)
    return (position, math.sin(3.0 * position + state[1])), math.cos(position), abs(position) > 2.0


WANDER = CompiledTask(
    observation_space=spaces.Box(-3, 3, (2,), np.float64),
    action_space=spaces.Discrete(3),
    start=lambda episode: (uniform(episode, 0, -1.0, 1.0), uniform(episode, 1, -1.0, 1.0)),
    step=wander,
    mask=allowed,
    fitness=lambda state, total_reward, terminated, episode: episode.memory[0] + state[0],
    memory_size=1,
    rules=Rules(input_ranges=[(-2, 2), (-1, 1)]),
)


def spec_of(task, lanes=1):
    return TaskSpec(task.observation_space, task.action_space, task.rules, compiled=True, lanes=lanes)


def networks(task, agent, count):
    """Of mixed sizes, with enough noise and exploration to change actions."""
    settings = {"noise": 0.1} if agent.startswith("near") else {}
    settings |= {} if agent in ("near-ps", "neat", "random") else {"alpha": 0.002, "epsilon": 0.2}
    if agent in EVOLVING:
        growing = {"population": count, "p_add_unit": 0.3, "p_add_link": 0.5}
        population = drifted(started(agent, spec_of(task), **growing, **settings), 15).ask()
        assert len({population.member(index).weights.size for index in range(count)}) > 2
        return population
    single = started(agent, spec_of(task), **settings).ask()
    return replace(single, weights=single.weights.repeat(count, axis=0))


engine, lanes_of = cache(RolloutEngine), cache(CompiledLanes)


def stepped(task, job, lanes):
    return SteppingPlayer(lanes_of(task), spec_of(task, lanes)).play(job)


def assert_same(one, other):
    for name, mine, theirs in zip(one._fields, one, other, strict=True):
        np.testing.assert_array_equal(mine, theirs, err_msg=name, strict=True)


def corner(job, outcome, rows, columns):
    """A job of the first networks and episodes, and its part of the outcome."""
    population = replace(job.population, weights=job.population.weights[:rows])
    starts = None if job.starts is None else job.starts[:columns]
    learned = None if outcome.learned is None else outcome.learned[:rows]
    part = type(outcome)(*(array[:rows, :columns] for array in outcome[:4]), learned)
    return replace(job, population=population, seeds=job.seeds[:rows, :columns], starts=starts), part


@pytest.mark.parametrize("with_starts", [False, True])
@pytest.mark.parametrize(
    ("agent", "learns", "exact"),
    [
        *((agent, False, False) for agent in ("near-ps", "neat", "random", "fourier", "tile-coding")),
        *((agent, True, False) for agent in ("near-td-l", "neat-q", "fourier", "tile-coding")),
        ("near-ps", False, True),
        ("near-td-l", True, True),
    ],
)
def test_every_policy_kind_at_any_width_thread_count_and_lane_cap(agent, learns, exact, with_starts):
    count, episodes, random = 2 * WIDTH + 5, WIDTH + 3, np.random.default_rng(0)
    population, seeds = networks(WANDER, agent, count), random.integers(2**32, size=(count, episodes), dtype=np.uint32)
    job = Job(population, seeds, STEP_CAP, exact, random.uniform(-1, 1, (episodes, 2)) if with_starts else None)
    if not learns and population.learning is not None:
        job = replace(job, population=replace(population, weights=engine(WANDER, 1).play(job).learned, learning=None))
    before = job.population.weights.copy()

    outcome = engine(WANDER, 1).play(job)
    assert 0 < outcome.terminated.mean() < 1
    assert (outcome.steps[~outcome.terminated] == STEP_CAP).all()
    assert outcome.fitness.max() < 100  # no forbidden action was taken
    assert not learns or (np.isfinite(outcome.learned).all() and not np.allclose(outcome.learned, before))
    for threads in (2, 5):
        assert_same(engine(WANDER, threads).play(job), outcome)
    for lanes in (7, 1000):
        assert_same(stepped(WANDER, job, lanes), outcome)
    scalar, part = corner(job, outcome, 3, episodes if learns else 3)
    assert_same(engine(WANDER, 2).play(scalar), part)
    assert_same(stepped(WANDER, scalar, 1), part)
    assert np.array_equal(job.population.weights, before)


@pytest.mark.parametrize(
    ("name", "agent"), [("mountain-car", "near-ps"), ("job-scheduling", "near-td-l"), ("double-pole-damped", "near-ps")]
)
def test_built_in_tasks(name, agent):
    task, random = registered_task(name), np.random.default_rng(0)
    starts = np.array(task.rules.final_tests[-1].starts)[300:305] if task.rules.final_tests else None
    job = Job(networks(task, agent, 20), random.integers(2**32, size=(20, 5), dtype=np.uint32), 200, False, starts)
    assert_same(engine(task, 2).play(job), stepped(task, job, 64))


def test_one_networks_many_episodes_are_split_into_batches():
    job = Job(networks(WANDER, "near-ps", 20).row(0), np.arange(5000)[None], STEP_CAP, False)
    assert_same(engine(WANDER, 2).play(job), stepped(WANDER, job, 5000))


def test_a_diverged_network_does_not_touch_its_neighbours():
    population, seeds = networks(WANDER, "near-td-l", 40), np.arange(200).reshape(40, 5)
    weights = population.weights.copy()
    weights[::3, HEADER:] = 1e38
    clean = engine(WANDER, 1).play(Job(population, seeds, STEP_CAP, False))
    mixed = engine(WANDER, 1).play(Job(replace(population, weights=weights), seeds, STEP_CAP, False))
    sound = np.isfinite(mixed.learned).all(axis=1)
    assert np.array_equal(sound, np.arange(40) % 3 > 0)
    assert all(np.array_equal(one[sound], other[sound]) for one, other in zip(clean, mixed, strict=True))


def test_float32_plays_nearly_what_float64_plays():
    job = Job(networks(WANDER, "near-ps", 20), np.arange(400).reshape(20, 20), STEP_CAP, False)
    search, exact = (engine(WANDER, 1).play(replace(job, exact=exact)) for exact in (False, True))
    assert np.isclose(search.returns, exact.returns, atol=1e-3).mean() > 0.95
    assert not np.array_equal(search.returns, exact.returns)
