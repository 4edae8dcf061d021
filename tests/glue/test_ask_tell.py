import numpy as np
import pytest
from gymnasium import spaces

from nearglue import AskTell, NearglueError, registry
from nearglue.agent_side.loading import load_agent
from nearglue.agents.evolution import Evolution
from nearglue.experiments import resume, run

from user_code import Follower, Signs


def is_evolutionary(name):
    return isinstance(load_agent(name, {}).agent, Evolution) and name not in ("near-ls", "near-mut")


EVOLUTIONARY = [name for name in registry.names("agent") if is_evolutionary(name)]
SPACES = spaces.Box(-1.0, 1.0, (1,)), spaces.Discrete(2)
INPUTS = np.random.default_rng(0).uniform(-1, 1, (40, 1))


def signs_named(network):
    network.reset()
    rewards = [0.0]
    for value in INPUTS:
        rewards.append(1.0 if network.act(value, reward=rewards[-1]) == (value[0] > 0) else -1.0)
    network.end(rewards[-1])
    return np.mean(rewards[1:])


def history(agent, seed=0):
    quick = {"alpha": 0.1, "gamma": 0.0} if "alpha" in load_agent(agent, {}).settings else {}  # episodes are short
    search, means = AskTell(*SPACES, agent, seed=seed, population=30, **quick), []
    for _ in range(8):
        fitness = [signs_named(network) for network in search.ask()]
        assert len(fitness) == 30
        assert search.tell(fitness)["best"] == max(fitness)
        means.append(np.mean(fitness))
    assert search.best_fitness >= max(fitness)
    return means


@pytest.mark.parametrize("agent", EVOLUTIONARY)
def test_every_evolutionary_learner_climbs_the_users_fitness(agent):
    assert np.mean(history(agent)[-3:]) > 0.2  # chance is 0


def test_what_networks_learn_between_ask_and_tell_is_kept():
    search = AskTell(*SPACES, "near-td-l", population=1)
    (network,) = search.ask()
    before = network.network.weights
    search.tell([signs_named(network)])
    assert not np.array_equal(before, network.network.weights)
    assert np.array_equal(search.ask()[0].network.weights, network.network.weights)
    assert search.best.network.learning is None


def test_a_seed_gives_one_search():
    assert history("near", 1) == history("near", 1) != history("near", 2)


def test_fitness_that_is_not_finite_never_wins():
    search = AskTell(*SPACES, population=4)
    networks = search.ask()
    assert search.tell([np.nan, np.inf, -3.0, -4.0])["invalid"] == 2
    assert search.best_fitness == -3
    assert np.array_equal(search.best.network.weights, networks[2].network.weights)


def test_a_wrong_tell_is_refused_and_can_be_put_right():
    search = AskTell(*SPACES, population=3)
    with pytest.raises(NearglueError, match="call ask before each tell"):
        search.tell([1, 2, 3])
    networks = search.ask()
    with pytest.raises(NearglueError, match=r"shape \[3\], not \[2\]"):
        search.tell([1, 2])
    assert search.ask() == networks
    assert search.tell([1, 2, 3])["best"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": Follower}, "no population to ask for"),
        ({"seed": -1}, "bad value -1 for seed"),
        ({"populaton": 5}, "nearest valid name is 'agent.population'"),
        ({"input_ranges": [(0, 1), (0, 1)]}, r"input_ranges must have shape \[1, 2\]"),
    ],
)
def test_wrong_arguments_are_explained(options, message):
    with pytest.raises(NearglueError, match=message):
        AskTell(*SPACES, **options)


def test_a_callback_sees_each_generation_and_may_stop_a_run_that_then_resumes():
    seen = []

    def callback(row):
        seen.append(row["generation"])
        return row["generation"] == 2

    result = run(Signs, settings={"agent.population": 10}, generations=4, coupling="local", callback=callback)
    assert (result.stop, seen) == ("callback", [1, 2])
    assert resume(result.run_dir, task=Signs, callback=callback).stop == "generations"
    assert seen == [1, 2, 3, 4]
