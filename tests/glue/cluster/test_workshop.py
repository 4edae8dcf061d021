from pathlib import Path
from unittest.mock import Mock

import pytest

from nearglue import NearglueError, PeerError
from nearglue.cluster.parcel import Parcel
from nearglue.cluster.workshop import Workshop


@pytest.mark.parametrize(
    ("error", "attempts"),
    [
        (PeerError("the environment has died or is frozen"), 3),
        (PeerError("the environment hangs: its step has not returned for 600 s"), 1),
        (NearglueError("unknown setting"), 1),
    ],
)
def test_only_a_death_is_worth_another_attempt(error, attempts):
    start = Mock()
    with pytest.raises(type(error), match=str(error)):
        Workshop(Parcel.pack([])).use("key", start, Mock(side_effect=error))
    assert start.call_count == start.return_value.close.call_count == attempts


def test_servers_are_kept_for_their_key_alone():
    workshop = Workshop(Parcel.pack([]))
    used = [workshop.use(key, lambda _: Mock(), lambda servers: servers) for key in ("a", "a", None, None, "b")]
    assert used[0] is used[1]
    assert [servers.close.call_count for servers in used] == [1, 1, 1, 1, 0]
    workshop.close()
    assert used[-1].close.call_count == 1


def test_a_later_server_gets_the_code_that_the_run_began_with(tmp_path):
    Path("task.py").write_text("first = 1")
    workshop = Workshop(Parcel.pack(["task.py:Task"]), tmp_path / "mirror")

    def served():
        return workshop.use(None, lambda delivery: Mock(folder=Path(delivery.directory)), lambda one: one.folder)

    assert served() == tmp_path
    Path("task.py").write_text("second = 2")
    assert [(served() / "task.py").read_text() for _ in range(2)] == ["first = 1"] * 2
