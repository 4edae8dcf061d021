"""What is faulty or ambiguous gets one line that names the row or the choice."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearglue.errors import NearglueError
from nearglue.experiments.tables import read_table
from nearglue.experiments.tables.cells import MAX_BYTES

YEARS = "year,x\n2001,5\n2002,3\n2003,4\n2004,9\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (" \n,\n", "the file is empty"),
        ("date,x\n", "no rows of numbers"),
        ("date,x\n2020-01-01,1\n", "too short"),
        ("Title\n\n" + YEARS + "2005,about 6\n", "row 8 has 'about 6' in 'x', which is not a finite number"),
        (YEARS.replace(",5", ",oops"), "row 2 has 'oops'"),
        ("x\n1\n2\n3\noops\n", "row 5 has 'oops'"),
        ("a,x\n4,1\n2,2\n3,3\noops,oops\n7,1\n", "several columns hold numbers: 'a', 'x'"),
        (YEARS + "2005,inf\n", "row 6 has 'inf'"),
        (YEARS + "2005,1e999\n", "row 6 has '1e999'"),
        (YEARS + "2005,1_000\n", "row 6 has '1_000'"),
        (YEARS + "2005,5%\n", "row 6 has '5%'"),
        (YEARS + "2005,1,234\n", "row 6 has 3 cells"),
        (YEARS + '2005,"1\n2006,2\n', "row 6 has a stray or unclosed quote"),
        (YEARS + "2003,1\n", "rows 4 and 6 repeat the time 2003"),
        (YEARS + ",1\n2006,1\n", "row 6 has '' in 'year'"),
        (YEARS + "2090,1\n", "most would be gaps: 2004 is followed by 2090 in row 6"),
        ("year;x\n2001;1,5\n2002;2.5\n", "row 3 has '2.5' in 'x', which is not a number with a decimal comma"),
        ("year;x\n2001;987\n2002;1.234\n", "row 3 has '1.234' in 'x', which reads two ways; give --decimal"),
        ("year\tx\n2001\t987\n2002\t1,234\n", "give --decimal"),
        ("year a b\n2001 1 2\n2002   3\n2003 1 2\n2004 1 2\n", "row 3 lacks a cell"),
        ("year,a,b\n2001,5 kg,1\n2002,6 kg,2\n", "several columns hold numbers: 'a', 'b'; choose with --column"),
        ("year,a,b\n2001,low,1\n2002,low,2\n2003,7,1\n", "several columns hold numbers"),
        ("d,a,b\n2020-01-02,1,195803\n2020-01-03,2,201101\n", "several columns hold numbers: 'a', 'b'"),
        ("a,b,x\n2020-01-01,2020-02-01,1\n2020-01-02,2020-02-02,1\n", "choose one with --time-column"),
        ("d,x\n01/01/2020,1\n01/02/2020,2\n01/03/2020,3\n", "row 3 has '01/02/2020'.* --date-order"),
        ("d,x\n13/01/2020,1\n14/01/2020,2\n01/15/2020,3\n", "row 4 has '01/15/2020'.* not a date in dmy order"),
        ("d,x\n2021-02-27,1\n2021-02-28,2\n2021-02-29,3\n", "row 4 has '2021-02-29'"),
        ("d,x\n2021-01-11,1\n2021-01-12,2\n2021-13-01,3\n", "row 4 has '2021-13-01'"),
        ("d,x\nsoon,1\n2021-01-12,2\n2021-01-13,3\n", "row 2 has 'soon'"),
        ("d,x\n2021-01-01 00:00Z,1\n2021-01-01 01:00,2\n", "row 3 .* only some times have a zone"),
        ("d,x\n2. März 2021,1\n1. März 2021,2\n", "row 2 has '2. März 2021'.* --time-column none"),
    ],
)
def test_faulty_files(text, message, read):
    with pytest.raises(NearglueError, match=f"^series.csv: .*{message}.*$"):
        read(text)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["sale"], {}, "unknown column 'sale'; the nearest valid name is 'sales'"),
        (["x"], {}, "columns 3 and 4 are each named 'x'"),
        (["spare"], {}, "'spare' has no numbers"),
        (["sales"], {"all_columns": True}, "not both"),
        (["year"], {"time_column": "year"}, "cannot be both"),
        (["sales"], {"encoding": "ansi-ish"}, "unknown --encoding"),
        (["sales"], {"sheet": "one"}, "--sheet is for workbooks"),
    ],
)
def test_faulty_choices(columns, options, message, read):
    with pytest.raises(NearglueError, match=message):
        read("year,sales,x,x,spare\n2001,1,2,3,\n2002,4,5,6,\n", *columns, **options)


@pytest.mark.parametrize(("decimal", "value"), [("point", 1.234), ("comma", 1234)])
def test_the_decimal_mark_can_be_given(decimal, value, read):
    assert read("year;x\n2001;987\n2002;1.234\n", decimal=decimal).values[1, 0] == value


def test_another_column_settles_the_decimal_mark(read):
    assert read("year;x;y\n2001;987;0,5\n2002;1.234;1\n", "x").values[1, 0] == 1234


def test_files_that_cannot_be_opened():
    Path("text.xlsx").write_text(YEARS)
    with Path("large.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    Path("long.csv").write_text("1\n" * 2_100_000)
    for name, message in [
        ("absent.csv", "No such file"),
        ("text.xlsx", "as a workbook"),
        ("large.csv", "limit is 100,000,000"),
        ("long.csv", "limit of 2,000,000"),
    ]:
        with pytest.raises(NearglueError, match=message):
            read_table(name)


CELLS = ["", "x", "year", "month", "date", "NA", "1", "2", "1,5", "1e308", "2020", "2020-01-01", "1/2/20", "9:00", '"']


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=6), st.sampled_from(",; "))
def test_any_jumble_is_read_or_refused_in_a_line(read, rows, separator):
    try:
        table = read("\n".join(map(separator.join, rows)), all_columns=True)
        sound = table.values.shape == (len(table.timeline.index), len(table.names))
    except NearglueError as error:
        sound = "\n" not in str(error)
    assert sound
