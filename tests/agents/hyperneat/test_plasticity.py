"""Each rule on a single link, against steps worked from its formula."""

from dataclasses import replace
from math import exp, sin, tanh

import numpy as np
import pytest

from nearglue import Policy
from nearglue.agents.hyperneat.cppn_code import BIAS, SOURCE_OUTPUT, TARGET_OUTPUT, WEIGHT, X1, X2
from nearglue.agents.hyperneat.rules import ETA, FIRST_MIXTURE, A, B, C
from nearglue.agents.hyperneat.wiring import FIRST_PATTERN

from plain_networks import compiled_outputs, drifted, plain_spec, raw_outputs, started
from small_cppns import (
    ABSOLUTE,
    GAUSSIAN,
    GROWING,
    IDENTITY,
    RULE_SETTINGS,
    SIGMOID,
    SINE,
    genes,
    links_of,
    plain_outputs,
)

SPEC = plain_spec(1, raw_outputs(1))
ONE_LINK = {
    "inputs": [{"name": "in", "points": [[0.5, 0]]}],
    "outputs": [{"name": "out", "points": [[-1, 0]]}],
    "links": [{"source": "in", "target": "out"}],
}
FIRST_WEIGHT = BIAS, FIRST_PATTERN, 0.6  # 3 * (0.6 - 0.2) / (1 - 0.2) = 1.5
# psi 1 is the sine, psi 2 the Gaussian, psi 3 a quarter sine less three quarters sigmoid, and zeta the sigmoid.
MIXTURES = [(BIAS, FIRST_MIXTURE + place, m) for place, m in {0: 1, 4: 0.3, 6: 0.2, 8: -0.6, 11: 0.5}.items()]

every_plastic_rule = pytest.mark.parametrize("rule", list(RULE_SETTINGS)[1:])


def network(rule, *links, **settings):
    settings |= RULE_SETTINGS[rule] | {"substrate": ONE_LINK, "founders": genes(*links), "keep_weights": True}
    return started("hyperneat", SPEC, population=1, **settings).ask()


def weights_after(network, inputs):
    policy, weights = Policy(network, SPEC), []
    for value in inputs:
        policy.act([value])
        weights.append(links_of(policy.network)[0, 1])
    return weights


def sigmoid(x):
    return 2 / (1 + exp(-x)) - 1


def psi_product(source, summed, target):
    return sin(source) * exp(-summed * summed) * (0.25 * sin(target) - 0.75 * sigmoid(target))


def ratio(present, past):
    return max(-3, min(3, (present * past + 1e-6) / (past * past + 1e-6)))


def test_hebb():
    first = 1.5 + 0.5 * 0.5 * tanh(0.75)
    second = first + 0.5 * -1 * tanh(-first)
    third = second + 0.5 * 2 * tanh(2 * second)
    assert (first, third > 3) == (pytest.approx(1.658787), True)
    assert weights_after(network("hebb", FIRST_WEIGHT, (X1, ETA, 1)), [0.5, -1, 2]) == pytest.approx([first, second, 3])


def test_abc():
    outputs = (BIAS, ETA, -0.5), (BIAS, A, 0.8), (X2, B, 0.4), (BIAS, C, 7)  # C is clipped to 1
    first = 1.5 - 0.1 * 0.5 * (0.8 * 0.5 * tanh(0.75) - 0.4 * 0.5 + tanh(0.75))
    second = first - 0.1 * 0.5 * (0.8 * tanh(first) + 0.4 - tanh(first))
    found = weights_after(network("abc", FIRST_WEIGHT, *outputs, plasticity_rate=0.1), [0.5, -1])
    assert found == pytest.approx([first, second])


def test_the_iterated_rule_asks_the_whole_cppn_at_every_step():
    def cppn(source, target, weight):
        hidden = 0.3 * sin(2 * source + 0.5) + 0.2 * exp(-(target**2)) - 0.4 * sigmoid(weight + 1) + 0.5 * abs(-1)
        return hidden - 0.1 * source - 0.2 * weight

    into = (SOURCE_OUTPUT, SINE, 2), (X1, SINE, 1), (TARGET_OUTPUT, GAUSSIAN, 1), (WEIGHT, SIGMOID, 1)
    into += (BIAS, SIGMOID, 1), (X2, ABSOLUTE, 1), (SOURCE_OUTPUT, IDENTITY, 1)
    out = {SINE: 0.3, GAUSSIAN: 0.2, SIGMOID: -0.4, ABSOLUTE: 0.5, IDENTITY: -0.1, WEIGHT: -0.2}
    built = network("cppn", *into, *((node, FIRST_PATTERN, weight) for node, weight in out.items()))
    start = 3 * (cppn(0, 0, 0) - 0.2) / 0.8
    first = start + cppn(0.5, tanh(0.5 * start), start)
    second = first + cppn(-1, tanh(-first), first)
    assert links_of(built) == {(0, 1): pytest.approx(start)}
    assert weights_after(built, [0.5, -1]) == pytest.approx([first, second])


