import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearglue.errors import NearglueError
from nearglue.timeline import MAX_ROWS, Timeline

FREQUENCIES = {
    "100ms": ("every 0.1 seconds", (600, 36_000)),
    "min": ("every minute", (60, 1440)),
    "15min": ("every 15 minutes", (96, 672)),
    "h": ("hourly", (24, 168)),
    "6h": ("every 6 hours", (4, 28)),
    "D": ("daily", (7, 365.25)),
    "W-SAT": ("weekly", (52.1775,)),
    "4W": ("every 4 weeks", (13.044375,)),
    "MS": ("monthly", (12,)),
    "ME": ("monthly", (12,)),
    "BME": ("monthly", (12,)),
    "BMS": ("monthly", (12,)),
    "QS-FEB": ("quarterly", (4,)),
    "QE": ("quarterly", (4,)),
    "YS": ("yearly", ()),
    "YE-FEB": ("yearly", ()),
}


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_frequency_and_seasons(frequency):
    timeline = Timeline.of(pd.date_range("1990-01-01", periods=30, freq=frequency))
    assert (timeline.description, timeline.seasons) == FREQUENCIES[frequency]


@given(
    frequency=st.sampled_from(list(FREQUENCIES)),
    zone=st.sampled_from([None, "Europe/Berlin", "America/New_York"]),
    start=st.dates(pd.Timestamp("1985").date(), pd.Timestamp("1995").date()),
    missing=st.sets(st.integers(1, 38), max_size=4),
)
def test_missing_and_future_times_are_those_of_the_calendar(frequency, zone, start, missing):
    whole = pd.date_range(start, periods=43, freq=frequency, tz=zone, name="when")
    timeline = Timeline.of(whole[:40].delete(sorted(missing)))
    found = timeline.index.append(timeline.future(3))
    assert (found.tolist(), found.dtype, found.name) == (whole.tolist(), whole.dtype, "when")


@pytest.mark.parametrize(
    "whole",
    [
        pd.Index(range(1990, 2040, 5), name="year"),
        pd.Index([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]),
        pd.period_range("2020-01", periods=9, freq="M", name="month"),
        pd.period_range("2020Q1", periods=9, freq="Q-MAR"),
        pd.period_range("2020-01-01", periods=9, freq="W"),
        pd.timedelta_range(0, periods=9, freq="10s"),
        pd.DatetimeIndex([pd.Timestamp("2019-10-30 09:00") + pd.DateOffset(months=n) for n in range(9)]),
        pd.date_range("2021-10-30 22:00", periods=12, freq="h", tz="Europe/Berlin"),
        pd.date_range("2021-03-22", periods=8, freq="D", tz="Europe/Berlin"),
    ],
)
def test_an_index_keeps_its_type(whole):
    timeline = Timeline.of(whole[:-2].delete(4))
    found = timeline.index.append(timeline.future(2))
    assert (found.tolist(), found.dtype, found.name) == (whole.tolist(), whole.dtype, whole.name)


def test_holidays_are_not_gaps_but_a_long_break_is():
    weekdays = pd.bdate_range("2023-10-02", "2023-12-29")
    traded = weekdays.drop(["2023-11-23", "2023-12-25"])
    timeline = Timeline.of(traded.delete(slice(5, 20)))
    assert (timeline.description, timeline.seasons) == ("weekdays", (5,))
    assert timeline.index.tolist() == traded.tolist()
    assert timeline.labels(timeline.future(2)) == ["2024-01-01", "2024-01-02"]


def test_a_shop_that_closes_on_sundays():
    timeline = Timeline.of(pd.bdate_range("2024-01-01", "2024-02-03", freq="C", weekmask="1111110"))
    assert (timeline.seasons, timeline.labels(timeline.future(1))) == ((6,), ["2024-02-05"])


def test_months_written_as_rounded_years():
    timeline = Timeline.of(pd.Index(np.delete(np.round(1990 + np.arange(120) / 12, 2), range(40, 60))))
    assert len(timeline.index) == 120
    assert timeline.future(1)[0] == pytest.approx(2000, abs=0.01)


@pytest.mark.parametrize(
    ("index", "label"),
    [
        (pd.RangeIndex(3), 3),
        (pd.Index([0.5, 1.0]), 1.5),
        (pd.period_range("2020Q1", periods=3, freq="Q"), "2020-10-01"),
        (pd.date_range("2020-01-01 21:00", periods=3, freq="h"), "2020-01-02T00:00:00"),
        (pd.date_range("2020-01-01", periods=3, freq="h", tz="Asia/Tokyo"), "2020-01-01T03:00:00+09:00"),
    ],
)
def test_labels_are_ready_for_json(index, label):
    timeline = Timeline.of(index)
    assert json.dumps(timeline.labels(timeline.future(1))) == json.dumps([label])


DAYS = pd.date_range("2020-01-01", periods=20)
MONTHS = pd.date_range("2020-01-01", periods=20, freq="MS")


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (DAYS.insert(5, pd.Timestamp("2020-01-05 12:00")), "not evenly spaced.* followed by 2020-01-05T12:00:00"),
        (MONTHS.insert(5, pd.Timestamp("2020-05-20")), "monthly fits best.* followed by 2020-05-20"),
        (pd.Index([0.0, 1.0, 2.0, 3.0, 4.4, 5.4]), "3.0 is followed by 4.4"),
        (pd.Index([1, 2, 3, 10**15]), "most would be gaps: 3 is followed by 1000000000000000"),
        (pd.Index([1, 2, 2]), "no repeats: 2 is followed by 2"),
        (DAYS[::-1], "must rise"),
        (DAYS.insert(2, pd.NaT), "position 2 is NaT"),
        (pd.Index([1.0, np.inf]), "position 1 is inf"),
        (pd.Index(["a", "b"]), "not string values"),
        (DAYS[:1], "too short"),
        (pd.RangeIndex(MAX_ROWS + 1), "limit is 2,000,000"),
    ],
)
def test_refusals_name_the_place(index, message):
    with pytest.raises(NearglueError, match=message):
        Timeline.of(index)
