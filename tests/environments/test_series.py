import numpy as np
import pytest
from scipy.integrate import solve_ivp

from nearglue import NearglueError, SeriesTask
from nearglue.environments.series import lorenz, mackey_glass, mso


@pytest.mark.parametrize(("name", "make"), [("mackey_glass_paper", mackey_glass), ("mso8", mso), ("lorenz_x", lorenz)])
def test_the_paper_variant_is_the_authors_series(reference, name, make):
    (theirs,) = (series for series in reference("time_series.json")["series"] if series["name"] == name)
    task = make("paper")
    values, span = task.values[:, 0], theirs["full_max"] - theirs["full_min"]
    assert len(values) == theirs["full_length"]
    np.testing.assert_allclose(values[theirs["first_index"] :][: len(theirs["values"])], theirs["values"], atol=1e-8)
    for index, value in theirs["checkpoints"].items():
        assert values[int(index)] == pytest.approx(value, abs=1e-8)
    assert task.scaling == pytest.approx((theirs["full_mean"], span), abs=1e-8)

    truth, count = task.values[-task.validation :], task.validation
    missed = truth + span * theirs["sigma_train_scaled"]
    missed[0] = 1e9  # the first prediction is not scored, though it is counted
    assert task.nrmse(missed) == pytest.approx(np.sqrt((count - 1) / count))


def test_the_standard_mackey_glass_has_a_delay_of_17():
    pieces = [lambda time: np.array([1.2])]
    for start in range(0, 170, 17):

        def rate(time, x, past=pieces[-1]):
            return 0.2 * past(time - 17) / (1 + past(time - 17) ** 10) - 0.1 * x

        pieces.append(
            solve_ivp(rate, (start, start + 17), pieces[-1](start), dense_output=True, rtol=1e-9, atol=1e-9).sol
        )
    np.testing.assert_allclose(mackey_glass().values[:170], [pieces[1 + t // 17](t) for t in range(170)], atol=1e-3)


@pytest.mark.parametrize("make", [mackey_glass, mso, lorenz])
def test_the_standard_variant_scores_every_step_and_declares_no_scale(make):
    task = make()
    missed = task.values[-task.validation :] + task.training[100:].std(ddof=1)
    assert (task.nrmse(missed), task.spec().series.scaling) == (pytest.approx(1), None)


def test_gaps_are_left_out_of_the_score_and_a_nan_forecast_is_not():
    task = SeriesTask([0, 2] * 4 + [1, np.nan, 1], 3)
    assert task.nrmse(np.array([[4.0], [50.0], [-2.0]])) == pytest.approx(3 / np.std([0, 2] * 4, ddof=1))
    assert np.isnan(task.nrmse(np.array([[np.nan], [1.0], [1.0]])))
    with pytest.raises(NearglueError, match=r"forecast must have shape \[3, 1\], not \[3\]"):
        task.nrmse(np.ones(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "a validation part or a horizon"), ({"validation": 13}, "from 0 to 12"), ({"horizon": -2}, "for horizon")],
)
def test_a_wrong_split_is_named(arguments, message):
    with pytest.raises(NearglueError, match=message):
        SeriesTask(np.arange(20), **arguments)
