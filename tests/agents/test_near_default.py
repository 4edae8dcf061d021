"""The default agent: its optimiser, its network, what it measures, and its budget."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from nearglue import AskTell, Controller, Policy, Population, Rules, TaskSpec
from nearglue.agents import Near
from nearglue.agents.cma import MOST_CORRELATED, Gaussian
from nearglue.agents.delay_lines import DELAYS, LINE_UNITS, delay_lines
from nearglue.agents.senses import measure_senses, typical_ranges
from nearglue.agents.sensing_esn import block_sizes, pack_chains
from nearglue.experiments import resume, run
from nearglue.protocol.encoding import as_received, encode

from plain_networks import drifted, plain_spec, raw_outputs, started

INPUTS, OUTPUTS = 3, 2
SPEC = TaskSpec(spaces.Box(-1, 1, (INPUTS,), np.float64), spaces.Box(-np.inf, np.inf, (OUTPUTS,), np.float64))


def minimised(cost, size, generations):
    gaussian, random = Gaussian.around(np.ones(size), np.ones(size)), np.random.default_rng(0)
    for _ in range(generations):
        draws = gaussian.draw(20, random)
        gaussian.update(draws, -cost(gaussian.points(draws)))
    return cost(gaussian.mean[None])[0]


def test_the_gaussian_learns_a_narrow_valley_that_is_not_along_an_axis():
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((8, 8)))[0]
    assert minimised(lambda x: ((x @ rotation * np.logspace(0, 3, 8)) ** 2).sum(axis=1), 8, 400) < 1e-8


def test_in_a_large_space_the_gaussian_still_learns_each_spread():
    size = MOST_CORRELATED + 10
    assert minimised(lambda x: ((x * np.logspace(0, 2, size)) ** 2).sum(axis=1), size, 3000) < 1e-3


def test_an_endless_slope_never_overflows():
    assert -1e8 < minimised(lambda x: x.sum(axis=1), 3, 3000) < -1e5


def test_many_draws_in_few_dimensions_do_not_overshoot_into_saturation():
    inputs = np.random.default_rng(0).uniform(-1, 1, (3, 40))
    wanted = np.array([1, -0.2, 0]) @ inputs
    for seed in range(8):
        gaussian, random = Gaussian.around(np.zeros(3), np.full(3, 0.2)), np.random.default_rng(seed)
        for _ in range(6):
            draws = gaussian.draw(50, random)
            gaussian.update(draws, -(((gaussian.points(draws) @ inputs).clip(-1, 1) - wanted) ** 2).sum(axis=1))
            assert abs(gaussian.mean).max() < 2


def test_a_plateau_leaves_the_gaussian_where_it_is():
    gaussian = Gaussian.around(np.ones(4), np.ones(4))
    gaussian.update(gaussian.draw(7, np.random.default_rng(0)), np.full(7, -3.0))
    assert gaussian.mean.tolist() == gaussian.spread.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(("kind", "gated"), [("sensing-esn", False), ("gated-esn", True)])
@given(units=st.integers(0, 9), seed=st.integers(0, 1000))
def test_the_network_matches_a_plain_evaluator(kind, gated, units, seed):
    random, (direct_size, unit_size) = np.random.default_rng(seed), block_sizes(INPUTS, OUTPUTS, gated)
    gains, weights = random.uniform(0, 5, INPUTS), random.standard_normal(direct_size + units * unit_size)
    ranges = np.tile([-1.0, 1.0], (INPUTS, 1))
    policy = Policy(Population(kind, pack_chains(units, gains, weights[None]), ranges), SPEC)

    direct, blocks = weights[:direct_size].reshape(OUTPUTS, -1), weights[direct_size:].reshape(units, unit_size)
    w = np.diag(blocks[:, 0].clip(-0.99, 0.99)) + np.eye(units, k=-1) * blocks[:, 1:2]
    _, w_in, w_out, gate = np.split(blocks, np.cumsum([2, 2 * INPUTS + 1, OUTPUTS]), axis=1)
    state, last = np.zeros(units), None
    for observation in random.uniform(-1, 1, (12, INPUTS)):
        change = gains * (observation - (observation if last is None else last))
        sensed, last = np.concatenate([observation, change.clip(-4, 4), [1]]), observation
        state = np.tanh(w_in @ sensed + w @ state)
        read = state * (gate @ sensed) if gated else state
        assert policy.act(observation) == pytest.approx(direct @ sensed + read @ w_out, abs=1e-8)


def test_a_change_that_an_input_already_shows_is_not_telling():
    time = np.arange(200) * 0.05
    seen = np.stack([np.sin(time), np.cos(time), np.sin(3.7 * time)], axis=1)
    spec = TaskSpec(SPEC.observation_space, SPEC.action_space, random_play=(seen,))
    senses = measure_senses(spec, np.tile([-1.0, 1.0], (INPUTS, 1)))
    assert senses.telling.tolist() == [False, False, True]
    assert senses.gains[0] > senses.gains[2] > 1


def test_the_changes_of_flags_are_not_telling():
    time, space = np.arange(200), spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Discrete(3)])
    seen = np.stack([np.sin(time * 0.05), np.sign(np.sin(time + 0.5)), time % 3], axis=1)
    senses = measure_senses(TaskSpec(space, SPEC.action_space, random_play=(seen,)), np.tile([-1.0, 1.0], (5, 1)))
    assert senses.telling.tolist() == [True, False, False, False, False]
    assert senses.gains[1:].tolist() == [0.5, 1, 1, 1]


def test_a_delay_line_holds_the_last_values_their_sum_and_the_first():
    gains, random = np.array([0.5]), np.random.default_rng(0)
    weights, spreads = delay_lines(1, gains, LINE_UNITS, random)
    blocks = weights.reshape(LINE_UNITS, -1)
    blocks[:, -LINE_UNITS:] = spreads.max() * np.eye(LINE_UNITS)
    row = pack_chains(LINE_UNITS, gains, np.append(np.zeros(3 * LINE_UNITS), blocks)[None])
    policy = Policy(Population("sensing-esn", row, np.array([[-1.0, 1.0]])), plain_spec(1, raw_outputs(LINE_UNITS)))
    values = np.append(1.0, random.choice([-1.0, 1.0], 19))
    present, first, total, *past = [policy.act([value]) for value in values][-1]
    assert [present, *past] == pytest.approx(values[::-1][: DELAYS + 1], abs=0.03)
    assert total == pytest.approx(0.1 * values[::-1] @ 0.99 ** np.arange(20), abs=0.01)
    assert first == pytest.approx(0.99**19, abs=0.1)


def test_near_learns_to_repeat_a_symbol_of_three_steps_ago():
    search, random = AskTell(spaces.Discrete(3), spaces.Discrete(3)), np.random.default_rng(0)

    def hits(policy, symbols):
        return np.mean([policy.act(symbol) for symbol in symbols][3:] == symbols[:-3])

    for _ in range(25):
        symbols = random.integers(3, size=30)
        search.tell([hits(policy, symbols) for policy in search.ask()])
    middle = Policy(search.learner.nominee(None), TaskSpec(spaces.Discrete(3), spaces.Discrete(3)))
    assert hits(middle, random.integers(3, size=200)) > 0.9


def test_several_symbols_get_free_units_first_and_delay_lines_after_a_stall():
    spec = TaskSpec(spaces.MultiBinary(2), SPEC.action_space)
    history = race_history(lambda units: units, 14, spec, race=2, stagnation=4)
    assert [sizes for sizes, _ in groupby(sorted(sizes) for sizes, _ in history)][:4] == [[0], [0, 16], [16], [16, 28]]


@pytest.mark.parametrize(
    ("different", "rules", "episodes"),
    [(100, Rules(), 2), (8, Rules(), 6), (1, Rules(), 15), (1, Rules(fixed_start=True, episodes=1), 1)],
)
def test_networks_play_more_episodes_where_each_has_few_different_steps(different, rules, episodes):
    seen = np.tile(np.arange(101.0)[:, None] % different / 100, INPUTS)
    near = started("near", replace(SPEC, rules=rules, random_play=(seen, seen)))
    assert near.episodes_per_network(rules) == episodes


def test_a_species_at_the_target_is_nominated_without_waiting():
    near = drifted(started("near", replace(SPEC, rules=Rules(target=2.0))), 6)
    assert near.nominee(None) is None
    near.tell(np.full(len(near.ask()), 2.0))
    assert len(near.nominee(None)) == 1


def scaled_by_typical_ranges(*columns):
    seen = np.stack(columns, axis=1)
    spec = TaskSpec(spaces.Box(-np.inf, np.inf, seen.shape[1:]), SPEC.action_space, random_play=(seen,))
    low, high = typical_ranges(spec, np.tile([-9.0, 9.0], (len(columns), 1))).T
    return (2 * (seen - low) / (high - low) - 1).T


def test_inputs_get_one_size_and_keep_their_zero():
    wave, flag = np.sin(np.arange(1000.0)), (np.arange(1000) % 10 == 0) * 1.0
    tiny, huge, flags = scaled_by_typical_ranges(1e-6 * wave, 1e6 * (wave + 1), flag)
    assert np.sqrt(np.mean(np.square([tiny, huge, flags]), axis=1)) == pytest.approx(0.5)
    assert (tiny[0], huge.min(), flags[1]) == pytest.approx((0, 0, 0), abs=1e-3)


@pytest.mark.filterwarnings("error")
def test_distant_rare_constant_and_invalid_inputs_get_usable_ranges():
    wave, rare = np.sin(np.arange(1000.0)), (np.arange(1000) == 7) * 1.0
    columns = 5000 + wave, rare, np.full(1000, 0.9), np.where(rare, np.inf, wave), np.full(1000, np.nan)
    distant, spike, constant, gap, _ = scaled_by_typical_ranges(*columns)
    assert (distant.mean(), distant.std()) == pytest.approx((0, 0.5), abs=1e-6)
    assert (spike.max(), constant[0], gap[8:].std()) == pytest.approx((5, 0.1, 0.5), rel=0.01)


def race_history(fitness_of_units, generations, spec=SPEC, **settings):
    """The sizes of each generation's networks, and the figures that it reports."""
    near, history = Near(**settings), []
    near.init(spec)
    for _ in range(generations):
        units = near.ask().weights[:, 0]
        history.append((Counter(units.tolist()), near.tell(fitness_of_units(units))))
    return history


