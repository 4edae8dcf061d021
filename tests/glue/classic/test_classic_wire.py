import contextlib

import pytest
from classic_peers import value
from hypothesis import given
from hypothesis import strategies as st

from nearglue.classic.wire import HEADER, MAX_ITEMS, MalformedError, Value, check_length, decode, encode

FIELDS = {
    "i": st.integers(-(2**31), 2**31 - 1),
    "I": st.integers(0, 2**32 - 1),
    "d": st.floats(allow_nan=False),
    "s": st.binary(),
    "v": st.builds(Value, st.binary().map(lambda b: 4 * b), st.binary().map(lambda b: 8 * b), st.binary()),
}
LAYOUTS = st.text("iIdsv", min_size=1, max_size=4)
MESSAGES = LAYOUTS.flatmap(lambda layout: st.tuples(st.just(layout), st.tuples(*map(FIELDS.get, layout))))


def test_a_step_reply_has_the_documented_bytes():
    expected = "0000000d 0000001c 00000000 bff0000000000000 00000001 00000000 00000000 00000007"
    assert encode(13, "idv", [0, -1.0, Value(ints=b"\0\0\0\7")]) == bytes.fromhex(expected)


@given(MESSAGES)
def test_fields_come_back(message):
    layout, fields = message
    data = encode(7, layout, fields)
    assert HEADER.unpack(data[:8]) == (7, len(data) - 8)
    check_length(layout, len(data) - 8)
    assert tuple(decode(layout, data[8:])) == fields


@given(MESSAGES, st.data())
def test_a_shorter_or_longer_payload_is_refused(message, data):
    layout, fields = message
    payload = encode(7, layout, fields)[8:]
    for wrong in payload[: data.draw(st.integers(0, len(payload) - 1))], payload + data.draw(st.binary(min_size=1)):
        with pytest.raises(MalformedError):
            decode(layout, wrong)


@given(MESSAGES, st.integers(0), st.integers(0, 255))
def test_a_damaged_payload_is_refused_or_relayed_unchanged(message, place, byte):
    layout, fields = message
    payload = bytearray(encode(7, layout, fields)[8:])
    payload[place % len(payload)] = byte
    with contextlib.suppress(MalformedError):
        assert encode(7, layout, decode(layout, bytes(payload)))[8:] == payload


@pytest.mark.parametrize("bits", ["7ff8000000000123", "fff8000000000000", "8000000000000000", "fff0000000000000"])
def test_special_rewards_keep_their_bits(bits):
    assert encode(7, "d", decode("d", bytes.fromhex(bits)))[8:].hex() == bits


def test_an_array_may_hold_a_million_items_and_no_more():
    assert decode("v", value(chars=bytes(MAX_ITEMS)))[0].counts == (0, 0, MAX_ITEMS)
    with pytest.raises(MalformedError, match="1,000,000"):
        decode("v", value(chars=bytes(MAX_ITEMS + 1)))
