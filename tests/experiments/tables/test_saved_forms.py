"""Files as people save them give the clean file's result."""

from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearglue.errors import NearglueError
from nearglue.experiments.tables import read_table

from processes import ROOT

DAYS = pd.date_range("1999-12-25", periods=25)
VALUES = [1000.25 + 7.5 * n * (-1) ** n for n in range(25)]
ROWS = [f"{day:%Y-%m-%d},{value}\n" for day, value in zip(DAYS, VALUES, strict=True)]
BODY = "".join(ROWS)
CLEAN = "date,sales\n" + BODY


def laid_out(header, form):
    cells = enumerate(zip(DAYS, VALUES, strict=True))
    return header + "\n" + "".join(form.format(n=n, day=day, value=value) + "\n" for n, (day, value) in cells)


def assert_clean(table, name="sales"):
    assert (table.names, table.values[:, 0].tolist()) == ([name], VALUES)
    assert table.timeline.index.tolist() == DAYS.tolist()


FORMS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,\n\n"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Sales, by day\nExported,2024-01-01\n\n" + CLEAN,
    "dated title": "March 2024\n" + CLEAN,
    "units": "date,sales\n,kg\n" + BODY,
    "footer": CLEAN + "Total,25000\nSource: our shop\n",
    "newest first": "date,sales\n" + "".join(ROWS[::-1]),
    "shuffled": "date,sales\n" + "".join(ROWS[9:] + ROWS[:9]),
    "blank ends": "date,sales\n1999-12-24,\n" + BODY + "2000-01-19,NA\n",
    "thousands": laid_out("date,sales", '{day:%F},"${value:,}"'),
    "thousands in points": laid_out("date|sales", "{day:%F}|{value:,}").translate(str.maketrans(",.|", ".,;")),
    "thousands in spaces": laid_out("date;sales", "{day:%F %R};{value:,}").replace(",", " "),
    "commas in dates": laid_out("date;sales", "{day:%a, %b %d, %Y};{value}").replace(".", ","),
    "semicolons in text": laid_out("date,tags,sales", "{day:%F},new;red;large,{value}"),
    "units of dashes": "date,sales\n-,-\n" + BODY,
    "index column": laid_out(",date,sales", "{n},{day:%F},{value}"),
    "time last": laid_out("sales,shop,date", "{value},north,{day:%F}"),
    "split": laid_out("Year,Month,Day,sales", "{day.year},{day.month},{day.day},{value}"),
    "split with names": laid_out("day,month,year,sales", "{day.day},{day:%B},{day.year},{value}"),
    "date and its parts": laid_out("year,month,date,sales", "{day.year},{day.month},{day:%F},{value}"),
    "serial numbers": "date,sales\n" + "".join(f"{36519 + n},{value}\n" for n, value in enumerate(VALUES)),
    "Unix seconds": "time,sales\n" + "".join(f"{946080000 + 86400 * n},{value}\n" for n, value in enumerate(VALUES)),
}


@pytest.mark.parametrize("form", FORMS)
def test_layouts(form, read):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[(encoding, "Größe 日本") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")],
        *[("cp1252", name) for name in ("Größe", "température °C", "Umsatz €", "Price £", "µg/m³", "niño", "preço")],
    ],
)
@pytest.mark.parametrize("blank_rows", [0, 20_000])
def test_encodings(encoding, name, blank_rows, read):
    assert_clean(read(CLEAN.replace("sales", name) + ",\n" * blank_rows, saved_as=encoding), name)


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "ilość"), ("cp1251", "Продажи"), ("cp932", "売上")])
def test_other_code_pages_give_the_numbers_and_when_named_the_names(encoding, name, read):
    text = CLEAN.replace("sales", name)
    guessed = read(text, saved_as=encoding)
    assert guessed.values[:, 0].tolist() == VALUES
    assert "--encoding" in guessed.notes[0]
    assert_clean(read(text, saved_as=encoding, encoding=encoding), name)


