"""Servers with keys, on loopback."""

import gzip
import select
import shutil
import socket
import stat
from pathlib import Path

import msgpack
import pytest
import zmq
from run_tools import contents, error_line, faulty, history_text
from zmq.auth import load_certificate
from zmq.utils import z85

from nearglue import Controller, NearglueError, PeerError, RemoteEnv, make_keys
from nearglue.experiments import run
from nearglue.protocol.addresses import checked_address
from nearglue.protocol.keys import caller_options

from processes import Servers, nearglue

TASK, AGENT = faulty("Corridor"), faulty("Tabular")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    nearglue("keys", folder / "ours", check=True)
    shutil.copy(make_keys(folder / "guest") / "client.key", folder / "ours/guest.key")
    for name in "guest", make_keys(folder / "stranger").name:
        shutil.copy(folder / "ours/server.key", folder / name)
    return folder / "ours"


@pytest.fixture(scope="module")
def at(keys):
    started = Servers()
    yield {"env": started.start("env", TASK, "--keys", keys), "agent": started.start("agent", AGENT, "--keys", keys)}
    started.close()


def test_keys_are_private_and_never_overwritten(keys):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [keys, *keys.glob("*.key_secret")]]
    assert modes == [0o700, 0o600, 0o600]
    before = contents(keys)
    assert "already exists" in error_line(nearglue("keys", keys))
    assert contents(keys) == before


def test_a_run_and_its_resume_work_and_keep_no_secret(keys, at):
    nearglue("run", "--env-at", at["env"], "--agent-at", at["agent"], "--keys", keys, "--out", "run", check=True)
    assert "do not have the same keys" in error_line(nearglue("resume", "run"))
    nearglue("resume", "run", "--generations", 5, "--keys", keys, "--env-at", at["env"], check=True)
    run(TASK, AGENT, generations=5, coupling="local", out="straight")
    assert history_text("run") == history_text("straight")

    saved = b"".join(gzip.decompress(data) if name.endswith(".gz") else data for name, data in contents("run").items())
    for _, secret in map(load_certificate, keys.glob("*.key_secret")):
        assert secret not in saved
        assert z85.decode(secret) not in saved


@pytest.mark.parametrize("served", ["env", "agent"])
def test_one_server_with_keys_joins_one_started_here(keys, at, served):
    sides = {"env_at": at["env"], "agent": AGENT} if served == "env" else {"task": TASK, "agent_at": at["agent"]}
    with Controller(**sides, keys=keys) as controller:
        controller.init()
        assert controller.episode().steps > 0


def test_only_an_allowed_key_is_heard(keys, at):
    for wrong in None, keys.with_name("stranger"), make_keys("others"):
        with pytest.raises(PeerError, match="do not have the same keys"):
            RemoteEnv(at["env"], keys=wrong)
    with RemoteEnv(at["env"], keys=keys.with_name("guest")) as env:
        assert env.reset(seed=0)[0].shape == (1,)


def test_nothing_crosses_the_wire_in_the_clear(keys, at):
    with socket.create_server(("127.0.0.1", 0)) as tap, zmq.Context.instance().socket(zmq.DEALER) as caller:
        for option, value in (caller_options(keys) | {zmq.LINGER: 0}).items():
            caller.set(option, value)
        caller.connect(f"tcp://127.0.0.1:{tap.getsockname()[1]}")
        caller.send(msgpack.packb({"protocol": 1, "id": 1, "call": "hello"}))
        seen = b""
        with tap.accept()[0] as near, socket.create_connection(("127.0.0.1", int(at["env"].split(":")[2]))) as far:
            while not caller.poll(0):
                for end in select.select([near, far], [], [], 0.05)[0]:
                    seen += (data := end.recv(65536))
                    (far if end is near else near).sendall(data)
        assert msgpack.unpackb(caller.recv())["result"]["role"] == "environment"
    secrets = [load_certificate(path)[1] for path in keys.glob("*.key_secret")]
    assert not any(part in seen for part in [b"hello", b"environment", *secrets, *map(z85.decode, secrets)])


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "192.0.2.1", "example.invalid"])
def test_with_keys_any_host_is_an_address(host):
    assert checked_address(f"{host}:5000", keyed=True) == f"tcp://{host}:5000"


@pytest.mark.parametrize("text", [None, b"", b"\xff\xfe", b'public-key = "short"', b'public-key = "\\\\\\\\\\"'])
def test_a_missing_or_damaged_key_is_named(text):
    path = make_keys("keys") / "server.key"
    path.unlink() if text is None else path.write_bytes(text)
    with pytest.raises(NearglueError, match=f"(no key|the key) {Path('keys/server.key')}"):
        caller_options("keys")
