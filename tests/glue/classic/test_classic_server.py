import signal
import socket
import struct
import time

import pytest
from classic_peers import (
    AGENT,
    CLEANUP,
    ENV_MESSAGE,
    ENVIRONMENT,
    EPISODE,
    EXPERIMENT,
    INIT,
    NUM_EPISODES,
    NUM_STEPS,
    PATIENCE,
    START,
    STEP,
    TERMINATE,
    Constant,
    Countdown,
    Experiment,
    Wire,
    free_port,
    message,
    string,
    value,
)
from typer.testing import CliRunner

from nearglue import NearglueError, PeerError
from nearglue.classic import ClassicAgent, ClassicEnv, client, lobby, serve_classic
from nearglue.experiments.cli import app

from processes import nearglue, wait_until

FAREWELL = TERMINATE, b""


@pytest.fixture
def _impatient(monkeypatch):
    for module in client, lobby:
        monkeypatch.setattr(module, "STALL_SECONDS", 0.5)


def join(port, **options):
    return Countdown(**options).join(port), Constant().join(port), Experiment(port)


@pytest.mark.parametrize("name", ["all-c", "java-python"])
def test_recorded_traffic_is_answered_byte_for_byte(reference, command, name):
    (recording,) = [each for each in reference("rl-glue-wire.json")["recordings"] if each["name"] == name]
    server = command("classic", "--port", 0)
    port = server.port()
    wires = {role: Wire(port) for role in ("agent", "environment", "experiment")}
    for entry in recording["messages"]:
        wire, data = wires[entry["conn"]], bytes.fromhex(entry["hex"])
        if entry["dir"] == "from_glue":
            received = wire.receive()
            assert (message(*received) if received else b"") == data, entry
        elif data:
            wire.send(data)
        else:
            wire.socket.shutdown(socket.SHUT_WR)
    assert server.finish() == (0, "")


@pytest.mark.parametrize(
    ("limit", "env_steps", "terminal", "steps"),
    [(1, 0, 0, 1), (2, 1, 0, 2), (5, 4, 0, 5), (6, 5, 1, 5), (0, 5, 1, 5), (2**32 - 1, 5, 1, 5)],
)
def test_an_episode_counts_actions_chosen(glue, limit, env_steps, terminal, steps):
    port, served = glue()
    environment, agent, experiment = join(port)
    experiment.ask(INIT)
    assert experiment.episode(limit) == terminal
    assert (experiment.count(NUM_STEPS), experiment.count(NUM_EPISODES)) == (steps, terminal)
    assert experiment.total() == environment.codes.count(13) == env_steps
    assert agent.codes.count(7) == terminal
    experiment.close()
    served.result(PATIENCE)
    assert environment.was_dismissed()
    assert agent.was_dismissed()
    assert 14 not in environment.codes  # cleanup is never automatic


def test_counters_outlive_a_cleanup_but_not_an_init(glue):
    _, _, experiment = join(glue()[0], length=1, spec="plain prose")
    assert experiment.ask(INIT) == string(b"plain prose")
    experiment.ask(START)
    assert experiment.ask(STEP) == struct.pack(">id", 1, 1.0) + value([1]) + value([1])
    assert experiment.step() == 1
    experiment.ask(CLEANUP)
    assert experiment.count(NUM_EPISODES) == 2
    experiment.ask(INIT)
    assert (experiment.count(NUM_EPISODES), experiment.count(NUM_STEPS), experiment.total()) == (0, 0, 0)


def test_an_odd_terminal_flag_stops_an_episode_without_ending_it(glue):
    _, agent, experiment = join(glue()[0], length=2, flag=7)
    assert experiment.episode() == 7
    assert (experiment.count(NUM_STEPS), experiment.count(NUM_EPISODES), agent.codes) == (3, 0, [5, 6, 6])


def test_the_experimental_calls_reach_one_side_only(glue):
    environment, agent, experiment = join(glue()[0], length=2)
    assert experiment.ask(36) == value([0])
    assert experiment.ask(37, value([3])) == struct.pack(">id", 0, 3.0) + value([1])
    assert experiment.ask(37, value([4])) == struct.pack(">id", 1, 4.0) + value([2])
    assert agent.codes == []
    reward = struct.pack(">d", 0.5)
    assert experiment.ask(38, value([8])) == experiment.ask(39, reward + value([9])) == value([1])
    assert experiment.ask(40, reward) == b""
    assert agent.heard == [(5, value([8])), (6, reward + value([9])), (7, reward)]
    assert environment.codes == [12, 13, 13]
    assert (experiment.count(NUM_STEPS), experiment.count(NUM_EPISODES), experiment.total()) == (2, 1, 7)


