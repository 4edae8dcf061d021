"""Damaged input for each decoder, and input that is made to fill the memory."""

import gzip
import subprocess
import sys
from functools import reduce
from pathlib import Path

import msgpack
import numpy as np
import pytest
from fuzz_targets import TARGETS, grafted
from hypothesis import given
from hypothesis import strategies as st

from nearglue import Controller, NearglueError
from nearglue.env_side.host import EnvironmentHost
from nearglue.protocol.encoding import as_received, decode
from nearglue.spaces import rebuild_space

CHOICE = {"type": "discrete", "n": 2}
UNDER_A_CAP = """
import resource, sys, pathlib, psutil
from nearglue import NearglueError
from nearglue.files import read_packed

cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        read_packed(pathlib.Path(name))
    except NearglueError as error:
        print(error)
"""


@pytest.mark.parametrize("name", ["gzip", "spec", "request", "checkpoint", "champion"])
@pytest.mark.filterwarnings("ignore")
def test_damaged_input_is_refused_or_has_a_meaning(name):
    target = TARGETS[name]
    seeds, accepted = target.seeds(), set()
    assert all(map(target, seeds))

    @given(st.integers(0, len(seeds) - 1), st.randoms(use_true_random=True))
    def feed(number, chance):
        accepted.add(target(grafted(seeds[number], chance)))

    feed()
    assert False in accepted


def test_bombs_are_refused_within_a_gibibyte():
    def header(length):
        return b"\xdd" + length.to_bytes(4, "big")

    bombs = {
        "at most 512 MiB": gzip.compress(bytes(2**24), 1) * 128,
        "more than 10,000,000 items": gzip.compress(header(5 * 10**7) + b"\x90" * 5 * 10**7, 1),
        "items in lists and maps": gzip.compress(header(10**6) * 1000 + bytes(10**6)),
        "not valid msgpack": gzip.compress(b"\x91" * 5000 + b"\x00"),
    }
    for name, data in enumerate(bombs.values()):
        Path(str(name)).write_bytes(data)
    finished = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *"0123"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert all(words in line for words, line in zip(bombs, finished.stdout.splitlines(), strict=True))


def test_a_long_sound_message_passes_the_count():
    value = {"table": {(n, n): [n, "a"] for n in range(9000)}, "long": "a" * 10**5}
    assert as_received(value) == value


@pytest.mark.parametrize(
    "value", [msgpack.ExtType(1, bytes(1025)), {"dtype": "uint8", "shape": [10**6, 10**6, 0], "data": b""}]
)
def test_what_is_small_on_the_wire_and_costly_in_use_is_refused(value):
    with pytest.raises(NearglueError, match=r"longer than 1024 bytes|disagree"):
        decode(msgpack.packb(value))


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ({"type": "discrete", "n": 2**62}, "10,000,000 numbers"),
        ({"type": "multi_discrete", "n": [2**62] * 4}, "10,000,000 numbers"),
        ({"type": "multi_binary", "shape": [2**32, 2**32]}, "10,000,000 numbers"),
        ({"type": "tuple", "spaces": [{"type": "discrete", "n": 10**7}] * 2}, "10,000,000 numbers"),
        ({"type": "box", "low": 0, "high": 1, "dtype": "(10000,10000)f8"}, "dtype"),
        ({"type": "tuple", "spaces": [CHOICE] * 10_000}, "10,000 parts"),
        (reduce(lambda inner, _: {"type": "tuple", "spaces": [inner]}, range(33), CHOICE), "32 deep"),
    ],
)
def test_an_outsized_space_is_refused_before_it_is_built(description, words):
    with pytest.raises(NearglueError, match=words):
        rebuild_space(description)


def test_lanes_and_episodes_are_bounded():
    host = EnvironmentHost("xor")
    host.init()
    with pytest.raises(NearglueError, match="at most 65,536"):
        host.reset(np.zeros(65_537, np.int64), np.zeros(65_537, np.uint32), 4)
    with Controller("xor", "near-ps", coupling="local") as controller:
        controller.init(agent_settings={"population": 4}, threads=1)
        controller.generation()
        with pytest.raises(NearglueError, match="from 1 to 10,000,000"):
            controller.score(10**12)