def test_a_typographic_minus_far_down_the_file(read):
    assert read("x\n" + "1234567.25\n" * 30_000 + "\N{MINUS SIGN}2\n").values[-1, 0] == -2


@pytest.mark.parametrize("name", ["2020", "007", "1.50", "NA", "time"])
def test_names_stay_text(name, read):
    assert_clean(read(CLEAN.replace("sales", name), name), name)


def test_no_header(read):
    assert_clean(read(BODY), "column 2")


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n2\n1234.25\n",
        "my sales\n1,5\n2\n1234,25\n",
        "Title\n\nx\n1.5\n2\n1 234.25\n",
        ",0\n0,1.5\n1,2\n2,1234.25\n",
    ],
)
def test_a_single_series_without_dates(text, read):
    table = read(text)
    assert (table.values[:, 0].tolist(), table.timeline.seasons) == ([1.5, 2, 1234.25], ())


def test_rows_are_numbered_where_there_is_no_time(read):
    table = read("x\nNA\n1\n2\n\nNA\n4\n")
    np.testing.assert_equal(table.values[:, 0], [1, 2, np.nan, 4])
    assert (table.time_name, table.timeline.index.tolist()) == ("row", [1, 2, 3, 4])
    assert "first row 5" in table.notes[-1]


def test_gaps_stay_open_and_columns_come_as_asked(read):
    table = read("year,a,b\n2001,1,\n2002,n/a,2\n2004,3,-999\n2005,,5\n", "b", "a")
    np.testing.assert_equal(table.values.T, [[np.nan, 2, np.nan, -999, 5], [1, np.nan, np.nan, 3, np.nan]])
    assert table.notes == ["'b' has -999, read as a number; blank it if it marks a gap."]


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [[], [None, "Sales"], [None, "date", 2020], *zip([None] * 25, DAYS.date, VALUES, strict=True)]:
        sheet.append(row)
    book.save("book.xlsx")
    assert_clean(read_table("book.xlsx"), "2020")
    with pytest.raises(NearglueError, match="nearest valid name is 'Data'"):
        read_table("book.xlsx", sheet="data")
    sheet["C9"] = "closed"
    book.save("book.xlsx")
    with pytest.raises(NearglueError, match="row 9 has 'closed'"):
        read_table("book.xlsx", sheet="Data")


@given(
    values=st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 2)), min_size=32, max_size=40),
    start=st.dates(date(1950, 1, 1), date(2020, 1, 1)),
    spelling=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%Y%m%d", "%b %d, %Y"]),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    title=st.sampled_from(["", "Our sales; all shops, by day\n\n"]),
    step=st.sampled_from([1, -1]),
)
def test_any_mix_of_forms(values, start, spelling, separator, decimal, title, step, read):
    days = pd.date_range(start, periods=len(values))
    frame = pd.DataFrame({"date": days.strftime(spelling), "x": values})[::step]
    table = read(title + frame.to_csv(sep=separator, decimal=decimal, index=False))
    assert (table.names, table.values[:, 0].tolist()) == (["x"], values)
    assert table.timeline.index.tolist() == days.tolist()


@pytest.mark.parametrize(
    ("name", "shape", "gaps", "description", "following"),
    [
        ("co2.csv", (2284, 1), 59, "weekly", "2002-01-05"),
        ("seattle-weather.csv", (1461, 4), 0, "daily", "2016-01-01"),
        ("sunspots.csv", (309, 1), 0, "every 1", 2009),
    ],
)
def test_published_series(name, shape, gaps, description, following):
    path = Path(ROOT).parent / "shared" / "series" / name
    if not path.exists():
        pytest.skip(f"the series {name} is not part of the repository, and ../shared/series is absent")
    table = read_table(path, all_columns=True)
    timeline = table.timeline
    assert (table.values.shape, np.isnan(table.values).sum()) == (shape, gaps)
    assert (timeline.description, timeline.labels(timeline.future(1))) == (description, [following])