def test_a_linear_species_that_trails_dies_out_and_one_that_leads_must_do_so_for_longer():
    for sign, winner, length in (1, 16, 6), (-1, 0, 30):
        history = race_history(lambda units: sign * units, 39, race=6, stagnation=99)  # noqa: B023
        assert [sizes for sizes, _ in history[:5]] == [{0: 48}] * 5
        history = history[5:]
        assert [figures["species"] for _, figures in history] == [2] * length + [1] * (34 - length)
        assert (history[0][0], history[-1][0]) == ({16: 24, 0: 24}, {winner: 48})
        assert {figures["best_units"] for _, figures in history} == {winner}
    assert history[10][0] == {16: 40, 0: 8}  # the leader is stuck


@pytest.mark.parametrize(("target", "episodes", "is_long"), [(None, 5, False), (None, 100, True), (1.0, 100, False)])
def test_only_a_long_search_without_a_target_has_gates_and_no_rival(target, episodes, is_long):
    near = drifted(started("near", replace(SPEC, rules=Rules(target=target, episodes=episodes))), 5)
    assert near.ask().kind == ("gated-esn" if is_long else "sensing-esn")
    assert set(near.ask().weights[:, 0]) == ({16} if is_long else {0, 16})


def test_a_state_without_gates_or_fixed_weights_continues_as_it_was():
    spec = replace(SPEC, rules=Rules(episodes=100))
    straight, restored = drifted(started("near", spec, gates=False), 2), started("near", spec)
    state = as_received(straight.state())
    del state["gated"], state["race"]["species"][0]["fixed"]
    restored.restore(state)
    assert encode(drifted(restored, 2).state()) == encode(drifted(straight, 2).state())


