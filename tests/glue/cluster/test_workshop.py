from unittest.mock import Mock

import pytest

from nearglue import NearglueError, PeerError
from nearglue.cluster.parcel import Delivery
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
        Workshop(Delivery([], ".")).use("key", start, Mock(side_effect=error))
    assert start.call_count == start.return_value.close.call_count == attempts


def test_servers_are_kept_for_their_key_alone():
    workshop = Workshop(Delivery([], "."))
    used = [workshop.use(key, Mock, lambda servers: servers) for key in ("a", "a", None, None, "b")]
    assert used[0] is used[1]
    assert [servers.close.call_count for servers in used] == [1, 1, 1, 1, 0]
    workshop.close()
    assert used[-1].close.call_count == 1
