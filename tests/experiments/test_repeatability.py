"""One seed gives one history, however the run is carried out."""

import json
import random
import sys
from pathlib import Path

import pytest
from run_tools import SMALL, background, contents, history_text, options

from nearglue.experiments import run

from processes import NEARGLUE, nearglue, wait_until

TASKS = "mountain-car", "double-pole-no-velocity"
SAME_RUN = "--seed", 3, *options(SMALL)

# Dawdles so that checkpoints are made, announces one generation, and waits after the next until it is let go.
PACED_RUN = """
import json, os, sys, time
from nearglue.experiments import resume, run

task, settings, moment = json.loads(sys.argv[1])

def pace(row):
    if row["generation"] < moment:
        time.sleep(0.15)
    elif row["generation"] == moment:
        print(flush=True)
    else:
        sys.stdin.read()

if os.path.exists("run"):
    resume("run", callback=pace)
else:
    run(task, "near-ps", seed=3, settings=settings, generations=20, out="run", callback=pace)
"""


@pytest.fixture(scope="module", params=TASKS)
def straight(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("straight")
    result = run(request.param, "near-ps", seed=3, settings=SMALL, generations=20, out=out, threads=1)
    assert result.generations == 20
    return result


def assert_same(folder, straight):
    assert history_text(folder) == history_text(straight.run_dir)
    assert contents(folder)["champion.msgpack.gz"] == contents(straight.run_dir)["champion.msgpack.gz"]
    result = json.loads(Path(folder, "result.json").read_text())
    assert straight.as_json() | result | {"seconds": straight.seconds} == straight.as_json()


def command(straight, *more):
    return "run", straight.task, "--agent", "near-ps", *SAME_RUN, *more


@pytest.mark.parametrize(("coupling", "threads"), [("rollout", 5), ("step", None), ("local", 2)])
def test_any_coupling_and_thread_count(straight, coupling, threads):
    how = {"coupling": coupling, "threads": threads}
    run(straight.task, "near-ps", seed=3, settings=SMALL, generations=20, out="run", **how)
    assert_same("run", straight)


def test_another_seed_gives_another_history(straight):
    run(straight.task, "near-ps", seed=4, settings=SMALL, generations=20, out="run", coupling="local")
    assert history_text("run") != history_text(straight.run_dir)


def test_ten_generations_and_ten_more_in_new_processes_in_a_moved_folder(straight):
    nearglue(*command(straight, "--generations", 10, "--out", "run"), check=True)
    Path("run").rename("moved")
    nearglue("resume", ".", "--generations", 20, "--threads", 3, cwd="moved", check=True)
    assert_same("moved", straight)


def test_resuming_after_each_process_is_killed(straight):
    chance = random.Random(straight.task)
    victims = chance.sample(["controller", "environment", "agent"] * 2, 6)
    for index, victim in enumerate(victims):
        moment = 3 * index + chance.randint(1, 2)
        with background(sys.executable, "-c", PACED_RUN, json.dumps([straight.task, SMALL, moment])) as paced:
            process = paced.process if victim == "controller" else paced.server(victim)
            assert paced.process.stdout.readline()
            process.kill()
            assert paced.finish().returncode != 0
            wait_until(lambda: not paced.left_behind())
    nearglue("resume", "run", check=True)
    assert_same("run", straight)


@pytest.mark.parametrize("straight", TASKS[:1], indirect=True)
def test_two_runs_at_once_do_not_meet(straight):
    same = NEARGLUE, *command(straight, "--generations", 20, "--json")
    with background(*same) as one, background(*same) as other:
        folders = {json.loads(each.finish().stdout)["run_dir"] for each in (one, other)}
    assert len(folders) == 2
    for folder in folders:
        assert_same(folder, straight)


@pytest.mark.parametrize("straight", TASKS[:1], indirect=True)
def test_servers_started_by_hand_with_settings_of_their_own(straight, servers):
    env_at = servers.start("env", straight.task, "--set", "max_steps=150")
    agent_at = servers.start("agent", "near-ps", "--set", "agent.population=12", "--set", "episodes=99")
    where = "--env-at", env_at, "--agent-at", agent_at
    nearglue("run", *where, "--seed", 3, "--set", "agent.episodes=4", "--generations", 10, "--out", "run", check=True)
    nearglue("resume", "run", "--generations", 20, check=True)
    assert_same("run", straight)
