import contextlib
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from nearglue import NearglueError
from nearglue.protocol.encoding import MAX_MESSAGE_BYTES, as_received, decode, encode, encode_message

KEYS = st.text() | st.integers() | st.tuples(st.integers(), st.tuples(st.text()))
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**200), 2**200) | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes()


@given(PLAIN)
def test_plain_data_comes_back_unchanged(value):
    assert repr(as_received(value)) == repr(value)


@given(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_of_any_layout_come_back_equal_and_writable(array):
    received = as_received({(0, 1): array.T})[0, 1]
    np.testing.assert_array_equal(received, array.T)
    assert (received.dtype.name, received.shape, received.flags.writeable) == (array.dtype.name, array.T.shape, True)


def test_an_array_is_laid_out_as_the_protocol_says():
    sent = msgpack.unpackb(encode(np.array([[1, 3], [2, 258]], ">u2").T))
    assert sent == {"dtype": "uint16", "shape": [2, 2], "data": bytes([1, 0, 2, 0, 3, 0, 2, 1])}


def test_tuples_and_numpy_numbers_become_plain():
    assert repr(as_received((np.int8(1), np.float32(0.5), np.float64(2), np.True_))) == "[1, 0.5, 2.0, True]"


@pytest.mark.parametrize(
    "value", [Path("a"), {1}, len, 1j, np.complex64(1), np.array(["a"]), np.array([None]), "\ud800"]
)
def test_what_is_not_plain_data_is_refused(value):
    with pytest.raises(NearglueError, match="sent or saved"):
        encode({"value": value})


@pytest.mark.parametrize(
    ("dtype", "shape", "data"),
    [
        ("object", [1], bytes(8)),
        ("float64", [2], bytes(8)),
        ("uint8", [-1, -1], bytes(1)),
        ("uint8", [2**62, 2**62, 0], b""),
        ("uint8", [1.5], bytes(1)),
        ("uint8", 1, bytes(1)),
        ("uint8", [1], [7]),
        (["uint8"], [1], bytes(1)),
    ],
)
def test_a_malformed_array_is_refused(dtype, shape, data):
    with pytest.raises(NearglueError, match="disagree"):
        decode(msgpack.packb({"dtype": dtype, "shape": shape, "data": data}))


@given(PLAIN, st.integers(0), st.binary(max_size=4))
def test_damaged_data_raises_nothing_but_our_own_error(value, place, junk):
    data = encode([value, np.arange(2)])
    place %= len(data)
    with contextlib.suppress(NearglueError):
        decode(data[:place] + junk + data[place + 1 :])
    with pytest.raises(NearglueError, match="not valid msgpack"):
        decode(data[:place])


def test_an_oversized_message_is_refused_before_it_is_sent():
    with pytest.raises(NearglueError, match="past the limit of 256 MiB"):
        encode_message({"data": bytes(MAX_MESSAGE_BYTES)})
