import signal
import stat
from pathlib import Path

import psutil
import pytest
from run_tools import error_line, faulty, is_gone

from nearglue import Controller, NearglueError
from nearglue.protocol.addresses import checked_address
from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS

from processes import nearglue


@pytest.mark.parametrize("spelling", ["5000", 5000, "localhost:5000", "tcp://localhost:05000", "tcp://127.0.0.1:5000"])
def test_short_spellings_mean_loopback(spelling):
    assert checked_address(spelling) == "tcp://127.0.0.1:5000"


def test_the_default_addresses_are_loopback():
    assert all(checked_address(address) == address for address in (ENV_ADDRESS, AGENT_ADDRESS))


def test_a_relative_socket_path_is_made_absolute(monkeypatch):
    monkeypatch.chdir("/")
    assert checked_address("ipc://a/b") == "ipc:///a/b"


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "192.0.2.1", "example.invalid", "127.0.0.1.example.invalid"])
def test_other_hosts_are_refused(host):
    with pytest.raises(NearglueError, match="not a loopback address"):
        checked_address(f"tcp://{host}:5000")


@pytest.mark.parametrize("address", ["", "localhost", "70000", "udp://127.0.0.1:1", "ipc://", "ipc://@a", "ipc://*"])
def test_nonsense_is_refused(address):
    with pytest.raises(NearglueError, match="is no address"):
        checked_address(address)


def test_an_overlong_socket_path_is_refused():
    with pytest.raises(NearglueError, match="longer than"):
        checked_address(f"ipc:///{'a' * 200}")


def test_child_servers_listen_only_in_private_folders_which_go_with_them():
    others = set(psutil.Process().children())
    with Controller(faulty("Corridor"), faulty("GoRight")):
        children = set(psutil.Process().children()) - others
        assert not any(child.net_connections("inet") for child in children)
        folders = {Path(c.laddr).parent for child in children for c in child.net_connections("unix") if c.laddr}
        assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700, 0o700]
    assert all(map(is_gone, children))
    assert not any(folder.exists() for folder in folders)


def test_a_server_listens_on_loopback_alone_and_its_port_cannot_be_taken(servers):
    address = servers.start("env", faulty("Corridor"), bind="0")
    listening = psutil.Process(servers.processes[address].pid).net_connections("inet")
    assert [f"tcp://{each.laddr.ip}:{each.laddr.port}" for each in listening] == [address]
    assert address.startswith("tcp://127.0.0.1:")
    assert "already in use" in error_line(nearglue("env", faulty("Corridor"), "--bind", address))


def test_a_socket_path_is_reused_only_after_its_server_has_died(servers, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("s"))
    address = servers.start("env", faulty("Corridor"), bind="ipc://s")
    assert "already in use" in error_line(nearglue("env", faulty("Corridor"), "--bind", address))
    servers.close()

    assert servers.start("env", faulty("Corridor"), bind=address) == address
    server = servers.processes[address]
    with Controller(env_at="ipc://s", agent=faulty("GoRight")) as controller:
        controller.init()
        assert controller.episode().terminated
    server.send_signal(signal.SIGTERM)
    assert server.wait() == 0
    assert not Path("s").exists()


def test_a_file_is_not_replaced_by_a_socket(tmp_path_factory):
    notes = tmp_path_factory.mktemp("s") / "n"
    notes.write_text("mine")
    assert "already in use" in error_line(nearglue("env", faulty("Corridor"), "--bind", f"ipc://{notes}"))
    assert notes.read_text() == "mine"
