import contextlib
import math

import pytest
from classic_peers import spec_with
from hypothesis import given
from hypothesis import strategies as st

from nearglue.classic.task_spec import (
    ClassicSpace,
    ClassicSpec,
    CustomSpecError,
    Range,
    TaskSpecError,
    parse_spec,
    write_spec,
)

WORDS = {"NEGINF": -math.inf, "POSINF": math.inf, "UNSPEC": None}
REALS = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def bounds(draw, numbers):
    low, high = sorted([draw(numbers), draw(numbers)])
    return draw(st.sampled_from([low, -math.inf, None])), draw(st.sampled_from([high, math.inf, None]))


def ranges(numbers):
    each = st.builds(lambda pair, repeat: Range(*pair, repeat), bounds(numbers), st.integers(0, 4))
    return st.lists(each, max_size=3).map(tuple)


SPACES = st.builds(ClassicSpace, ranges(st.integers(-(2**31), 2**31 - 1)), ranges(REALS), st.integers(0, 9))
SPECS = st.builds(
    ClassicSpec, SPACES, SPACES, st.just("continuing"), st.floats(0, 1), bounds(REALS), st.text().map(str.strip)
)


def expanded(parts):
    return [(each.low, each.high) for each in parts for _ in range(each.repeat)]


def meaning(spec):
    both = [(expanded(space.ints), expanded(space.doubles), space.chars) for space in (spec.observations, spec.actions)]
    return both, spec.problem_type, spec.discount, spec.rewards, spec.extra


def recorded(expected):
    def parts(rows):
        return [Range(WORDS.get(low, low), WORDS.get(high, high), repeat) for repeat, low, high in rows]

    both = [
        ClassicSpace(parts(space["ints"]), parts(space["doubles"]), space["charcount"])
        for space in (expected["observations"], expected["actions"])
    ]
    rewards = tuple(WORDS.get(bound, bound) for bound in expected["rewards"])
    return ClassicSpec(*both, expected["problem_type"], expected["discount"], rewards, expected["extra"])


def test_the_recorded_specs(reference):
    cases = reference("task-specs.json")["cases"]
    assert {case["kind"] for case in cases} == {"standard", "lenient", "custom", "invalid"}
    for case in cases:
        if case["kind"] in ("standard", "lenient"):
            assert meaning(parse_spec(case["spec"])) == meaning(recorded(case["expected"])), case["name"]
            continue
        with pytest.raises(TaskSpecError) as refusal:
            parse_spec(case["spec"])
        version = refusal.value.version if isinstance(refusal.value, CustomSpecError) else None
        assert version == (case["expected"] or {}).get("version"), case["name"]


@given(SPECS)
def test_a_written_spec_reads_back(spec):
    assert meaning(parse_spec(write_spec(spec))) == meaning(spec)


@given(SPECS, st.data())
def test_a_damaged_spec_is_refused_or_has_a_meaning(spec, data):
    words = write_spec(spec).split(" ")
    words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from([*words, "(", ")", ""]) | st.text())
    with contextlib.suppress(TaskSpecError):
        read = parse_spec(" ".join(words))
        assert meaning(parse_spec(write_spec(read))) == meaning(read)


def test_writing_avoids_what_an_official_parser_misreads():
    observations = ClassicSpace((Range(0.0, 7.0, 2),), (Range(-math.inf, 1, 2), Range(0, None, 3)))
    assert write_spec(ClassicSpec(observations, ClassicSpace(chars=2))) == (
        "VERSION RL-Glue-3.0 PROBLEMTYPE episodic DISCOUNTFACTOR 1.0 OBSERVATIONS INTS (2 0 7) "
        "DOUBLES (NEGINF 1.0) (NEGINF 1.0) (3 0.0 UNSPEC) ACTIONS CHARCOUNT 2 REWARDS (UNSPEC UNSPEC) EXTRA "
    )


@pytest.mark.parametrize(
    ("observations", "complaint"),
    [
        ("INTS (2000000000 0 1)", "count 2000000000"),
        ("INTS (900000 0 1) (900000 0 1)", "more than 1,000,000 INTS"),
        (f"INTS (0 {'9' * 5000})", "whole number"),
        ("DOUBLES (0 1e999)", "'1e999'"),
        ("DOUBLES (nan 1)", "'nan'"),
        ("INTS (0 1_0)", "'1_0'"),
        ("INTS (0 1) INTS (0 1)", "where ACTIONS belongs"),
        ("INTS (9 0)", "minimum 9 is above"),
    ],
    ids=range(8),
)
def test_a_bad_spec_says_what_is_wrong(observations, complaint):
    with pytest.raises(TaskSpecError, match=complaint):
        parse_spec(spec_with(observations))
