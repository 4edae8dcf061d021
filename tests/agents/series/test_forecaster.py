import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from nearglue import NearglueError
from nearglue.agents import Forecaster
from nearglue.files import read_packed, write_packed

PATTERN = np.array([3.0, -1, 4, 1, -5, 9, 2, -6, 5, -3, -5, -4])


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count)


def monthly(count=96, seed=0):
    return 100 + 0.5 * np.arange(count) + np.resize(PATTERN, count) + 0.5 * noise(count, seed)


@pytest.mark.parametrize("count", [8, 30, 200, 1500])
@pytest.mark.parametrize(("start", "slope"), [(5, 0), (0, 0), (-0.1, 0), (3, 2), (1500, -1), (1e9, 1), (0, 1e-9)])
def test_a_ramp_continues_and_a_constant_stays(count, start, slope):
    line = start + slope * np.arange(count + 50.0)
    forecaster = Forecaster().fit(line[:count])
    np.testing.assert_allclose(forecaster.predict(50), line[count:], rtol=1e-12, atol=1e-6 * abs(slope))
    np.testing.assert_allclose(*forecaster.predict_interval(50), rtol=1e-11, atol=1e-6 * abs(slope))
    assert forecaster.seasons_ == []


@pytest.mark.parametrize("size", [1e-6, 1e-2, 1])
def test_a_noisy_ramp_goes_on_far_past_its_range(size):
    line = np.arange(400.0)
    np.testing.assert_allclose(
        Forecaster().fit(line[:100] + size * noise(100)).predict(300), line[100:], atol=15 * size
    )


@pytest.mark.parametrize("season", [None, 12])
@pytest.mark.parametrize("count", [24, 41, 120])
def test_an_exact_season_on_a_ramp_is_continued(season, count):
    series = 50 + 2 * np.arange(count + 30) + np.resize(PATTERN, count + 30)
    forecaster = Forecaster(season).fit(series[:count])
    if season or count > 24:  # two cycles cannot show an unknown season
        np.testing.assert_allclose(forecaster.predict(30), series[count:], atol=0.01)


def test_a_season_that_grows_with_the_level_is_continued():
    series = (100 + 3 * np.arange(144)) * (1 + np.resize(PATTERN, 144) / 30)
    np.testing.assert_allclose(Forecaster().fit(series[:120]).predict(24), series[120:], rtol=0.01)


@pytest.mark.parametrize("period", [2, 7, 12, 24, 52.18])
def test_the_season_is_found_in_noise(period):
    times = np.arange(int(max(12 * period, 80)))
    series = 0.02 * times + 3 * np.cos(2 * np.pi * times / period) + noise(len(times))
    assert Forecaster().fit(series).seasons_ == [pytest.approx(period, rel=0.01)]


def test_noise_and_random_walks_seldom_show_a_season():
    series = [make(noise(120, seed)) for seed in range(10) for make in (np.asarray, np.cumsum)]
    assert sum(bool(Forecaster().fit(one).seasons_) for one in series) <= 2


def test_a_long_season_is_not_fitted_to_its_noise():
    wave = 10 * np.sin(2 * np.pi * np.arange(1460) / 365.25)
    forecast = Forecaster(365.25).fit(wave[:1095] + 3 * noise(1095)).predict(365)
    assert np.abs(forecast - wave[1095:]).mean() < 0.7  # the mean of three years would be off by 1.4


@pytest.mark.parametrize("make", [np.asarray, np.cumsum])
def test_intervals_cover_about_four_values_in_five(make):
    inside = []
    for seed in range(30):
        series = make(noise(110, seed))
        lower, upper = Forecaster(season=1, horizon=10).fit(series[:100]).predict_interval(10)
        inside.append((lower <= series[100:]) & (series[100:] <= upper))
    assert 0.7 < np.mean(inside) < 0.92


@settings(max_examples=25)
@given(arrays(np.float64, st.integers(8, 80), elements=st.floats(-1e100, 1e100)), st.sampled_from([None, 2, 4.5]))
def test_no_series_makes_a_forecast_blow_up(series, season):
    with np.errstate(all="raise", under="ignore"):
        forecaster = Forecaster(season).fit(series)
        middle, (lower, upper) = forecaster.predict(500), forecaster.predict_interval(500)
    assert np.isfinite([middle, lower, upper]).all()
    assert ((lower <= middle) & (middle <= upper)).all()
    assert (np.abs(middle) <= 100 * np.arange(1, 501) * np.abs(series).max() + 1e-290).all()


@pytest.mark.parametrize("unit", [1e-90, 1e-12, 1e12, 1e90])
def test_the_unit_does_not_matter(unit):
    np.testing.assert_allclose(
        Forecaster().fit(monthly() * unit).predict(12) / unit, Forecaster().fit(monthly()).predict(12), rtol=1e-3
    )


def test_a_series_that_rests_at_zero_is_not_forecast_below_it():
    lower, _ = Forecaster().fit((noise(200) - 0.5).clip(min=0)).predict_interval(20)
    assert lower.min() == 0


def test_gaps_anywhere_keep_the_forecast_in_step():
    whole, holed = monthly(), monthly()
    holed[[0, 1, 40, 94, 95]] = np.nan
    np.testing.assert_allclose(Forecaster().fit(holed).predict(12), Forecaster().fit(whole).predict(12), atol=1.5)


def test_each_column_is_forecast_as_it_would_be_alone():
    table = np.column_stack([monthly(), noise(96).cumsum()])
    alone = np.column_stack([Forecaster().fit(column).predict(5) for column in table.T])
    np.testing.assert_array_equal(Forecaster().fit(table).predict(5), alone)
    assert Forecaster().fit(table[:, :1]).predict(5).shape == (5, 1)


