"""A name joins these tests by being registered."""

import math
import subprocess
import sys
from functools import cache

import pytest
from installed_game import quick_settings

from nearglue import Controller, NearglueError, registry
from nearglue.experiments import catalogue, run

from plain_networks import SERIES_TASKS
from processes import ROOT

TASKS, AGENTS = registry.names("task"), registry.names("agent")


def small(agent):
    """With so few episodes, no SIMD kernel has to compile."""
    wanted, known = {"population": 6, "episodes": 2, "selection_episodes": 2}, catalogue(agent)[0].settings
    return {name: value for name, value in wanted.items() if name in known}


@cache
def refusal(task, agent):
    """None for a match. Any exception but a NearglueError fails the test."""
    with Controller(task, agent, coupling="local") as controller:
        try:
            controller.init(env_settings=quick_settings(task), agent_settings=small(agent))
        except NearglueError as error:
            return error
        assert controller.exchange
    return None


def short_run(task, agent):
    settings = {f"agent.{name}": value for name, value in small(agent).items()}
    settings |= {} if task in SERIES_TASKS else {"env.max_steps": 30}
    settings |= {f"env.{name}": value for name, value in quick_settings(task).items()}
    result = run(task, agent, settings=settings, generations=2, coupling="local")
    assert result.steps > 0
    assert math.isfinite(result.score)


@pytest.mark.parametrize("task", TASKS)
def test_every_agent_matches_or_clearly_refuses(task):
    for agent in AGENTS:
        if error := refusal(task, agent):
            assert type(error) is NearglueError, (agent, error)
            assert "\n" not in str(error), (agent, error)
            assert any(word in str(error) for word in ("action", "observation", "input", "task")), (agent, error)


@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_a_short_run(task):
    short_run(task, next(agent for agent in ["near", *AGENTS] if not refusal(task, agent)))


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_has_a_short_run(agent):
    short_run(next(task for task in ["mountain-car", *TASKS] if not refusal(task, agent)), agent)


def test_the_benchmark_tells_scores_refusals_and_failures_apart():
    agents = "random", f"{ROOT}/examples/plain_agent.py:QLearner", f"{ROOT}/tests/support/user_code.py:Confused"
    command = [sys.executable, ROOT / "benchmarks/all_pairs.py", "--coupling", "local", "--tasks", "gym:MountainCar-v0"]
    done = subprocess.run([*command, "--agents", *agents], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "| gym:MountainCar-v0 | -200 | refused | FAILED |"
    assert done.returncode == 1
