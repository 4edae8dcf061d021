"""Our own controller drives a classic environment or a classic agent."""

import contextlib

import gymnasium
import pytest
from classic_peers import PATIENCE, TERMINATE, Constant, Countdown, free_port, in_thread, spec_with, string, value

from nearglue import Controller, NearglueError, PeerError
from nearglue.classic import ClassicAgent, ClassicEnv, disconnect

from processes import wait_until


@pytest.fixture
def port():
    return free_port()


def joining(program, port):
    """Like a real codec, the program tries until somebody listens."""

    def joined():
        with contextlib.suppress(ConnectionRefusedError):
            return program.join(port)

    in_thread(wait_until, joined)
    return program


@pytest.mark.parametrize(("flag", "ending"), [(1, (True, False)), (2, (False, True))])
def test_only_the_flag_1_is_terminal(port, flag, ending):
    joining(Countdown(length=2, flag=flag), port)
    with ClassicEnv(port=port) as env:
        assert env.reset() == (0, {})
        assert env.step(1) == (1, 1.0, False, False, {})
        assert env.step(0) == (2, 0.0, *ending, {})
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(0)


def test_only_a_terminal_observation_may_be_empty(port):
    program = joining(Countdown(length=1, observe=lambda steps: value([] if steps else [4])), port)
    with ClassicEnv(port=port) as env:
        env.reset()
        assert env.step(1)[:3] == (4, 1.0, True)
        program._length = 2
        env.reset()
        with pytest.raises(PeerError, match=rf"environment at {program.wire.address} .* \(0, 0, 0\)"):
            env.step(1)


def test_the_program_stays_from_run_to_run_until_disconnected(port):
    program = joining(Countdown(), port)
    first = ClassicEnv(port=port, seed_message="seed {seed}")
    first.reset(seed=12)
    first.close()
    with ClassicEnv(port=port) as second:
        first.close()
        assert second.message("hi") == "hi"
        with pytest.raises(NearglueError, match=r"env\.lanes=1"):
            ClassicEnv(port=port)
    disconnect()
    assert program.was_dismissed()
    assert program.codes == [11, 19, 12, 14, 11, 19, 14, TERMINATE]
    assert program.heard[1] == (19, string(b"seed 12"))


def test_a_program_that_failed_makes_way_for_another(port):
    broken = joining(Countdown(observe=lambda steps: b"bad"), port)
    with ClassicEnv(port=port) as env, pytest.raises(PeerError, match="malformed reply to env_start"):
        env.reset()
    assert broken.was_dismissed()
    joining(Countdown(spec=spec_with("INTS (0 99)")), port)
    assert ClassicEnv(port=port).observation_space == gymnasium.spaces.Discrete(100)


def test_an_absent_program_is_an_error(port):
    with pytest.raises(PeerError, match=f"no classic environment connected to 127.0.0.1:{port} within 0.1 s"):
        ClassicEnv(port=port, wait=0.1)


def test_two_classic_programs_meet_through_our_controller(port):
    agent_port = free_port()
    environment, agent = joining(Countdown(), port), joining(Constant(), agent_port)
    with Controller(ClassicEnv, ClassicAgent, coupling="local") as controller:
        controller.init(env_settings={"port": port, "lanes": 1}, agent_settings={"port": agent_port})
        cut, whole = controller.episode(max_steps=2), controller.episode()
        assert controller.agent_message("echo") == "echo"
    assert (cut.truncated, cut.terminated, whole.terminated, whole.total_reward) == (True, False, True, 5)
    assert agent.codes == [4, 5, 6, 6, 5, 6, 6, 6, 6, 7, 10, 8]
    assert environment.codes[-1] == 14


def test_a_run_names_the_agent_that_broke_it_and_dismisses_it(command):
    run = command("run", "gym:MountainCar-v0", "--agent", "nearglue.classic:ClassicAgent", "--set", "agent.port=0")
    agent = Constant(b"bad").join(run.port())
    status, output = run.finish()
    assert status == 1
    assert output.splitlines()[-1].startswith(f"error: the classic agent at {agent.wire.address} sent a malformed")
    assert agent.finished.result(PATIENCE) is None
    assert agent.codes == [4, 5, TERMINATE]