def test_bytes_may_trickle_in_or_come_by_the_million(glue):
    _, _, experiment = join(glue()[0])
    text = string(b"\xff\0\xc3")
    for byte in message(ENV_MESSAGE, text):
        experiment.send(bytes([byte]))
        time.sleep(0.002)
    assert experiment.receive() == (ENV_MESSAGE, text)
    assert experiment.ask(ENV_MESSAGE, string(bytes(5_000_000))) == string(bytes(5_000_000))


def test_terminate_from_the_experiment_is_echoed_once(glue):
    port, served = glue()
    environment, _, experiment = join(port)
    assert experiment.ask(TERMINATE) == b""
    assert experiment.receive() is None
    experiment.close()
    served.result(PATIENCE)
    assert environment.was_dismissed()


def test_a_second_client_replaces_the_first_until_all_are_present(glue):
    port, _ = glue()
    Wire(port).close()
    silent, first_agent, first_experiment = Wire(port), Constant().join(port), Experiment(port)
    agent, experiment = Constant().join(port), Experiment(port)
    assert first_agent.was_dismissed()
    assert first_experiment.receive() is None
    experiment.send(message(INIT))
    Countdown().join(port)
    assert experiment.receive()[0] == INIT
    assert agent.codes == [4]
    assert silent.receive() == FAREWELL
    socket.create_server(("127.0.0.1", port)).close()  # nobody listens any more


BAD_REPLIES = {
    "wrong code": (message(6, value([1])), "with code 6"),
    "negative length": (struct.pack(">ii", 5, -1), "declares -1 bytes"),
    "oversized": (struct.pack(">ii", 5, 2**31 - 1), "declares 2,147,483,647 bytes"),
    "huge count": (message(5, struct.pack(">3i", 2**30, 0, 0)), "counts"),
    "negative count": (message(5, struct.pack(">3i", 0, -1, 0)), "counts"),
    "missing item": (message(5, value([1, 2])[:-4]), "needs 8 bytes"),
    "spare bytes": (message(5, value([1]) + b"x"), "fill only 16"),
    "half a header": (b"\0\0\0", "truncated .* silent"),
    "half a payload": (message(5, value([1]))[:-1], "truncated .* silent"),
}


@pytest.mark.usefixtures("_impatient")
@pytest.mark.parametrize(("reply", "complaint"), BAD_REPLIES.values(), ids=BAD_REPLIES)
def test_a_bad_reply_ends_the_run_for_everyone(glue, reply, complaint):
    port, served = glue()
    environment, agent, experiment = Countdown().join(port), Wire(port, AGENT), Experiment(port)
    experiment.send(message(START))
    assert agent.receive()[0] == 5
    agent.send(reply)
    for wire in agent, experiment:
        assert wire.receive() == FAREWELL
        wire.close()
    assert environment.was_dismissed()
    with pytest.raises(PeerError, match=f"^the classic agent at {agent.address} .*{complaint}"):
        served.result(PATIENCE)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (message(99), "code 99"),
        (message(INIT, b"x"), "malformed RL_init"),
        (message(EPISODE), "malformed RL_episode"),
        (message(ENV_MESSAGE, struct.pack(">i", -4)), "malformed RL_env_message"),
        (struct.pack(">ii", ENV_MESSAGE, 2**30), "malformed RL_env_message"),
        (message(EPISODE, bytes(4))[:-1], "truncated RL_episode: it closed"),
        (b"\0", "truncated request"),
    ],
)
def test_a_bad_request_ends_the_run_for_everyone(glue, data, complaint):
    port, served = glue()
    environment, agent, experiment = join(port)
    experiment.send(data)
    experiment.close()
    with pytest.raises(PeerError, match=f"^the classic experiment at {experiment.address} .*{complaint}"):
        served.result(PATIENCE)
    assert environment.was_dismissed()
    assert agent.was_dismissed()


@pytest.mark.usefixtures("_impatient")
@pytest.mark.parametrize(
    ("hello", "closes"), [(message(9), False), (message(EXPERIMENT, b"x"), False), (b"\0\0", False), (b"\0\0", True)]
)
def test_a_bad_hello_ends_the_run(glue, hello, closes):
    port, served = glue()
    agent, stranger = Constant().join(port), Wire(port)
    stranger.send(hello)
    if closes:
        stranger.close()
    with pytest.raises(PeerError, match=f"^the client at {stranger.address} .* hello"):
        served.result(PATIENCE)
    assert agent.was_dismissed()


