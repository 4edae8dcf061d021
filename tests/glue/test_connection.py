"""A controller against servers that break the protocol."""

import threading
from contextlib import closing, contextmanager

import msgpack
import pytest
import zmq

from nearglue import Controller, NearglueError, PeerError, RemoteError
from nearglue.protocol.connection import Connection, greet

HELLO = {"protocol": 1, "role": "environment", "name": "scripted"}


@contextmanager
def scripted(answer):
    """A server that replies to each request with the frames `answer(request)`."""
    done = threading.Event()

    def serve():
        while not done.is_set():
            if router.poll(20):
                sender, data = router.recv_multipart()
                for frame in answer(msgpack.unpackb(data)):
                    router.send_multipart([sender, frame if isinstance(frame, bytes) else msgpack.packb(frame)])

    with zmq.Context.instance().socket(zmq.ROUTER) as router:
        router.linger, port = 0, router.bind_to_random_port("tcp://127.0.0.1")
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"tcp://127.0.0.1:{port}"
        finally:
            done.set()
            thread.join()


def greeted(*frames):
    with scripted(lambda request: frames) as address, closing(Connection("environment", address, "s")) as connection:
        return greet(connection, "environment")


def test_probes_and_stale_replies_are_dropped():
    assert greeted({"id": None}, {"id": 0, "result": {}}, {"id": 1, "result": HELLO, "extra": 1}) == HELLO


@pytest.mark.parametrize(
    ("frame", "kind", "words"),
    [
        (b"\xc1", PeerError, "environment at .* sent a bad reply"),
        ([1], PeerError, "not a map with an id"),
        ({"id": 1}, PeerError, "neither a result nor an error"),
        ({"id": 1, "result": HELLO | {"protocol": 2}}, PeerError, "speaks protocol 2"),
        ({"id": 1, "result": HELLO | {"role": "agent"}}, PeerError, "belongs to an agent"),
        ({"id": 1, "result": HELLO | {"name": None}}, PeerError, "no name"),
        ({"id": 1, "error": {"type": "exception", "message": "broke"}}, RemoteError, "broke"),
        ({"id": None, "error": {"type": "refused", "message": "unreadable"}}, NearglueError, "unreadable"),
    ],
)
def test_a_bad_reply_is_an_error_and_no_hang(frame, kind, words):
    with pytest.raises(kind, match=words):
        greeted(frame)


@pytest.mark.parametrize("init", [{}, {"spec": None}, {"spec": {"observation_space": {"type": "discrete", "n": 2}}}])
def test_an_init_without_spaces_is_blamed_on_the_environment(init):
    def server(role):
        results = {"hello": HELLO | {"role": role}, "init": init, "cleanup": {}}
        return scripted(lambda request: [{"id": request["id"], "result": results[request["call"]]}])

    with (
        server("environment") as env_at,
        server("agent") as agent_at,
        Controller(env_at=env_at, agent_at=agent_at) as controller,
        pytest.raises(PeerError, match="the environment sent a bad reply"),
    ):
        controller.init()
