import signal
import socket
import time
from pathlib import Path

import pytest
from run_tools import background, error_line, faulty, wait_for_generation

from nearglue import Controller, PeerError

from processes import NEARGLUE, wait_until

PROMISED_SECONDS = 10
ENDLESS_RUN = NEARGLUE, "run", faulty("Corridor"), "--agent", faulty("GoRight"), "--generations", 10**9, "--out", "run"


def test_an_absent_server_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address, began = f"tcp://127.0.0.1:{reserved.getsockname()[1]}", time.monotonic()
        with pytest.raises(PeerError, match=f"the environment at {address} does not answer"):
            Controller(env_at=address, agent="random")
    assert time.monotonic() - began < PROMISED_SECONDS


@pytest.mark.parametrize("role", ["environment", "agent"])
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("moment", ["start-up", "search"])
def test_a_killed_or_frozen_server_is_named(role, fate, moment):
    with background(*ENDLESS_RUN) as run:
        if moment == "search":
            wait_for_generation("run", 2)
        run.server(role).send_signal(fate)
        began = time.monotonic()
        assert f"error: the {role} at ipc://" in error_line(run.finish())
        assert time.monotonic() - began < PROMISED_SECONDS
        assert not run.left_behind()


def test_a_long_call_is_not_taken_for_a_dead_peer():
    with Controller(faulty("Slow"), faulty("GoRight")) as controller:
        controller.init(env_settings={"seconds": 9})
        controller.start()
        assert controller.step().steps == 1


def test_servers_end_with_a_killed_controller():
    with background(*ENDLESS_RUN) as run:
        wait_for_generation("run", 2)
        assert len(run.left_behind()) == 4
        run.process.kill()
        assert run.finish().stderr == ""
        wait_until(lambda: not run.left_behind(), PROMISED_SECONDS)


def test_ctrl_c_ends_a_server_that_is_stuck_in_c_code():
    with background(NEARGLUE, "run", faulty("Slow"), "--agent", faulty("GoRight"), "--set", "env.seconds=600") as run:
        wait_until(Path("stepping").exists)
        run.press_ctrl_c()
        assert run.finish().returncode == 130
        assert not run.left_behind()
