import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearglue import NearglueError
from nearglue.agents import Forecaster
from nearglue.experiments import forecast, load_champion, resume_forecast
from nearglue.experiments.forecasting import forecasts

from processes import ROOT, nearglue

MONTHS = pd.date_range("2015-01-01", periods=72, freq="MS", name="month")
SALES = pd.Series(np.arange(72) + np.resize([5, 0, 3, 9, 7, 1, 4, 8, 2, 6, 0, 11], 72), MONTHS, name="sales")
NOISY = (SALES + np.random.default_rng(0).standard_normal(72)).round(2)


def here(data, horizon, *columns, **options):
    data.to_csv("data.csv")
    return forecast("data.csv", horizon, *columns, coupling="local", **options)


def test_the_command_gives_times_forecasts_and_a_folder_as_the_class_does():
    NOISY[::-1].to_csv("sales.csv", sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-8-sig")
    done = nearglue("forecast", "sales.csv", "--horizon", 3, "--json")
    result, alike = json.loads(done.stdout), Forecaster(horizon=3).fit(NOISY)
    assert "note: Reversed the rows" in done.stderr
    assert (result["time"], result["seasons"]) == (["2021-01-01", "2021-02-01", "2021-03-01"], [[12]])
    assert result["forecast"] == alike.predict(3).tolist()
    assert [result["lower"], result["upper"]] == [bound.tolist() for bound in alike.predict_interval(3)]

    folder = Path(result.pop("run_dir"))
    assert json.loads((folder / "forecast.json").read_text()) == result
    assert pd.read_csv(folder / "forecast.csv").forecast.tolist() == pytest.approx(result["forecast"])
    assert (folder / "forecast.png").read_bytes().startswith(b"\x89PNG")
    assert load_champion(folder).predict(3).forecast[:, 0].tolist() == result["forecast"]

    Path("sales.csv").unlink()
    table = nearglue("resume", folder).stdout
    assert f"2021-03-01  {result['forecast'][2]:8.6g}" in table
    assert "last season (12)" in table


def test_the_backtest_sets_three_rules_beside_the_forecast():
    (test,) = here(SALES, 14).backtest
    past, truth, leads = SALES.to_numpy()[:58], SALES.to_numpy()[58:], np.arange(1, 15)
    assert (test.rows, test.season, test.coverage) == (14, 12, 1)
    assert test.forecast < 1e-6
    assert test.last_value == pytest.approx(np.abs(truth - past[-1]).mean())
    assert test.drift == pytest.approx(np.abs(truth - past[-1] - leads * (past[-1] - past[0]) / 57).mean())
    assert test.seasonal == pytest.approx((12 * 12 + 2 * 24) / 14)


def test_the_backtest_does_not_see_the_rows_that_it_is_scored_on():
    one, other = here(NOISY, 6), here(NOISY.where(MONTHS < "2020-07", 1e4), 6)
    champions = [
        [(result.run_dir / part / "champion.msgpack.gz").read_bytes() for result in (one, other)]
        for part in ("backtest", ".")
    ]
    assert champions[0][0] == champions[0][1]
    assert champions[1][0] != champions[1][1]


def test_several_columns_keep_their_names_as_text_and_report_their_gaps():
    names = ["=cmd|' /C calc'!A0", "$\\frac{$ 温度", "a\x1b[2Jb"]
    frame = pd.DataFrame(dict(zip(names, [NOISY, -NOISY, NOISY * 2], strict=True)))
    frame.iloc[[5, 71], 1] = np.nan
    result = here(frame, 2, all_columns=True)
    assert (result.columns, result.forecast.shape) == (names, (2, 3))
    assert result.notes == [f"Filled 2 gaps in {names[1]!r}, the first at 2015-06-01."]
    assert [test.rows for test in result.backtest] == [2, 1, 2]
    rows = list(csv.DictReader((result.run_dir / "forecast.csv").read_text().splitlines()))
    assert [row["column"] for row in rows[::2]] == [f"'{names[0]}", *names[1:]]
    assert "\x1b" not in result.as_text()


def test_the_shortest_series_is_forecast_without_a_backtest():
    result = here(pd.Series(np.arange(8.0) * 3, pd.Index(range(2001, 2009), name="year"), name="x"), 2)
    assert (result.time, result.backtest) == ([2009, 2010], [])
    assert result.forecast == pytest.approx([24, 27])
    assert result.notes == ["The series is too short for a backtest."]


def test_an_interrupted_forecast_is_finished_from_its_folder(monkeypatch):
    whole = here(NOISY, 4)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(forecasts, "backtests", interrupt)
        with pytest.raises(KeyboardInterrupt, match=r"nearglue resume .*cut$"):
            here(NOISY, 4, out="cut")
    shutil.move("cut", "moved")
    assert resume_forecast("moved").as_json() | {"run_dir": 0} == whole.as_json() | {"run_dir": 0}


@pytest.mark.parametrize(
    ("data", "horizon", "options", "message"),
    [
        (SALES[:7], 3, {}, "data.csv: 'sales' is too short: it has 7 values"),
        (SALES, 0, {}, "bad value 0 for horizon"),
        (SALES, 10**9, {}, "less than or equal to 10000"),
        (SALES, 3, {"seasons": [-4]}, "bad value -4 for seasons"),
        (SALES, 3, {"date_order": "ymd"}, "dmy"),
        (SALES, 3, {"decimal": "."}, "point"),
        (SALES, 3, {"agent": "neat"}, "this agent only controls"),
        (SALES, 3, {"settings": {"env.backtest": True}}, "no setting env.backtest"),
        (pd.DataFrame({"a": SALES, "b": SALES}), 3, {}, "'a'.*'b'.*--column"),
    ],
)
def test_a_fault_is_named_and_leaves_no_folder(data, horizon, options, message):
    with pytest.raises(NearglueError, match=message):
        here(data, horizon, **options)
    assert not Path("runs").exists()


def test_a_forecast_and_a_forecaster_of_format_1_open():
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/format-1-forecast", "run"))
    recorded, saved = json.loads((folder / "forecast.json").read_text()), ROOT / "tests/fixtures/format-1.forecaster"
    forecast = Forecaster.load(saved).predict(2)
    assert forecast.index.strftime("%Y-%m-%d").tolist() == recorded["time"]
    for values in forecast, load_champion(folder).predict(2).forecast[:, 0], resume_forecast(folder).forecast:
        assert values.tolist() == pytest.approx(recorded["forecast"])


def test_weekly_co2_with_its_gaps_beats_the_simple_rules():
    path = ROOT.parent / "shared/series/co2.csv"
    if not path.exists():
        pytest.skip("the series is not part of the repository, and ../shared/series is absent")
    result = forecast(path, 52, coupling="local")
    (test,) = result.backtest
    assert result.notes == ["Filled 59 gaps in 'co2', the first at 1958-05-10."]
    assert result.time[0] == "2002-01-05"
    assert test.forecast < min(test.last_value, test.drift, test.seasonal) / 2
