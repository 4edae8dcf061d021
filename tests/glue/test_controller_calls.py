import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from run_tools import background, faulty

from nearglue import Controller, NearglueError, RemoteError

from processes import Servers


@pytest.fixture(scope="module")
def addresses():
    started = Servers()
    yield {"env_at": started.start("env", faulty("Corridor")), "agent_at": started.start("agent", faulty("GoRight"))}
    started.close()


@pytest.fixture(params=["children", "local", "by hand"])
def controller(request, addresses):
    own = {"task": faulty("Corridor"), "agent": faulty("GoRight")}
    with Controller(
        **{"children": own, "local": own | {"coupling": "local"}, "by hand": addresses}[request.param]
    ) as c:
        yield c


def test_rl_glue_calls_with_a_plain_agent(controller):
    with pytest.raises(NearglueError, match="call init first"):
        controller.start()
    assert controller.init(seed=np.int64(1)).action_space.n == 2
    with pytest.raises(NearglueError, match="call start first"):
        controller.step()

    position = controller.start()
    distance = 4 - int(position.observation[0])
    assert position[1:] == (1, 0.0, 0.0, 0, False, False)
    while not position.terminated:
        position = controller.step()
    assert position.observation.tolist() == [4.0]
    assert position[1:] == (None, -1.0, -distance, distance, True, False)
    assert controller.agent_message("heard") == f"heard start {'step ' * (distance - 1)}end"
    assert controller.env_message("größe\n") == "GRÖSSE\n"

    assert controller.episode(max_steps=1)[1:] == (1, -1.0, -1.0, 1, False, True)
    assert controller.agent_message("").endswith("end start step")  # a truncation is no end
    assert controller.episode(max_steps=0).terminated
    with pytest.raises(NearglueError, match="max_steps"):
        controller.episode(max_steps=-1)

    controller.cleanup()
    with pytest.raises(NearglueError, match="call init first"):
        controller.episode()
    controller.init(seed=1)
    assert controller.agent_message("fresh") == "fresh"
    assert controller.episode().steps == distance

    controller.close()
    for call in controller.init, controller.step:
        with pytest.raises(NearglueError, match="has been closed"):
            call()


@pytest.mark.parametrize(("agent", "settings"), [("near", {"population": 3}), ("random", {})])
def test_a_learner_plays_the_same_episodes_stepped_here_and_whole_on_servers(servers, agent, settings):
    def stepped(controller):
        position = controller.start()
        while not (position.terminated or position.truncated):
            position = controller.step()
        return position

    def experiment(controller, play):
        controller.init(2, {"max_steps": 40}, settings | {"episodes": 2})
        endings = [play(controller) for _ in range(14)]
        assert controller.champion() is not None
        return [(ending.observation.tolist(), ending.total_reward, ending.steps) for ending in endings]

    with Controller("mountain-car", agent, coupling="local") as here:
        expected = experiment(here, stepped)
    with Controller(env_at=servers.start("env", "mountain-car"), agent_at=servers.start("agent", agent)) as there:
        assert experiment(there, Controller.episode) == expected
    assert len({tuple(observation) for observation, _, _ in expected}) == 14


def test_a_state_is_a_snapshot_under_the_local_coupling_too():
    with Controller(faulty("Corridor"), faulty("Tabular"), coupling="local") as controller:
        controller.init()
        controller.generation()
        state, second = controller.state(), controller.generation()
        for _ in range(2):
            controller.restore(state)
            assert controller.generation() == second


def test_an_exception_arrives_with_its_traceback_and_the_servers_live_on():
    with Controller(faulty("Raises"), faulty("GoRight")) as controller:
        controller.init()
        with pytest.raises(RemoteError, match="the environment raised ValueError: the wheel came off") as caught:
            controller.episode()
        assert "faulty_code.py" in caught.value.traceback
        assert controller.env_message("alive") == "ALIVE"


def test_a_second_controller_cannot_disturb_the_first(addresses):
    with Controller(**addresses) as first:
        first.init()
        first.start()
        with Controller(**addresses) as second, pytest.raises(NearglueError, match="busy with another experiment"):
            second.init()
        assert first.step().steps == 1
        assert first.agent_message("") == " start step"


def test_a_failed_init_claims_neither_server(addresses):
    with Controller(**addresses) as first, Controller(**addresses) as second:
        with pytest.raises(NearglueError, match=r"unknown setting 'agent\.colour'"):
            first.init(agent_settings={"colour": 1})
        second.init()
        assert second.episode().terminated


def test_servers_whose_controller_was_killed_are_usable_again(addresses):
    script = f"import nearglue; c = nearglue.Controller(**{addresses}); c.init(); c.start(); print(flush=True); input()"
    with background(sys.executable, "-c", script) as first, Controller(**addresses) as second:
        first.process.stdout.readline()
        with pytest.raises(NearglueError, match="busy"):
            second.init()
        first.process.kill()
        first.finish()
        second.init()
        assert second.agent_message("fresh") == "fresh"
        assert second.episode().terminated


def test_swapped_addresses_are_noticed(addresses):
    with pytest.raises(NearglueError, match="given for the environment belongs to an agent"):
        Controller(env_at=addresses["agent_at"], agent_at=addresses["env_at"])


def test_a_task_is_closed_even_if_the_experiment_fails():
    def fail():
        with Controller(faulty("Noisy"), faulty("GoRight")) as controller:
            controller.init()
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert Path("closed").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "either a task or the address"),
        ({"task": "mountain-car", "env_at": "1"}, "either a task or the address"),
        ({"task": "mountain-car", "agent": "near", "agent_at": "1"}, "either an agent or the address"),
        ({"env_at": "1", "coupling": "local"}, "takes no address"),
        ({"task": "mountain-car", "coupling": None}, "unknown coupling"),
        ({"task": threading.Lock()}, "cannot be sent to its own process"),
    ],
)
def test_a_contradictory_choice_is_refused(arguments, words):
    with pytest.raises(NearglueError, match=words):
        Controller(**arguments)
