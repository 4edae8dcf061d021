import math
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import CompiledTask, NearglueError, Policy, Population, Rules
from nearglue.agent_side.search import Search
from nearglue.agent_side.tally import Tally
from nearglue.agents.esn import pack_networks, readouts
from nearglue.agents.fourier import MAX_FEATURES, frequencies
from nearglue.agents.graph_network import pack_graphs
from nearglue.engine.rollout import RolloutEngine
from nearglue.jobs import Job

from plain_networks import VALUE_LEARNERS, plain_spec, started

ALPHA, GAMMA, LAMBDA = 0.1, 0.5, 0.8
SPEC = plain_spec(1, spaces.Discrete(2))
# Whatever is chosen, it shows -1, 0 and 1, and pays 1 and 2. The state's second item is the terminal step.
SCRIPT = CompiledTask(
    observation_space=SPEC.observation_space,
    action_space=SPEC.action_space,
    start=lambda episode: (-1.0, 2.0),
    step=lambda state, action, episode: ((state[0] + 1.0, state[1]), float(episode.step), episode.step == state[1]),
    observe=lambda state, episode: (state[0],),
    rules=Rules(max_steps=2),
)
ENGINE = RolloutEngine(SCRIPT, threads=1)
both_endings = pytest.mark.parametrize("terminal", [True, False])


def network(kind, weights, epsilon=0.0):
    constants = np.array([ALPHA, GAMMA, LAMBDA, epsilon, 1e9])
    return Population(kind, np.array(weights, float), np.array([[-1.0, 1.0]]), constants)


def learned(population, terminal=True, episodes=1, steps=2):
    seeds = np.arange(len(population) * episodes).reshape(-1, episodes)
    outcome = ENGINE.play(Job(population, seeds, steps, True, np.array([[-1.0, steps * terminal]] * episodes)))
    assert (outcome.terminated == terminal).all()
    return outcome.learned


def graph(slots, links):
    return pack_graphs(np.array([slots]), np.zeros(2, bool), np.zeros(len(links), int), np.array(links, float))


@both_endings
def test_sarsa_on_a_readout_by_hand(terminal):
    w_out = np.array([[1, 0.1], [0, 1]])
    rows = pack_networks(np.array([1]), np.array([[[1.0]]]), np.array([[[0.5]]]), w_out[None], noise=0)
    first = np.array([-1, math.tanh(-1)])  # values -1.08 and -0.76: action 1
    second = np.array([0, math.tanh(0.5 * first[1])])  # values -0.04 and -0.36: action 0
    third = np.array([1, math.tanh(1 + 0.5 * second[1])])  # action 0, whose weights have not changed yet
    first_error = 1 + GAMMA * w_out[0] @ second - w_out[1] @ first
    second_error = 2 + (0 if terminal else GAMMA * w_out[0] @ third) - w_out[0] @ second
    changes = np.array([second_error * second, (first_error + second_error * GAMMA * LAMBDA) * first])
    after = learned(network("esn", rows), terminal)
    assert readouts(after, 1)[0] == pytest.approx(w_out + ALPHA * changes)
    assert np.array_equal(after[:, :-4], rows[:, :-4])


@both_endings
def test_sarsa_on_a_fourier_basis_by_hand(terminal):
    """The features are (1, 1, 1), (1, 0, -1) and (1, -1, 1), their step sizes (1, 1, 1/2), and the action is 0."""
    rows = started("fourier", SPEC, order=2).ask().weights
    after_one = ALPHA * 1 * np.array([1, 1, 0.5])
    error = 2 if terminal else 2 + GAMMA * 0.05
    trace = GAMMA * LAMBDA * np.array([1, 1, 0.5]) + [1, 0, -0.5]
    after = learned(network("fourier", rows), terminal)[0, -6:]
    assert after == pytest.approx([*(after_one + ALPHA * error * trace), 0, 0, 0])


@both_endings
def test_sarsa_with_replacing_traces_on_tiles_by_hand(terminal):
    """The active tiles are (0, 2), (0, 3) and (1, 3). Only tile 1 has a value, for action 1."""
    rows = started("tile-coding", SPEC, tilings=2, tiles=1).ask().weights
    rows[0, -5] = 4
    step, error = ALPHA / 2, 2 if terminal else 2 + GAMMA * 4
    table = [[step * (1 + error), 0], [0, 4], [step * (1 + error * GAMMA * LAMBDA), 0], [step * error, 0]]
    assert learned(network("tiles", rows), terminal)[0, -8:].reshape(4, 2) == pytest.approx(np.array(table))


@both_endings
def test_q_learning_through_a_hidden_node_by_hand(terminal):
    """Action 0 is worth v * sigmoid(u * input), which is always more than action 1."""
    u, v = 0.3, 2.0
    rows, columns = graph(5, [(0, 4, u), (4, 2, v), (0, 3, 0.5), (1, 3, 0.25)])
    hidden = 1 / (1 + math.exp(4.9 * u))
    error = 1 + GAMMA * v / 2 - v * hidden
    new_u, new_v = u + ALPHA * error * v * 4.9 * hidden * (1 - hidden) * -1, v + ALPHA * error * hidden
    last_error = 2 + (0 if terminal else GAMMA * new_v / (1 + math.exp(-4.9 * new_u))) - v / 2
    after = learned(network("graph", rows), terminal)[0, columns]
    assert after == pytest.approx([new_u, new_v + ALPHA * last_error / 2, 0.5, 0.25])


