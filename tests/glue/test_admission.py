"""A peer cannot make a server that was started by hand open a file, import a module or call a socket of its choice."""

import socket
from pathlib import Path

import numpy as np
import pytest
from faulty_code import Configured, ReadsAFile
from run_tools import faulty

from nearglue import Controller, NearglueError, RemoteEnv, registry
from nearglue.agent_side.loading import find_agent
from nearglue.env_side.loading import find_task
from nearglue.experiments.presets import preset
from nearglue.protocol.admission import Admission
from nearglue.settings import plain_defaults

TCP = "tcp://127.0.0.1:1"


def admit(source, settings, **more):
    Admission("env", source, more.pop("own", {}), **more).check({"settings": settings}, TCP)


def test_a_server_opens_only_the_files_that_its_owner_chose(servers):
    for name, cost in ("cost.txt", 1), ("private.txt", 7):
        Path(name).write_text(str(cost))
    with pytest.raises(NearglueError, match=r"a peer may not choose env\.path.* --allow path"):
        RemoteEnv(servers.start("env", faulty("ReadsAFile")), path="private.txt")
    with RemoteEnv(servers.start("env", faulty("ReadsAFile"), "--allow", "env.path"), path="private.txt") as env:
        env.reset()
        assert env.step(1)[1] == -7


@pytest.mark.parametrize(
    ("source", "value"),
    [
        (ReadsAFile, 3),
        (ReadsAFile, b"cost.txt"),
        (ReadsAFile, None),
        (Configured, "os:system"),
        (Configured, [[1, "a"]]),
        (Configured, {"a": 1}),
    ],
)
def test_text_in_any_form_is_refused(source, value):
    with pytest.raises(NearglueError, match="may not choose"):
        admit(source, {"path": value})


def test_numbers_listed_choices_and_unchanged_text_pass():
    admit(Configured, {"a": [1, 2.5, None, True], "b": np.eye(2), "c": "mine"}, own={"c": "mine"})
    admit(find_task("mountain-car"), {"variant": "paper", "start": "valley", "max_steps": 5})
    with pytest.raises(NearglueError, match=r"may not choose env\.variant"):
        admit(find_task("mountain-car"), {"variant": "/a/file"})


@pytest.mark.parametrize("agent", registry.names("agent"))
def test_every_preset_and_default_passes(agent):
    for task in registry.names("task"):
        admit(find_agent(agent), plain_defaults(find_agent(agent)) | preset(task, agent))


@pytest.mark.parametrize("threads", [0, 10**6, 1.5, "2"])
def test_threads_are_bounded(threads):
    with pytest.raises(NearglueError, match="for threads"):
        Admission("env", Configured, {}).check({"threads": threads}, TCP)


def test_an_agent_is_not_sent_to_any_socket(tmp_path):
    def send(address, bound=TCP, **more):
        Admission("agent", Configured, {}, **more).check({"environment": {"address": address}}, bound)

    for name in "nearglue-run", "nearglue-link":
        Path(name).mkdir()
    for name in "nearglue-run/environment", "other":
        Path(name).touch()
    Path("nearglue-link/environment").symlink_to(tmp_path / "other")
    send("ipc://nearglue-run/environment")
    send("ipc://other", bound=f"ipc://{tmp_path}/agent")
    send("ipc://other", env_at=f"ipc://{tmp_path}/other")
    for path in "other", "nearglue-link/environment", "nearglue-run/../other":
        with pytest.raises(NearglueError, match="may not send the agent"):
            send(f"ipc://{path}")
    with pytest.raises(NearglueError, match="was started for the environment at"):
        send("tcp://127.0.0.1:2", env_at=TCP)


def test_an_agent_with_its_own_environment_refuses_another(servers):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        agent_at = servers.start("agent", faulty("GoRight"), "--env-at", str(reserved.getsockname()[1]))
        refusal = pytest.raises(NearglueError, match="was started for the environment at")
        with Controller(faulty("Corridor"), agent_at=agent_at) as controller, refusal:
            controller.init()
