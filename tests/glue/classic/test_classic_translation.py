import numpy as np
import pytest
from classic_peers import spec_with, value
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from nearglue import NearglueError, PeerError, TaskSpec
from nearglue.classic.translation import Translation
from nearglue.classic.wire import decode, encode

LEAVES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 5], start=[1, 0]),
    spaces.MultiBinary(3),
    spaces.Box(-np.inf, 2.0, (2, 2), np.float32),
    spaces.Box(0, 255, (3,), np.uint8),
    spaces.Box(0, 2**40, (1,), np.int64),
]
SPACES = st.recursive(
    st.sampled_from(LEAVES),
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), parts, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


def of_text(observations):
    return Translation.of_text(spec_with(observations).encode(), "it")


@given(SPACES, st.integers(0, 99))
def test_our_values_survive_the_trip_and_fit_the_spec_that_we_write(space, seed):
    ours = Translation.of_task(TaskSpec(space, spaces.Discrete(2)))
    space.seed(seed)
    sample = space.sample()
    classic = ours.observations.write(sample)
    assert data_equivalence(spaces.flatten(space, ours.observations.read(classic, "it")), spaces.flatten(space, sample))
    theirs = Translation.of_text(ours.text, "it")
    seen = theirs.observations.read(classic, "it")
    assert seen in theirs.spec.observation_space
    assert theirs.observations.write(seen) == classic


def test_whole_numbers_travel_as_ints_whatever_their_place():
    space = spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Discrete(3, start=-1), spaces.Box(0, 255, (2,), np.uint8)])
    ours = Translation.of_task(TaskSpec(space, spaces.Discrete(2)))
    assert b"OBSERVATIONS INTS (-1 1) (2 0 255) DOUBLES (2 -1.0 1.0) ACTIONS INTS (0 1) REWARDS" in ours.text
    assert encode(0, "v", [ours.observations.write(([0.5, -0.25], -1, [7, 8]))])[8:] == value([-1, 7, 8], [0.5, -0.25])


@pytest.mark.parametrize(
    ("text", "space"),
    [
        ("INTS (-1 3)", spaces.Discrete(5, start=-1)),
        ("INTS (2 1 3)", spaces.MultiDiscrete([3, 3], start=[1, 1])),
        ("INTS (100 0 255)", spaces.Box(0, 255, (100,), np.int64)),
        ("INTS (-2147483648 2147483647)", spaces.Box(-(2**31), 2**31 - 1, (1,), np.int64)),
        ("INTS (0 UNSPEC)", spaces.Box(0, np.inf, (1,), np.float64)),
        ("DOUBLES (2 UNSPEC 1)", spaces.Box(-np.inf, 1, (2,), np.float64)),
        ("INTS (0 1) CHARCOUNT 4", spaces.Dict(ints=spaces.Discrete(2), chars=spaces.Box(0, 255, (4,), np.uint8))),
        ("", spaces.Discrete(1)),
    ],
)
def test_classic_spaces(text, space):
    assert of_text(text).spec.observation_space == space


def test_short_text_is_padded_and_an_empty_value_is_a_constant():
    assert of_text("CHARCOUNT 3").observations.read(*decode("v", value(chars=b"\xff")), "it").tolist() == [255, 0, 0]
    assert of_text("").observations.read(*decode("v", value()), "it") == 0
    assert of_text("").observations.write(0).counts == (0, 0, 0)


@pytest.mark.parametrize("wrong", [value(), value([1, 1]), value([1], [0.5]), value([1], chars=b"x"), value([10])])
def test_a_value_that_breaks_the_spec_names_its_sender(wrong):
    with pytest.raises(PeerError, match=r"^the sender .* task spec"):
        of_text("INTS (0 9)").observations.read(*decode("v", wrong), "the sender")


def test_open_ints_are_rounded_into_32_bits():
    translator = of_text("INTS (2 NEGINF POSINF)").observations
    assert encode(0, "v", [translator.write([2.6, -1e20])])[8:] == value([3, -(2**31)])
    with pytest.raises(NearglueError, match="NaN"):
        translator.write([0, np.nan])
