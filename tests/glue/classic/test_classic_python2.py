"""RL-Glue's own Python 2 codec, unmodified."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from classic_peers import PATIENCE

from nearglue.task_env import make_env

from processes import ROOT, SUPPORT

PYTHON2 = Path(os.environ.get("NEARGLUE_PYTHON2", ROOT / "build/python2/bin/python"))


@pytest.fixture
def program():
    if not PYTHON2.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {PYTHON2}: run .ci/install-classic")
    started = []

    def start(role, port, *arguments):
        command = [PYTHON2, SUPPORT / "classic_programs" / f"{role}.py", *map(str, arguments)]
        variables = {"RLGLUE_HOST": "127.0.0.1", "RLGLUE_PORT": str(port)}
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def last_line(process):
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    return output.splitlines()[-1]


def test_three_classic_programs(program, command):
    server = command("classic", "--port", 0)
    port = server.port()
    experiment = program("experiment", port, 0, 1, 5, 6, "abc")
    agent, environment = program("agent", port), program("environment", port)
    assert json.loads(last_line(experiment)) == [[1, 5, -5], [0, 1, 0], [0, 5, -4], [1, 5, -5], "cba", [2, ""]]
    assert json.loads(last_line(agent))["ends"] == 2
    assert last_line(environment) == "cleaned up"
    assert server.finish() == (0, "")


def test_a_crash_leaves_no_program_spinning(program, command):
    server = command("classic", "--port", 0)
    port = server.port()
    programs = program("experiment", port, "crash"), program("environment", port), program("agent", port)
    assert [each.wait(PATIENCE) for each in programs] == [1, 1, 0]
    status, output = server.finish()
    assert status == 1
    assert output.startswith("error: the classic environment at 127.0.0.1:")


def test_a_classic_experiment_and_agent_on_our_task(program, command):
    server = command("classic", "--port", 0, "--task", "mountain-car")
    port = server.port()
    experiment, agent = program("experiment", port, 0, 0, 0), program("agent", port)
    *episodes, (count, _) = json.loads(last_line(experiment))
    assert count == 3
    assert all(terminal == 1 and steps < 200 for terminal, steps, _ in episodes)
    space = make_env("mountain-car").observation_space
    bounds = [list(pair) for pair in zip(space.low, space.high, strict=True)]
    assert json.loads(last_line(agent)) == {"doubles": bounds, "ends": 3}
    assert server.finish() == (0, "")


def test_a_classic_experiment_and_environment_with_near(program, command):
    server = command(
        "classic", "--port", 0, "--agent", "near", "--set", "agent.population=20", "--set", "agent.episodes=1"
    )
    port = server.port()
    experiment, environment = program("experiment", port, *[20] * 300), program("environment", port)
    returns = [total for _, _, total in json.loads(last_line(experiment))[:-1]]
    assert sum(returns[-20:]) > sum(returns[:20]) + 40
    assert last_line(environment) == "cleaned up"
    assert server.finish() == (0, "")


def test_our_run_on_a_classic_environment(program, command):
    settings = "env.port=0", "env.max_steps=20", "agent.population=20", "agent.episodes=1"
    run = command("run", "nearglue.classic:ClassicEnv", "--generations", 3, "--json", *(f"--set={s}" for s in settings))
    environment = program("environment", run.port())
    status, output = run.finish()
    assert (status, json.loads(output.splitlines()[-1])["score"]) == (0, -5)
    assert last_line(environment) == "cleaned up"


def test_our_run_with_a_classic_agent(program, command):
    agent_options = "--agent", "nearglue.classic:ClassicAgent", "--set", "agent.port=0"
    run = command("run", "mountain-car", *agent_options, "--generations", 1, "--json")
    agent = program("agent", run.port())
    status, output = run.finish()
    result = json.loads(output.splitlines()[-1])
    assert status == 0
    assert -100 < result["score"] < -30
    assert json.loads(last_line(agent))["ends"] == result["episodes"] + result["score_episodes"]