INDEXES = [
    pd.date_range("2015-01-31", periods=99, freq="ME", name="when"),
    pd.date_range("2020-03-26", periods=99, freq="h", tz="Europe/Paris"),
    pd.date_range("2020-03-26", periods=99, freq="D", tz="UTC+02:00", unit="s"),
    pd.period_range("2000Q1", periods=99, freq="Q"),
    pd.timedelta_range(0, periods=99, freq="5min"),
    pd.RangeIndex(99),
    pd.Index(np.arange(1900, 1999), name="year"),
    pd.Index(np.arange(99) / 4),
]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_pandas_data_gets_its_future_index_also_after_saving(index):
    series = pd.Series(monthly(), index[:96], name="sales")
    forecaster = Forecaster().fit(series)
    forecaster.save("model")
    forecast = forecaster.predict(3)
    assert (forecast.name, list(forecast.index), forecast.index.name) == ("sales", list(index[96:]), index.name)
    pd.testing.assert_series_equal(Forecaster.load("model").predict(3), forecast)


def test_a_frame_keeps_its_columns_and_missing_rows_are_gaps():
    frame = pd.DataFrame({"=a": monthly(), 2: monthly(seed=1)}, INDEXES[0][:96])
    blanked = frame.copy()
    blanked.iloc[50] = np.nan
    forecaster = Forecaster().fit(frame.drop(frame.index[50])[::-1])
    forecaster.save("model")
    assert list(forecaster.predict(2).columns) == ["=a", 2]
    pd.testing.assert_frame_equal(Forecaster.load("model").predict(2), Forecaster().fit(blanked).predict(2))


def test_it_follows_scikit_learns_conventions():
    series, forecaster = monthly(), Forecaster(season=12, seed=3, settings={"population": 6})
    with pytest.raises(NotFittedError):
        check_is_fitted(forecaster)
    with pytest.raises(ValueError, match="call fit first"):
        forecaster.predict(1)
    assert forecaster.fit(series) is forecaster
    check_is_fitted(forecaster)
    np.testing.assert_array_equal(series, monthly())
    twin = clone(forecaster)
    assert twin.get_params() == forecaster.get_params()
    for same in twin.fit(series.tolist()), pickle.loads(pickle.dumps(forecaster)):
        np.testing.assert_array_equal(same.predict(9)[:4], forecaster.predict(4))
    assert (twin.set_params(seed=4).fit(series).predict(4) != forecaster.predict(4)).any()
    with pytest.raises(ValueError, match="nearest valid name is 'season'"):
        twin.set_params(seasons=4)


@pytest.mark.parametrize(
    ("series", "parameters", "message"),
    [
        (np.zeros((20, 2, 2)), {}, r"shape \[times\] or \[times, columns\], not \[20, 2, 2\]"),
        (np.zeros((1, 50)), {}, r"shape \[times\] or \[times, columns\], not \[1, 50\]"),
        (3.0, {}, r"shape \[times\] or"),
        ([], {}, "too short: it has 0 values"),
        ([1, 2, 3], {}, "too short: it has 3 values .* needs 8"),
        (np.column_stack([np.ones(20), np.full(20, np.nan)]), {}, "column 1 is too short"),
        ([1.0] * 9 + [np.inf], {}, "inf at position 9"),
        (list("abcdefghij"), {}, "real numbers"),
        (np.ones(20) * 1j, {}, "real numbers"),
        (np.zeros((300, 201)), {}, "may have 200 columns"),
        (pd.DataFrame({"day": INDEXES[0], "x": 1.0}), {}, "'day' holds datetime.* times belong in the index"),
        (pd.Series(np.ones(9), list("abcdefghi")), {}, "in the index, times must be dates"),
        (np.ones(20), {"season": 0}, "bad value 0 for seasons"),
        (np.ones(20), {"seed": -1}, "bad value -1 for seed"),
        (np.ones(20), {"agent": "neat"}, "neat only controls"),
        (np.ones(20), {"settings": {"populaton": 4}}, "agent.population"),
    ],
)
def test_bad_input_is_named(series, parameters, message):
    with pytest.raises(ValueError, match=message) as caught:
        Forecaster(**parameters).fit(series)
    assert isinstance(caught.value, NearglueError)


@pytest.mark.parametrize("horizon", [0, -1, 2.5, 10_001, "soon"])
def test_a_bad_horizon_is_named(horizon):
    with pytest.raises(ValueError, match="for horizon"):
        Forecaster().fit(np.ones(10)).predict(horizon)


@pytest.mark.parametrize("agent", ["near", "esn-random"])
def test_a_saved_model_is_checked_before_a_kernel_reads_it(agent, tmp_path):
    forecaster = Forecaster(agent=agent, settings={"population": 4}).fit(np.sin(np.arange(200) / 3.3) ** 3)
    forecaster.save("model")
    np.testing.assert_array_equal(Forecaster.load("model").predict_interval(40), forecaster.predict_interval(40))

    saved = read_packed(tmp_path / "model")
    state = saved["champion"]["models"][0]["state"]
    for part in state.get("members", [state]):
        if "readout" in part:
            part["readout"] = part["readout"][:-1]
    write_packed(tmp_path / "cut", saved)
    write_packed(tmp_path / "newer", saved | {"format": 2})
    (tmp_path / "pickled").write_bytes(gzip.compress(pickle.dumps(forecaster)))
    for name, message in {"cut": "must have shape", "newer": "format 2; upgrade", "pickled": "damaged"}.items():
        with pytest.raises(ValueError, match=message):
            Forecaster.load(name)