def test_a_stuck_species_meets_a_larger_descendant_and_then_a_stranger():
    history = race_history(lambda units: units, 60, race=2, stagnation=4, max_units=64)
    living = [sizes for sizes, _ in groupby((sorted(sizes), figures["species"]) for sizes, figures in history)]
    assert living[1:] == [
        ([0, 16], 2),
        ([16], 1),
        ([16, 32], 2),
        ([32], 1),
        ([32], 2),
        ([32], 1),
        ([32, 64], 2),
        ([64], 1),
    ]


@pytest.mark.parametrize("population", [2, 7, 8, 9, 37])
def test_the_population_keeps_its_exact_size_through_races(population):
    random = np.random.default_rng(0)
    history = race_history(lambda units: random.random(len(units)), 30, population=population, race=2, stagnation=1)
    assert {sizes.total() for sizes, _ in history} == {population}
    assert max(figures["species"] for _, figures in history) == (2 if population >= 8 else 1)


@pytest.mark.parametrize("spec", [SPEC, TaskSpec(spaces.Discrete(5), spaces.Discrete(2))], ids=["real", "symbol"])
def test_a_state_from_within_a_race_continues_exactly(spec):
    straight = started("near", spec, race=3, stagnation=2, population=10)
    for _ in range(8):
        restored = started("near", spec, race=3, stagnation=2, population=10)
        restored.restore(as_received(drifted(straight, 2).state()))
        assert encode(drifted(restored, 3).state()) == encode(drifted(straight, 3).state())


