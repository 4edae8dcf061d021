import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from nearglue import NearglueError
from nearglue.agent_side.input_ranges import random_action
from nearglue.packing import Packer
from nearglue.protocol.encoding import decode, encode
from nearglue.spaces import describe_space, rebuild_space

pytestmark = pytest.mark.filterwarnings("ignore:.*Casting input x")  # Gymnasium, on a Box of shape ()

SHAPES = st.sampled_from([(), (1,), (3,), (2, 3)])
STARTS = st.integers(-3, 3)
BOUNDS = st.sampled_from([(-1, 1), (2, 7), (3, 3), (0, np.inf), (-np.inf, -2), (-np.inf, np.inf)])
DTYPES = st.sampled_from([np.float32, np.float64, np.int32, np.int64])
CHOICES = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 4), start=STARTS),
    st.builds(lambda n, k: spaces.MultiDiscrete(n, start=np.full(len(n), k)), SHAPES.filter(len), STARTS),
    st.just(spaces.MultiDiscrete([[2, 3], [1, 4]])),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 3, (2, 2)])),
)
BOXES = st.builds(lambda bounds, shape, dtype: spaces.Box(*bounds, shape, dtype), BOUNDS, SHAPES, DTYPES)
SPACES = st.recursive(
    CHOICES | BOXES,
    lambda parts: (
        (st.tuples(parts) | st.tuples(parts, parts, parts)).map(spaces.Tuple)
        | st.tuples(parts, parts).map(lambda pair: spaces.Dict([*zip("za", pair, strict=True)]))
    ),
    max_leaves=5,
)


@given(SPACES, st.integers(0, 99))
def test_spaces_and_values_survive_the_wire(space, seed):
    space.seed(seed)
    values = [space.sample() for _ in range(3)]
    rebuilt = rebuild_space(decode(encode(describe_space(space))))
    rows = decode(encode(Packer(space).pack(values)))
    arrived = Packer(rebuilt).unpack(rows)
    assert rebuilt == space
    assert all(value in space for value in arrived)
    for sent, value in zip(values, arrived, strict=True):
        assert data_equivalence(spaces.flatten(space, sent), spaces.flatten(space, value), exact=True)


@given(SPACES, st.integers(0, 99))
def test_random_actions_are_in_the_space_and_of_ordinary_size(space, seed):
    packer = Packer(space)
    row = random_action(packer, None, np.random.default_rng(seed))
    assert packer.unpack(row)[0] in space
    assert np.abs(row).max() < 10


def test_choices_are_one_hot_and_reals_stay():
    packer = Packer(spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-5, 5, (1,)), spaces.MultiBinary(1)]))
    assert packer.features(packer.pack([(1, [2.5], [0])])).tolist() == [[0, 0, 1, 2.5, 1, 0]]


@pytest.mark.parametrize(
    ("space", "mask", "row"),
    [
        (spaces.Discrete(3), [True, False, True], "101"),
        (spaces.MultiDiscrete([2, 3]), np.array([0, 1, 1, 0, 1]), "01101"),
        (spaces.MultiDiscrete([2, 3]), (np.array([0, 1]), np.array([1, 0, 1])), "01101"),
        (spaces.MultiBinary(3), np.array([0, 1, 2]), "100111"),
        (spaces.Dict(a=spaces.Box(0, 1, (2,)), b=spaces.Discrete(2)), {"b": [0, 1], "a": None}, "1101"),
        (spaces.Tuple([spaces.Box(0, 1, (1,)), spaces.Discrete(1)]), (None, [0]), "10"),
    ],
)
def test_masks_are_flat_or_in_gymnasiums_nested_form(space, mask, row):
    assert Packer(space).pack_mask(mask).tolist() == [digit == "1" for digit in row]


@pytest.mark.parametrize("mask", [[1, 0], 1, {"a": 1}, "yes", [1, None, 1]])
def test_a_wrong_mask_is_explained(mask):
    with pytest.raises(NearglueError, match="action_mask must have 3 entries"):
        Packer(spaces.Discrete(3)).pack_mask(mask)


@pytest.mark.parametrize("value", [None, "ab", [1.0], {"a": 1}])
def test_a_value_of_the_wrong_form_is_explained(value):
    with pytest.raises(NearglueError, match="an observation does not fit its space"):
        Packer(spaces.Box(0, 1, (2,)), "observation").pack([value])


def test_other_spaces_are_refused_by_name():
    with pytest.raises(NearglueError, match=r"Text.* is not supported"):
        describe_space(spaces.Dict(name=spaces.Text(4)))


def test_nil_stands_for_an_absent_part_of_a_description():
    assert rebuild_space({"type": "discrete", "n": 2, "start": None}) == spaces.Discrete(2)
    assert rebuild_space({"type": "box", "low": [0], "high": [1], "dtype": None}).dtype == np.float64


@pytest.mark.parametrize(
    "description",
    [
        {"type": "discrete", "n": 0},
        {"type": "discrete"},
        {"type": "box", "low": [0, 0], "high": [1]},
        {"type": "box", "low": [1], "high": [0]},
        {"type": "dict", "keys": ["a"], "spaces": []},
        None,
    ],
)
def test_a_wrong_description_is_explained(description):
    with pytest.raises(NearglueError, match=r"the space .* is not"):
        rebuild_space(description)
