"""Runs each example as its own text says to."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from processes import EXAMPLES, nearglue


def result_of(*arguments):
    done = nearglue(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def printed_numbers(script, *arguments):
    output = subprocess.check_output([sys.executable, EXAMPLES / script, *arguments], text=True)
    return [float(line.split()[-1]) for line in output.splitlines()]


@pytest.mark.parametrize(("name", "floor"), [("compiled_task.py", 170), ("plain_task.py", -6), ("plain_agent.py", -5)])
def test_the_command_in_the_docstring_learns(name, floor, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (command,) = (line for line in (EXAMPLES / name).read_text().splitlines() if line.startswith("nearglue run"))
    assert result_of(*shlex.split(command)[1:])["score"] > floor


def test_the_ask_and_tell_loop_lowers_its_error():
    errors = printed_numbers("ask_tell.py")
    assert errors[-1] == min(errors) < errors[0] / 2


def test_the_controller_script_drives_two_servers(servers):
    numbers = printed_numbers("controller.py", servers.start("env", "mountain-car"), servers.start("agent", "near"))
    assert len(numbers) == 11
    assert numbers[-1] > -80


@pytest.fixture
def docking():
    folder = EXAMPLES / "javascript"
    if not shutil.which("node") or not (folder / "node_modules").is_dir():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("needs Node 20, and `npm install --no-package-lock` in examples/javascript")
    with subprocess.Popen(["node", folder / "server.js", "tcp://127.0.0.1:0"], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().split()[-1]
        finally:
            server.kill()


def test_near_learns_the_javascript_task(docking):
    chance = result_of("run", "--env-at", docking, "--agent", "random", "--generations", 1)
    learned = result_of("run", "--env-at", docking, "--generations", 10)
    assert learned["task"] == "docking"
    assert chance["score"] < -100
    assert learned["score"] > -30
    refused = nearglue("run", "--env-at", docking, "--set", "env.colour=red")
    assert refused.stderr.splitlines()[-1] == "error: docking has no setting 'colour'"
