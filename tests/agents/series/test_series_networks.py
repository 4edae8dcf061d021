"""The kernels beside plain NumPy, and the paper's protocol beside a plain reading of it."""

import math

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import Policy, Population, TaskSpec
from nearglue.agents.reservoirs import Reservoirs
from nearglue.agents.series.chain import Chain, readouts
from nearglue.agents.series.free_running import tanh
from nearglue.agents.series.paper_protocol import PaperProtocol
from nearglue.agents.series.smoother import smooth
from nearglue.series import Column, SeriesRules

from plain_networks import raw_outputs

RANDOM = np.random.default_rng(0)
SERIES = np.sin(np.arange(150) / 3) + 0.1 * RANDOM.standard_normal(150)


def test_tanh_is_exact_to_rounding():
    for x in [0.0, 1e-300, 1e-9, -30.0, 1e300, *np.linspace(-21, 21, 999)]:
        assert tanh(x) == pytest.approx(math.tanh(x), rel=1e-14, abs=0)


def test_a_chain_follows_its_equations_when_fed_and_when_free():
    chain = Chain.expressed(np.array([0.1, -0.2, -0.3, 0.4, 0.5, 0.6, 0]), RANDOM.uniform(-1, 1, (19, 5)), -0.5, 0.9)
    w_in, w_change, bias, _, own, links = chain.units
    readout, state, last, rows, predictions = RANDOM.uniform(-0.3, 0.3, 22), np.zeros(19), SERIES[0], [], []
    for time in range(160):
        if time >= 150:
            predictions.append(np.clip(readout @ rows[-1], -0.5, 0.9))
        value = SERIES[time] if time < 150 else predictions[-1]
        drive = w_in * value + w_change * (value - last) + own * state + links * np.append(0, state[:-1])
        state = state + chain.leak * (np.tanh(drive + bias) - np.tanh(bias) - state)
        rows.append(np.concatenate([[1, value, value - last], state]))
        last = value
    features = chain.listen(SERIES)
    np.testing.assert_allclose(features[1:], rows[:150], atol=1e-13)
    np.testing.assert_allclose(chain.run_free(readout, features[-1:], 10)[0], predictions, atol=1e-12)


def test_each_readout_is_a_ridge_fit_to_what_came_before_its_end():
    features = RANDOM.standard_normal((150, 6)) * np.logspace(-6, 3, 6)
    for end, readout in zip([60, 140], readouts(features, SERIES, 10, np.array([60, 140]), 0.1), strict=True):
        seen = features[10:end]
        penalty = np.diag(np.sqrt(0.1) * np.linalg.norm(seen, axis=0))
        plain = np.linalg.lstsq(np.vstack([seen, penalty]), np.append(SERIES[10:end], np.zeros(6)))[0]
        np.testing.assert_allclose(readout, plain, rtol=1e-6)


def test_a_smoother_begins_as_a_least_squares_line_and_drifts_by_its_slope():
    line = np.polynomial.Polynomial.fit(np.arange(20), SERIES[:20], 1).convert()
    runs, _, _ = smooth(np.array([1e-9, 1e-9, 1.0, 0.0]), SERIES, np.array([20]), 3)
    np.testing.assert_allclose(runs[0], line(np.arange(20, 23)))
    runs, _, _ = smooth(np.array([1.0, 0.0, 0.0, 0.5]), SERIES, np.array([20]), 3)
    np.testing.assert_allclose(runs[0], SERIES[19] + 0.5 * line.coef[1] * np.arange(1, 4))


def test_the_papers_test_is_that_of_the_control_network_fed_by_hand():
    row = Reservoirs.founded(1, 7, 2, 1, RANDOM).networks(noise=0.0)
    rules = SeriesRules(horizon=5, washout=20, test_horizon=9)
    tested = PaperProtocol(Column(SERIES, rules, 0), gain=0.5, bias=0.3, least_squares=False).test(row[0])

    spec = TaskSpec(spaces.Box(-1.0, 1.0, (2,), np.float64), raw_outputs(1))
    policy, scaled = Policy(Population("esn", row, np.array([[-1.0, 1.0]] * 2)), spec), (SERIES - SERIES.mean())
    scaled /= np.ptp(SERIES)

    def feed(values):
        return [math.tanh(policy.act([0.5 * value, 0.3])[0]) / 0.5 for value in values][-1]

    first, errors = feed(scaled), []
    for start in range(0, 5 * 29, 29):
        predictions = [feed(scaled[start : start + 20])]
        for _ in range(10):
            predictions.append(feed(predictions[-1:]))
        errors.append(np.sqrt(np.mean((predictions[1:10] - scaled[start + 21 : start + 30]) ** 2)))
    assert tested.nrmse == pytest.approx(np.mean(errors) / scaled[20:].std(ddof=1))
    assert tested.model.forecast(1)[0, 0] == pytest.approx(SERIES.mean() + first * np.ptp(SERIES))
