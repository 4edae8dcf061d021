from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from run_tools import background, faulty, is_gone

from nearglue import Controller, NearglueError, PeerError
from nearglue.engine.compiler import compile_kernel
from nearglue.protocol import watchdog

from processes import NEARGLUE, SUPPORT, wait_until

HANGING = SUPPORT / "hanging_code.py"


@pytest.fixture(autouse=True)
def _a_short_limit(monkeypatch):
    monkeypatch.setenv("NEARGLUE_CALL_SECONDS", "3")


def test_a_hung_task_or_agent_is_named_and_many_slow_steps_are_no_hang():
    with Controller(f"{HANGING}:Stuck", faulty("GoRight")) as controller:
        controller.init()
        with pytest.raises(PeerError, match=r"environment hangs: its Stuck\.step \(.*hanging_code\.py:\d+\) .* 3 s"):
            controller.episode()
        controller.init(env_settings={"seconds": 0.2})
        assert controller.score(episodes=10).episodes == 10  # one request of at least 4 s
    with Controller(faulty("Corridor"), f"{HANGING}:Pondering") as controller:
        controller.init()
        with pytest.raises(PeerError, match=r"the agent hangs: its Pondering\.start .* set NEARGLUE_CALL_SECONDS"):
            controller.episode()


def test_a_task_stuck_in_c_code_ends_its_server(capfd):
    with Controller(faulty("Slow"), faulty("GoRight")) as controller:
        controller.init(env_settings={"seconds": 3600})
        with pytest.raises(PeerError, match=r"the environment at .* has died"):
            controller.episode()
    assert 'faulty_code.py", line' in capfd.readouterr().err


def test_an_endless_loop_in_a_compiled_task_is_named_and_compiling_is_no_hang(monkeypatch):
    monkeypatch.setenv("NEARGLUE_CALL_SECONDS", "1.5")
    with Controller(f"{HANGING}:spinning", "random") as controller:
        controller.init(threads=1)
        controller.warm_up()
        with pytest.raises(PeerError, match="the environment hangs: its compiled code"):
            controller.generation()


def test_a_kernel_whose_arrays_change_is_at_work():
    def count(numbers):
        while not numbers[0][0]:
            numbers[1][0] += 1
            time_passes(numbers[0])

    def time_passes(flag):
        flag[1:] = np.sort(flag[1:])  # a call that keeps the loop's loads and stores

    flag, counter = np.zeros(3), np.zeros(1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(compile_kernel(count, exact=True), (flag, counter))
        try:
            wait_until(counter.any)
            (call,) = filter(watchdog._is_kernel, watchdog._running_calls())
            before = watchdog._fingerprint(call)
            wait_until(lambda: watchdog._fingerprint(call) != before)
        finally:
            flag[0] = 1


def test_a_killed_controller_takes_a_stuck_server_and_its_simulator_along(monkeypatch):
    monkeypatch.setenv("NEARGLUE_CALL_SECONDS", "inf")
    arguments = f"{HANGING}:WithSimulator", "--agent", faulty("GoRight"), "--set", "env.seconds=3600"
    with background(NEARGLUE, "run", *arguments) as run:
        wait_until(Path("stepping").exists)
        started = psutil.Process(run.process.pid).children(recursive=True)
        assert int(Path("simulator").read_text()) in [process.pid for process in started]
        run.process.kill()
        wait_until(lambda: all(map(is_gone, started)) and not run.left_behind())


@pytest.mark.parametrize("text", ["0", "-1", "nan", "soon"])
def test_a_bad_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("NEARGLUE_CALL_SECONDS", text)
    with pytest.raises(NearglueError, match="NEARGLUE_CALL_SECONDS must be a number"):
        Controller("xor")
