"""Real servers, spoken to with nothing but ZeroMQ and msgpack, as `docs/protocol.md` describes."""

import socket

import msgpack
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st
from run_tools import faulty

from nearglue import Controller

from processes import Servers

ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 300) | st.floats() | st.text(max_size=5) | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


class Caller:
    def __init__(self, address):
        self.address, self.socket = address, zmq.Context.instance().socket(zmq.DEALER)
        self.socket.rcvtimeo, self.socket.linger = 60_000, 0
        self.socket.connect(address)

    def send(self, *frames):
        self.socket.send_multipart(frames)
        (reply,) = self.socket.recv_multipart()
        return msgpack.unpackb(reply)

    def call(self, name, args=None, **changes):
        return self.send(msgpack.packb({"protocol": 1, "id": 7, "session": "s", "call": name, "args": args} | changes))


def array(dtype, width, *values, shape=None):
    data = b"".join(value.to_bytes(width, "little", signed=True) for value in values)
    return {"dtype": dtype, "shape": shape or [len(values)], "data": data}


@pytest.fixture(scope="module")
def callers():
    started = Servers()
    addresses = started.start("env", faulty("Corridor")), started.start("agent", faulty("GoRight"))
    by_role = dict(zip(("environment", "agent"), map(Caller, addresses), strict=True))
    yield by_role
    for caller in by_role.values():
        caller.socket.close()
    started.close()


@pytest.fixture(params=["environment", "agent"], scope="module")
def caller(request, callers):
    return callers[request.param]


def test_a_whole_episode_by_hand(callers):
    call, lanes = callers["environment"].call, array("int64", 8, 3, 0)
    assert call("hello")["result"]["role"] == "environment"
    spec = call("init", {"settings": {}})["result"]["spec"]
    assert spec["action_space"] == {"type": "discrete", "n": 2, "start": 0}
    first = call("reset", {"lanes": lanes, "seeds": array("uint32", 4, 5, 5), "max_steps": 4, "exact": True})["result"]
    assert (first["observations"]["dtype"], first["observations"]["shape"]) == ("float64", [2, 1])

    step = {"lanes": lanes, "actions": array("int8", 1, 0, 1, shape=[2, 1])}
    reply = {}
    while not reply.get("terminated"):
        reply = call("step", step)["result"]
    assert reply["terminated"] == [1]  # the row, not the lane
    assert call("step", step)["error"]["type"] == "refused"
    assert call("message", {"text": "hé"}) == {"id": 7, "result": {"text": "HÉ"}}
    assert call("cleanup") == {"id": 7, "result": {}}
    assert "no init" in call("step", step)["error"]["message"]


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"protocol": 2}, "peer", "speaks protocol 1, not 2"),
        ({"protocol": None}, "peer", "speaks protocol 1"),
        ({"call": "check_settings"}, "refused", "has no call"),
        ({"call": ["hello"]}, "refused", "has no call"),
        ({"args": {"colour": 1}}, "refused", "colour"),
        ({"args": [1]}, "refused", "args of hello"),
        ({"call": "init", "session": None}, "refused", "session"),
        ({"call": "cleanup", "session": "other"}, "refused", "no init"),
    ],
)
def test_a_wrong_request_is_answered_with_its_fault(caller, changes, kind, words):
    reply = caller.call("hello", **changes)
    assert (reply["id"], reply["error"]["type"]) == (7, kind)
    assert words in reply["error"]["message"]


def test_unknown_keys_in_the_envelope_are_ignored(caller):
    assert caller.call("hello", colour="red")["result"]["protocol"] == 1


@settings(max_examples=200)
@given(frames=st.lists(st.binary() | ANYTHING.map(msgpack.packb), min_size=1, max_size=3))
def test_any_bytes_get_an_error_and_the_server_lives(caller, frames):
    assert caller.send(*frames)["error"]["type"] in ("refused", "peer")
    assert "result" in caller.call("hello")


@settings(max_examples=200)
@given(
    name=st.sampled_from(["reset", "step", "rollout", "message", "init"]),
    changes=st.dictionaries(st.sampled_from(["lanes", "seeds", "max_steps", "actions", "text", "settings"]), ANYTHING),
)
def test_any_arguments_get_an_answer_and_the_environment_still_works(callers, name, changes):
    call = callers["environment"].call
    reset = {"lanes": array("int64", 8, 0), "seeds": array("uint32", 4, 0), "max_steps": 4}
    assert "result" in call("init")
    assert call(name, (reset if name == "reset" else {}) | changes).keys() in ({"id", "result"}, {"id", "error"})
    assert "result" in call("init")
    assert "result" in call("reset", reset)
    call("cleanup")


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 300, b"\x01\x00" * 50, b"\x91" * 5000])
def test_bytes_that_are_not_zeromq_do_no_harm(callers, data):
    for caller in callers.values():
        with socket.create_connection(("127.0.0.1", int(caller.address.rpartition(":")[2]))) as raw:
            raw.sendall(data)
        assert "error" in caller.send(data)
    with Controller(env_at=callers["environment"].address, agent_at=callers["agent"].address) as controller:
        controller.init()
        assert controller.episode().terminated


def test_a_silent_owner_keeps_the_server_however_often_others_ask(callers):
    owner, other = Caller(callers["environment"].address), callers["environment"]
    with owner.socket:
        owner.call("init", session="owner")
        assert all("busy" in other.call("init")["error"]["message"] for _ in range(50))
        assert msgpack.unpackb(owner.socket.recv()) == {"id": None}
        assert other.call("cleanup", session="owner") == {"id": 7, "result": {}}