def test_history_waits_for_a_full_window_and_compares_with_means():
    past = psi_product(0.3, 0.45, (tanh(0.3) + tanh(0.6)) / 2)
    third = 1.5 + 0.5 * (sigmoid(ratio(psi_product(0.5, 0.75, tanh(0.75)), past)) - sigmoid(1))
    past = psi_product(0.45, 0.675, (tanh(0.6) + tanh(0.75)) / 2)
    fourth = third + 0.5 * (sigmoid(ratio(psi_product(0.1, 0.1 * third, tanh(0.1 * third)), past)) - sigmoid(1))
    built = network("history", FIRST_WEIGHT, (BIAS, ETA, 0.5), *MIXTURES, history_window=3)
    assert fourth < 1.5 < third
    assert weights_after(built, [0.2, 0.4, 0.5, 0.1]) == pytest.approx([1.5, 1.5, third, fourth])


def test_history_as_printed_replaces_the_weight_and_compares_with_sums():
    third = sigmoid(ratio(2 * psi_product(0.3, 0.45, tanh(0.45)), psi_product(0.6, 0.9, tanh(0.3) + tanh(0.6))))
    built = network("printed", FIRST_WEIGHT, *MIXTURES, history_window=3)
    assert weights_after(built, [0.2, 0.4, 0.3]) == pytest.approx([1.5, 1.5, third])


@pytest.mark.parametrize("steady", [0.0, 0.7])
@pytest.mark.parametrize("mixtures", [MIXTURES, []])
def test_history_leaves_steady_or_silent_activity_alone(steady, mixtures):
    built = network("history", FIRST_WEIGHT, (BIAS, ETA, 1), *mixtures)
    assert weights_after(built, [steady] * 12) == pytest.approx([1.5] * 12, abs=1e-12)


@pytest.mark.parametrize("rule", ["hebb", "abc", "history"])
def test_without_eta_a_rule_gives_the_static_network(rule):
    inputs = np.linspace(-1, 1, 9)[:, None]
    built = network(rule, FIRST_WEIGHT, (BIAS, A, 1), *MIXTURES)
    np.testing.assert_allclose(compiled_outputs(built, SPEC, inputs), np.tanh(1.5 * inputs))


@every_plastic_rule
def test_weights_stay_within_the_limit_whatever_the_cppn_and_the_inputs_give(rule):
    overflowing = [(BIAS, IDENTITY, 1e308), (X1, IDENTITY, 1.7e308), (SOURCE_OUTPUT, SINE, 1e308), (BIAS, SINE, 1e308)]
    outputs = [(node, output, 1e308) for node in (IDENTITY, SINE) for output in range(ETA, FIRST_PATTERN + 2, 2)]
    built = network(rule, *overflowing, *outputs[: len(outputs) // 2], (SINE, FIRST_PATTERN, 1), plasticity_rate=1e15)
    assert np.isfinite(built.weights).all()
    weights = weights_after(built, [0.5, 1e300, -2, np.nan, 0, np.inf, 1e-300, -np.inf, 1, 0.1] * 2)
    assert (np.abs(weights) <= 3).all()


@every_plastic_rule
def test_compiled_networks_of_many_blocks_do_what_their_plain_source_does(rule):
    learner = started(
        "hyperneat", SPEC, population=4, hidden=14, plasticity_rate=0.05, **GROWING, **RULE_SETTINGS[rule]
    )
    population, inputs = drifted(learner, 12).ask(), np.sin(np.arange(9))[:, None]
    largest = max((population.member(index) for index in range(4)), key=lambda one: len(links_of(one)))
    assert len(links_of(largest)) > 130
    found = compiled_outputs(replace(largest, learning=np.zeros(0)), SPEC, inputs)
    np.testing.assert_allclose(found, plain_outputs(largest, inputs, 1), atol=1e-12)


def test_a_deployed_network_stays_plastic_and_forgets_between_episodes_unless_weights_are_kept():
    keeping = network("hebb", FIRST_WEIGHT, (BIAS, ETA, 0.5))
    firsts = []
    for policy in Policy(keeping.member(0), SPEC), Policy(keeping, SPEC):
        assert policy.act([0.5]) == pytest.approx(tanh(0.75))
        policy.end(0.0)
        policy.reset()
        firsts.append(policy.act([0.5])[0])
        assert policy.act([0.5]) > firsts[-1]
    assert firsts == pytest.approx([tanh(0.75), tanh(0.5 * 1.658787)])
