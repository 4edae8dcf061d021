"""Runs and studies on real Dask processes. The local coupling only saves the tests some start-ups."""

import shutil
import socket
import sys
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from dask_cluster import DaskCluster
from run_tools import background, history_text, is_gone, wait_for_generation

from nearglue import NearglueError, PeerError, RemoteError
from nearglue.experiments import reproduce, resume, run, sweep
from nearglue.experiments.run_folder import RunFolder
from nearglue.experiments.studies.findings import Findings
from nearglue.experiments.studies.lab import Cell
from nearglue.protocol.connection import Connection

from processes import NEARGLUE, SUPPORT, wait_until

SIGNS, FOLLOWER = (f"{SUPPORT}/user_code.py:{name}" for name in ("Signs", "Follower"))
TINY = {"settings": {"agent.population": 8, "agent.episodes": 3}, "coupling": "local"}
WALK = """
import os, signal
from pathlib import Path
from walk_basis import Signs

SCALE = float((Path(__file__).parent / "scale.txt").read_text())  # once: a test removes the folder under a worker

class Walk(Signs):
    def __init__(self, notes="."):
        super().__init__(SCALE)
        self.notes = Path(notes)

    def step(self, action):
        if "ON_WORKER" in os.environ:
            with (self.notes / "steps").open("a") as file:
                file.write(f"{os.getpid()}\\n")
            for victim, pid in {"worker": os.getppid(), "server": os.getpid()}.items():
                try:
                    (self.notes / victim).unlink()
                    os.kill(pid, signal.SIGKILL)
                except FileNotFoundError:
                    pass
            if (self.notes / "fault").exists():
                raise RuntimeError("out of fuel")
        return super().step(action)
"""


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    started = DaskCluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.close()


@pytest.fixture
def cluster(shared_cluster):
    """With one worker, before the test and after it."""
    if not shared_cluster.living_workers():
        shared_cluster.add_worker(ON_WORKER="1")
    yield shared_cluster
    shared_cluster.keep_workers(1)


@pytest.fixture
def walk(tmp_path):
    """A task with a sibling module and a data file. Files in `tmp_path` tell it what to do on a worker."""
    Path("project").mkdir()
    shutil.copy(SUPPORT / "user_code.py", "project/walk_basis.py")
    Path("project/scale.txt").write_text("3")
    Path("project/walk.py").write_text(WALK.replace('notes="."', f"notes={str(tmp_path)!r}"))
    return "project/walk.py:Walk"


def test_the_history_is_the_same_as_workers_join_and_die_and_cannot_see_the_users_folder(cluster, walk):
    straight, players = run(walk, "near-ps", generations=5, out="straight", **TINY), []

    def upset(row):
        players.append(Counter(Path("steps").read_text().split()))
        Path("steps").unlink()
        if row["generation"] == 2:
            shutil.rmtree("project")
            cluster.add_worker(ON_WORKER="1")
        if victim := {3: "worker", 4: "server"}.get(row["generation"]):
            Path(victim).touch()

    result = run(walk, "near-ps", generations=5, out="spread", scheduler=cluster.address, callback=upset, **TINY)
    assert history_text("spread") == history_text("straight")
    assert result.score == straight.score
    assert len(players[0]) == 1
    assert players[1].keys() == players[0].keys()  # the worker kept its environment
    assert len(players[2]) == 2
    assert len(Path("steps").read_text().split()) == 100 * 10  # the score's episodes
    assert len(cluster.living_workers()) == 1
    assert not Path("server").exists()
    assert not cluster.servers()


def test_networks_that_learn_are_resumed_on_four_slots(cluster):
    run(SIGNS, "near-td-l", generations=3, out="straight", **TINY)
    run(SIGNS, "near-td-l", generations=1, out="spread", **TINY)
    cluster.add_worker(threads=3)
    resume("spread", generations=3, scheduler=cluster.address)
    assert history_text("spread") == history_text("straight")


def test_an_exception_on_a_worker_arrives_with_its_traceback(cluster, walk):
    Path("fault").touch()
    with pytest.raises(RemoteError, match="the environment raised RuntimeError: out of fuel") as raised:
        run(walk, "near-ps", scheduler=cluster.address, **TINY)
    assert 'walk.py", line' in raised.value.traceback