@pytest.mark.parametrize(("kind", "next_values"), [("graph", [3]), ("fourier", [1, 3])])
def test_q_learning_looks_to_the_best_action_and_sarsa_to_the_one_taken(kind, next_values):
    rows = graph(4, [(1, 2, 1), (1, 3, 3)])[0] if kind == "graph" else np.array([[0, 1, 0, 1, 1, 3]])
    explorers = network(kind, rows.repeat(60, axis=0), epsilon=1)
    errors = (learned(explorers, terminal=False, steps=1) - rows).sum(axis=1) / ALPHA
    assert set(errors.round(9)) == {1 + GAMMA * following - value for value in (1, 3) for following in next_values}


@pytest.mark.parametrize("agent", ["esn-td", "neat-q", "fourier", "tile-coding"])
def test_only_the_weights_carry_over_between_episodes(agent):
    first = started(agent, SPEC, **{"noise": 0} if agent == "esn-td" else {}).ask()
    first = network(first.kind, first.weights[:1])
    after_one = learned(first)
    assert not np.array_equal(after_one, first.weights)
    assert np.array_equal(learned(first, episodes=2), learned(replace(first, weights=after_one)))


def test_exploration_takes_any_allowed_action_and_no_other():
    spec = plain_spec(1, spaces.Discrete(4))
    population = started("fourier", spec, alpha=0, epsilon=0.3).ask()
    policy = Policy(population, spec)
    actions = [policy.act([0.0], mask=[False, True, True, True]) for _ in range(4000)]
    assert np.bincount(actions) / 4000 == pytest.approx([0, 0.8, 0.1, 0.1], abs=0.02)
    assert 0 not in actions


def searching(agent, **settings):
    spec = replace(SPEC, rules=replace(SPEC.rules, max_steps=2))
    learner = started(agent, spec, **settings)
    return learner, Search(learner, spec, ENGINE.play, Tally())


@pytest.mark.parametrize("agent", VALUE_LEARNERS)
def test_learners_that_all_diverge_are_reported_and_give_no_champion(agent):
    learner, search = searching(agent, alpha=1e6, episodes=30, epsilon=0.5)
    for _ in range(2):
        row = search.generation(None)["row"]
        assert row["invalid"] == row["population"]
        assert np.isfinite(learner.ask().weights).all()
    with pytest.raises(NearglueError, match="diverged"):
        search.score(search.champion, 1)


def test_a_diverged_readout_cannot_win_even_with_the_best_return():
    learner, _ = searching("near-td-l", population=5, value_limit=1000)
    learner._genomes.w_out[0] = 1e4
    learner._asked = None

    def favouring_the_first(job):
        outcome = ENGINE.play(job)
        outcome.fitness[0] += 100 * (len(job.population) > 1)
        return outcome

    search = Search(learner, replace(SPEC, rules=SCRIPT.rules), favouring_the_first, Tally())
    row = search.generation(None)["row"]
    assert (row["invalid"], row["best"]) == (1, 3)
    assert np.abs(search.champion.weights).max() < 10
    assert np.abs(learner.ask().weights).max() < 10


@pytest.mark.parametrize(
    ("agent", "settings", "inherits"),
    [
        ("near-td-l", {"population": 1}, "learned"),
        ("near-td-d", {"population": 1}, "neither"),
        ("neat-q", {"population": 1, "p_weight": 0, "p_add_unit": 0, "lamarckian": True}, "learned"),
        ("neat-q", {"population": 1, "p_weight": 0, "p_add_unit": 0}, "born"),
        ("esn-td", {"population": 1}, "learned"),
        ("fourier", {}, "learned"),
        ("tile-coding", {}, "learned"),
    ],
)
def test_lamarckians_keep_what_they_learn_and_darwinians_forget(agent, settings, inherits):
    learner, search = searching(agent, alpha=0.01, **settings, **{"noise": 0} if "td" in agent else {})
    born = learner.ask().weights.copy()
    search.generation(None)
    learned_weights, following = search.champion.weights, learner.ask().weights
    assert not np.array_equal(learned_weights, born)
    assert np.array_equal(following, learned_weights) == (inherits == "learned")
    assert np.array_equal(following, born) == (inherits == "born")
    if inherits == "neither":
        assert np.array_equal(following[:, :-4], born[:, :-4])
        assert np.abs(following[:, -4:]).max() < 1


def test_a_fourier_basis_is_whole_if_it_fits_and_otherwise_joins_fewer_inputs():
    assert sorted(map(tuple, frequencies(2, 3))) == [(a, b) for a in range(4) for b in range(4)]
    wide = frequencies(16, 3)
    assert len(wide) == 1 + 16 * 3 + 120 * 9 <= MAX_FEATURES
    with pytest.raises(NearglueError, match="over 2000 features"):
        frequencies(1000, 3)