@pytest.mark.usefixtures("_impatient")
def test_a_slow_program_is_waited_for(glue):
    port, _ = glue()
    environment, _, experiment = Wire(port, ENVIRONMENT), Constant().join(port), Experiment(port)
    experiment.send(message(CLEANUP))
    assert environment.receive() == (14, b"")
    time.sleep(1.2)
    environment.send(message(14))
    assert experiment.receive() == (CLEANUP, b"")


@pytest.mark.usefixtures("_impatient")
def test_a_program_that_stops_reading_is_named(glue):
    port, served = glue()
    environment, _, experiment = Wire(port, ENVIRONMENT), Constant().join(port), Experiment(port)
    experiment.send(message(ENV_MESSAGE, string(bytes(16_000_000))))
    with pytest.raises(PeerError, match=f"environment at {environment.address} stopped reading"):
        served.result(PATIENCE)


@pytest.mark.parametrize("stuck", [False, True])
def test_an_endless_call_stops_when_its_experiment_leaves(glue, stuck):
    port, served = glue()
    environment = Countdown(length=10**12).join(port)
    agent = Wire(port, AGENT) if stuck else Constant().join(port)
    experiment = Experiment(port)
    experiment.send(message(EPISODE, bytes(4)))
    experiment.close()
    with pytest.raises(PeerError, match=r"experiment at .* closed its connection during RL_episode"):
        served.result(PATIENCE)
    assert environment.was_dismissed()
    assert [agent.receive()[0], agent.receive()] == [5, FAREWELL] if stuck else agent.was_dismissed()


def test_the_command_reports_a_dead_client_in_one_line(command):
    server = command("classic", RLGLUE_PORT=str(port := free_port()), RLGLUE_HOST="127.0.0.3")
    assert (server.port(), server.host) == (port, "127.0.0.1")
    environment, agent, experiment = Wire(port, ENVIRONMENT), Constant().join(port), Experiment(port)
    experiment.send(message(INIT))
    environment.receive()
    environment.close()
    complaint = f"error: the classic environment at {environment.address} closed its connection during env_init\n"
    assert server.finish() == (1, complaint)
    assert agent.was_dismissed()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_dismisses_the_clients(command, number, status):
    server = command("classic", "--port", 0)
    environment, agent, experiment = join(server.port(), length=10**12)
    experiment.send(message(EPISODE, bytes(4)))
    wait_until(lambda: len(agent.heard) > 10)
    server.process.send_signal(number)
    assert experiment.receive() == FAREWELL
    experiment.close()
    assert server.finish()[0] == status
    assert environment.was_dismissed()
    assert agent.was_dismissed()


def test_another_interface_needs_the_flag(command):
    server = command("classic", "--port", 0, "--host", "127.0.0.2")
    stranger = Wire(server.port(), role=9, host="127.0.0.2")
    assert stranger.address in server.finish()[1]


@pytest.mark.parametrize("host", ["0.0.0.0", "192.0.2.1", "example.invalid"])
def test_leaving_loopback_takes_a_flag_of_its_own(monkeypatch, host):
    def listen(host, port):
        raise NearglueError(f"would listen on {host}")

    monkeypatch.setattr(lobby, "_listen", listen)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for flags, words in ([], "is not a loopback address"), (["--allow-remote"], f"would listen on {host}"):
        assert words in CliRunner().invoke(app, ["classic", "--host", host, *flags]).stderr
    for bridge in ClassicEnv, ClassicAgent:
        with pytest.raises(NearglueError, match="allow_remote=true"):
            bridge(host=host)
    with pytest.raises(NearglueError, match="would listen"):
        ClassicEnv(host=host, allow_remote=True)


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = nearglue("classic", "--port", port)
    assert result.stderr == f"error: cannot listen on 127.0.0.1:{port}: Address already in use\n"


@pytest.mark.parametrize(("text", "port"), [("", 4096), ("0", 4096), ("many", 4096), ("5000", 5000)])
def test_rlglue_port_is_read_as_in_c(monkeypatch, text, port):
    monkeypatch.setenv("RLGLUE_PORT", text)
    assert (lobby.chosen_port(None), lobby.chosen_port(7)) == (port, 7)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"port": 70000}, "from 0 to 65535"),
        ({"seed": -1}, "a seed"),
        ({"settings": {"agent.population": 5}}, "need a nearglue agent"),
        ({"task": "mountain-cat"}, "'mountain-car'"),
        ({"agent": "near", "settings": {"agent.populaton": 5}}, "'agent.population'"),
    ],
)
def test_bad_options_are_refused_before_listening(options, complaint):
    with pytest.raises(NearglueError, match=complaint):
        serve_classic(**{"port": 0} | options, ready=pytest.fail)
