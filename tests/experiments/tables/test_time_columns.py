"""The spellings of times, and the choice of their columns."""

import pandas as pd
import pytest

DAYS = pd.date_range("1958-03-29", periods=20)
HOURS = pd.date_range("2021-01-30", periods=60, freq="h")
MONTHS = pd.date_range("1998-03-01", periods=60, freq="MS")
QUARTERS = pd.date_range("1958-01-01", periods=20, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=20, freq="7D")


def saved(times, header="when"):
    return f"{header};x\n" + "".join(f"{time};{n * n % 7}.5\n" for n, time in enumerate(times))


@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        *[(DAYS, each) for each in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%Y/%m/%d", "%a, %B %d, %Y")],
        *[(DAYS, each) for each in ("%Y%m%d", "%Y%m%d.0")],
        *[(HOURS, each) for each in ("%FT%T", "%m/%d/%y %I:%M %p", "%d.%m.%Y %R", "%Y%m%d%H", "%Y%m%d%H%M", "%c")],
        *[(MONTHS, each) for each in ("%b %Y", "%b-%y", "%Y-%m", "%m/%Y", "%Y%m", "%YM%m", "%d/%m/%Y", "%m/%d/%Y")],
        (WEEKS, "%G-W%V"),
    ],
)
def test_spellings(times, spelling, read):
    assert read(saved(times.strftime(spelling))).timeline.index.tolist() == times.tolist()


@pytest.mark.parametrize(
    ("times", "header", "form"),
    [
        (QUARTERS, "when", "{0.year}Q{0.quarter}"),
        (QUARTERS, "when", "Q{0.quarter} {0.year}"),
        (QUARTERS, "year;quarter", "{0.year};{0.quarter}"),
        (QUARTERS, "year;quarter", "{0.year};Q{0.quarter}"),
        (MONTHS, "Jahr;Monat", "{0.year};{0.month}"),
        (MONTHS, "month;year", "{0:%b};{0.year}"),
        (MONTHS, "Monat", "{0:%m.%Y}"),
        (WEEKS, "year;week", "{0:%G};{0.week}"),
        (HOURS, "No;year;month;day;hour", "{0.value};{0.year};{0.month};{0.day};{0.hour}"),
        (HOURS, "Date;Time", "{0:%d/%m/%Y};{0:%T}"),
        (HOURS, "date;hour", "{0:%F};{0.hour}"),
    ],
)
def test_periods_and_split_times(times, header, form, read):
    assert read(saved(map(form.format, times), header)).timeline.index.tolist() == times.tolist()


def test_hours_counted_from_1_to_24(read):
    table = read(saved([f"2021-01-{day};{hour}" for day in (30, 31) for hour in range(1, 25)], "date;hour"))
    assert table.timeline.index.tolist() == HOURS[1:49].tolist()


@pytest.mark.parametrize(
    ("frequency", "following"), [("h", "2021-11-01T05:00:00+01:00"), ("D", "2021-12-23"), ("MS", "2026-05-01")]
)
def test_daylight_saving(frequency, following, read):
    timeline = read(saved(pd.date_range("2021-10-30", periods=54, freq=frequency, tz="Europe/Berlin"))).timeline
    assert (len(timeline.index), timeline.labels(timeline.future(1))) == (54, [following])


@pytest.mark.parametrize(("order", "description"), [("dmy", "monthly"), ("mdy", "daily")])
def test_the_date_order_can_be_given(order, description, read):
    text = saved(f"01/{n:02}/2020" for n in range(1, 13))
    assert read(text, date_order=order).timeline.description == description


def test_the_time_column_can_be_named_or_declined(read):
    text = "from,to,x\n2020-01-01,2020-01-31,5\n2020-02-01,2020-02-29,3\n"
    assert read(text, time_column="to").timeline.future(1)[0] == pd.Timestamp("2020-03-31")
    assert read(text, time_column="none").timeline.index.tolist() == [1, 2]


def test_a_measurement_is_not_taken_for_the_time(read):
    table = read("t,p\n12,1001\n15,1003\n11,990\n14,998\n", all_columns=True)
    assert (table.names, table.time_name) == (["t", "p"], "row")
