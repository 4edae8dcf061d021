import numpy as np
import pytest
from gymnasium import spaces

from nearglue import NearglueError
from nearglue.agent_side.search import Search
from nearglue.agent_side.tally import Tally
from nearglue.jobs import Outcome
from nearglue.protocol.encoding import as_received, encode

from plain_networks import (
    EVOLVING,
    LEARNERS,
    VALUE_LEARNERS,
    compiled_outputs,
    drifted,
    plain_spec,
    raw_outputs,
    started,
)

GROWING = {"population": 30, "p_add_unit": 0.3, "p_add_link": 0.3}


def carry_on(learner, generations):
    for _ in range(generations):
        population = learner.ask()
        fitness, learned = np.sin(population.weights).sum(axis=1), population.weights.copy()
        if population.learning is not None:
            learned[:, -1] += 0.1
            fitness = learner.absorb(learned, fitness)
        learner.tell(fitness)
    return encode([learner.ask().to_message(), learner.state()])


@pytest.mark.parametrize(
    ("agent", "settings"),
    [(agent, GROWING if agent in EVOLVING else {}) for agent in LEARNERS]
    + [("neat-q", GROWING | {"lamarckian": True, "target_species": 4, "population_stagnation": 2, "stagnation": 2})],
)
def test_a_state_sent_over_the_wire_continues_exactly(agent, settings):
    straight = started(agent, **settings)
    for _ in range(4):
        carry_on(straight, 3)
        restored = started(agent, **settings)
        restored.restore(as_received(straight.state()))
        assert carry_on(restored, 4) == carry_on(straight, 4)


@pytest.mark.parametrize("agent", [agent for agent in LEARNERS if agent != "random"])
def test_the_state_of_another_task_is_refused(agent):
    state = started(agent, plain_spec(3)).state()
    with pytest.raises(NearglueError):
        started(agent, plain_spec(2)).restore(state)


@pytest.mark.parametrize("agent", EVOLVING)
@pytest.mark.parametrize("size", [1, 2, 37])
@pytest.mark.parametrize("threshold", [0, 1e-12, 1e12, np.inf])
def test_the_population_keeps_its_exact_size(agent, size, threshold):
    learner, random = started(agent, population=size, species_threshold=threshold), np.random.default_rng(0)
    for generation in range(25):
        assert len(learner.ask()) == size
        species = learner.tell(random.normal(size=size))["species"]
        assert species == 1 if threshold > 1 else generation or species == size


@pytest.mark.parametrize("agent", ["near-ps", "neat"])
def test_negative_returns_learn_exactly_as_the_same_returns_plus_1000(agent):
    spec, inputs, bests = plain_spec(2, raw_outputs(3)), np.array([[1.0, 0], [0, 1], [-1, 1]]), []
    low, high = (started(agent, spec, population=40) for _ in range(2))
    for _ in range(25):
        population = low.ask()
        assert np.array_equal(population.weights, high.ask().weights)
        outputs = np.array([compiled_outputs(population.member(index), spec, inputs) for index in range(40)])
        fitness = np.round(-100 * np.abs(outputs - inputs[:, :1] / 2).mean(axis=(1, 2))) - 1  # whole, so sums are exact
        bests.append(fitness.max())
        low.tell(fitness)
        high.tell(fitness + 1000)
    assert bests[0] < max(bests) < 0


@pytest.mark.parametrize("agent", ["near-ps", "neat"])
@pytest.mark.parametrize("invalid", [np.nan, np.inf, -np.inf])
@pytest.mark.filterwarnings("error")
def test_an_invalid_fitness_never_wins_or_breeds(agent, invalid):
    still = {"p_weight": 0, "p_add_unit": 0, "p_add_link": 0}
    still |= {"p_replace": 0, "p_radius": 0, "p_density": 0} if agent == "near-ps" else {}
    learner = started(agent, population=20, survival=1, **still)
    survivor = learner.ask().member(7)

    def play(job):
        outcome = Outcome.empty(job.seeds.shape)
        outcome.fitness[:] = -5
        if len(job.population) > 1:
            outcome.fitness[np.arange(20) != 7, 0] = invalid
        return outcome

    search = Search(learner, plain_spec(), play, Tally())
    row = search.generation(None)["row"]
    assert (row["invalid"], row["best"], row["mean"]) == (19, -5, -5)
    assert np.array_equal(search.champion.weights, survivor.weights)
    assert all(np.array_equal(learner.ask().member(child).weights, survivor.weights) for child in range(20))
    learner.tell(np.full(20, invalid))
    assert np.isfinite(drifted(learner, 2).ask().weights).all()


@pytest.mark.parametrize("agent", ["near-ps", "neat"])
def test_ask_and_tell_out_of_turn(agent):
    learner = started(agent, population=5)
    with pytest.raises(NearglueError, match="call ask before"):
        learner.tell(np.zeros(5))
    assert learner.ask() is learner.ask()
    with pytest.raises(NearglueError, match=r"shape \[5\], not \[4\]"):
        learner.tell(np.zeros(4))


@pytest.mark.parametrize("agent", VALUE_LEARNERS)
@pytest.mark.parametrize("actions", [raw_outputs(1), spaces.MultiDiscrete([2, 2])])
def test_value_learners_need_one_discrete_action(agent, actions):
    with pytest.raises(NearglueError, match="needs Discrete actions"):
        started(agent, plain_spec(2, actions))