def test_a_study_waits_for_a_worker_and_its_runs_arrive_from_it(shared_cluster, walk, tmp_path, capfd):
    shared_cluster.keep_workers(0)
    agent = "project/walk_basis.py:Follower"
    straight = run(walk, agent, seed=7, generations=2, out="straight", coupling="local")

    def join_without_the_folder():
        wait_until(lambda: "has no workers; waiting" in capfd.readouterr().err)
        shutil.rmtree(tmp_path / "project")
        shared_cluster.add_worker(ON_WORKER="1")

    threading.Thread(target=join_without_the_folder, daemon=True).start()
    (result,) = sweep(walk, agent, seeds=[7], generations=2, scheduler=shared_cluster.address).runs
    assert Path("steps").exists()
    assert history_text(result.run_dir) == history_text("straight")
    assert (result.task, result.agent, result.score) == (straight.task, straight.agent, straight.score)
    assert RunFolder(result.run_dir).read_record() == replace(RunFolder("straight").read_record(), coupling="rollout")


def test_the_runs_of_a_reproduction_are_spread(cluster, walk):
    def study(lab):
        (runs,) = lab.measure("walk", [Cell(walk, "near-ps", 2, TINY["settings"], 1)]).values()
        assert [one.seed for one in runs] == [0, 1]
        return Findings([])

    reproduce(study, scheduler=cluster.address)
    assert len(set(Path("steps").read_text().split())) == 1
    assert not cluster.servers()


def test_workers_let_go_of_a_run_that_was_killed(cluster):
    command = NEARGLUE, "run", SIGNS, "--agent=near-ps", "--generations=1000000", "--out=run", "--coupling=local"
    with background(*command, "--scheduler", cluster.address) as started:
        wait_for_generation("run", 1)
        assert cluster.servers()
        started.process.kill()
        wait_until(lambda: not cluster.servers())


def test_a_worker_with_another_version_is_named(cluster, tmp_path):
    Path("old/nearglue-0.0.1.dist-info").mkdir(parents=True)
    Path("old/nearglue-0.0.1.dist-info/METADATA").write_text("Name: nearglue\nVersion: 0.0.1\n")
    cluster.add_worker(PYTHONPATH=str(tmp_path / "old"))
    with pytest.raises(NearglueError, match=r"the worker tcp://127.0.0.1:\d+ lacks nearglue .*it has 0.0.1"):
        run(SIGNS, scheduler=cluster.address, out="run", **TINY)
    assert not Path("run").exists()


@pytest.mark.parametrize(("task", "agent", "words"), [("mso", None, "series has none"), (SIGNS, FOLLOWER, "at a time")])
def test_what_has_no_population_to_spread_is_refused(shared_cluster, task, agent, words):
    with pytest.raises(NearglueError, match=words):
        run(task, agent, scheduler=shared_cluster.address, coupling="local")


def test_a_local_cluster_stays_on_loopback_and_ends_with_its_killed_run():
    command = NEARGLUE, "run", SIGNS, "--agent=near-ps", "--set=agent.population=8", "--set=agent.episodes=3"
    with background(*command, "--generations=1000000", "--out=spread", "--workers=1") as started:
        wait_for_generation("spread", 2)
        family = psutil.Process(started.process.pid).children(recursive=True)
        ports = [link.laddr for each in family for link in each.net_connections() if link.status == "LISTEN"]
        assert {port.ip for port in ports} == {"127.0.0.1"}
        started.process.kill()
        wait_until(lambda: all(map(is_gone, family)) and not started.left_behind())
    run(SIGNS, "near-ps", generations=2, out="straight", **TINY)
    assert history_text("spread").startswith(history_text("straight"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"workers": 0}, "from 1 to 10,000"),
        ({"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "give either workers"),
        ({"workers": 1, "coupling": "step"}, "step coupling"),
        ({"workers": 1, "task": None, "env_at": "4097"}, "give the task in place of"),
        ({"scheduler": "pigeon://127.0.0.1:1", "coupling": "local"}, "cannot use 'pigeon"),
    ],
)
def test_a_choice_that_cannot_work_is_refused(arguments, words):
    with pytest.raises(NearglueError, match=words):
        run(**{"task": SIGNS} | arguments)


def test_a_scheduler_that_is_not_there():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(PeerError, match="no Dask scheduler answers"):
            run(SIGNS, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}", **TINY)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(NearglueError, match=r"pip install '\.\[dask\]'"):
        run(SIGNS, workers=2)


def test_a_peer_cannot_send_a_server_to_a_scheduler(shared_cluster, servers):
    peer = Connection("environment", servers.start("env", SIGNS), "stranger")
    for arguments in {"scheduler": shared_cluster.address}, {"spread": [shared_cluster.address]}, {"workers": 1}:
        for request in arguments, {"settings": arguments}:
            with pytest.raises(NearglueError, match=r"unexpected keyword|unknown setting"):
                peer.call("init", **request)
    peer.close()