def test_without_rivals_a_stuck_species_grows_to_the_cap_and_its_mean_acts_as_before():
    search = AskTell(SPEC.observation_space, SPEC.action_space, initial_units=2, max_units=40, stagnation=2, race=0)
    sizes, actions = [], []
    for generation in range(1, 26):
        sizes.append(search.tell(np.zeros(len(search.ask())))["best_units"])
        if generation % 5 == 0:
            actions.append(Policy(search.learner.nominee(None), SPEC).act([0.3, -0.2, 0.9]).tolist())
    assert sorted(set(sizes)) == [2, 16, 32, 40]
    assert all(action == actions[0] for action in actions)


def test_neither_a_shift_nor_a_scale_of_fitness_changes_the_search():
    def last_networks(scale, shift):
        search = AskTell(SPEC.observation_space, SPEC.action_space, initial_units=1, stagnation=3, population=8, race=2)
        for _ in range(30):
            errors = [np.abs(policy.act([0.5, 0.1, -0.4]) - 1).sum().round(3) for policy in search.ask()]
            search.tell(shift - scale * np.array(errors))
        return search.learner.ask().weights

    assert np.array_equal(last_networks(1, 0), last_networks(64, 1024))


def test_fitness_that_is_not_finite_repels_the_search():
    search = AskTell(SPEC.observation_space, SPEC.action_space, initial_units=0)
    for _ in range(30):
        firsts = np.array([policy.act([0.5, 0.1, -0.4])[0] for policy in search.ask()])
        invalid = search.tell(np.where(firsts > 0, np.inf, 0.0))["invalid"]
    assert invalid <= 3
    assert search.best.act([0.5, 0.1, -0.4])[0] <= 0


@given(generations=st.integers(1, 300), episodes=st.integers(1, 200), population=st.integers(2, 100))
def test_the_default_budget_stays_within_the_tasks_episodes(generations, episodes, population):
    rules, near = Rules(generations=generations, episodes=episodes), Near(population=population)
    count = near.generation_budget(rules)
    trials = (min(count, 4) + count // 5) * near.episodes_per_selection(rules)
    spent = near.random_episodes(rules) + count * population * near.episodes_per_network(rules) + trials
    assert count == 1 or spent <= generations * 100 * episodes
    assert generations < 20 or spent > 0.9 * generations * 100 * episodes


def test_near_beats_the_bang_bang_rule_on_mountain_car_within_a_million_episodes():
    result = run("mountain-car", seed=5)
    assert result.agent == "near"
    assert 950_000 < result.episodes <= 1_000_000
    assert result.score > -50


@pytest.mark.parametrize("task", ["single-pole", "double-pole-no-velocity"])
def test_near_solves_the_poles_and_counts_its_random_play(task):
    with Controller(task, coupling="local") as glue:
        glue.init(seed=5)
        rows = [glue.generation()]
        while not rows[-1].stop and len(rows) < 500:
            rows.append(glue.generation())
        assert glue.score().solved
    assert 2 + 6 * (len(rows) - 1) < rows[-1].row["evaluations"] <= 2 + 6 * len(rows)


@pytest.mark.parametrize("task", ["mountain-car", "double-pole-no-velocity"])
def test_races_and_restarts_repeat_under_every_coupling_and_after_a_resume(task, tmp_path):
    settings = {"agent.stagnation": 2, "agent.race": 3, "agent.population": 8, "agent.episodes": 4, "env.max_steps": 60}
    for coupling in "rollout", "step", "local":
        run(task, seed=2, settings=settings, generations=20, coupling=coupling, out=coupling)
    run(task, seed=2, settings=settings, generations=9, out="resumed", threads=1)
    resume("resumed", generations=20)
    histories = {(tmp_path / name / "history.csv").read_text() for name in ("rollout", "step", "local", "resumed")}
    assert len(histories) == 1
    assert len({tuple(line.split(",")[-2:]) for line in histories.pop().splitlines()[1:]}) > 1
