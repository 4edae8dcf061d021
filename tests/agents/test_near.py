import numpy as np
import pytest

from nearglue import NearglueError
from nearglue.agents.esn import HEADER
from nearglue.agents.near_operators import LARGEST, NO_CROSSOVER
from nearglue.agents.reservoirs import Reservoirs

from plain_networks import compiled_outputs, drifted, plain_spec, raw_outputs, reservoir_outputs, started

SPEC = plain_spec(2, raw_outputs(3))
INPUTS = np.random.default_rng(0).uniform(-1, 1, (25, 2))


def scaled(w, **options):
    w = np.array(w, float)
    genomes = Reservoirs.founded(1, len(w), 2, 3, np.random.default_rng(0))._replace(w=w[None], radius=np.array([0.8]))
    return genomes.networks(0, **options)[0, HEADER:].reshape(-1, 2 + len(w))[: len(w), 2:]


@pytest.mark.parametrize(
    ("w", "factor"),
    [
        ([[0]], 0.8),
        (np.zeros((4, 4)), 0.8),
        ([[-0.02]], 40),
        ([[1e-9]], 0.8),
        (np.triu(np.ones((30, 30)), 1), 0.8),
        (np.tril(np.ones((30, 30)), -1)[np.arange(30) * 7 % 30][:, np.arange(30) * 7 % 30], 0.8),
        ([[0, 2], [-2, 0]], 0.4),
    ],
)
def test_reservoirs_rescale_to_weights_of_ordinary_size(w, factor):
    np.testing.assert_allclose(scaled(w), factor * np.array(w))


def test_a_fixed_radius_replaces_the_gene():
    assert np.abs(np.linalg.eigvals(scaled([[1, 2], [3, 4]], fixed_radius=1.0))).max() == pytest.approx(1)


def test_genomes_mutated_hundreds_of_times_match_a_plain_evaluator():
    learner, sizes = started("near-ps", SPEC, population=12, noise=0, p_add_unit=0.1, species_threshold=0.5), set()
    for _ in range(6):
        population = drifted(learner, 100).ask()
        sizes |= set(learner._genomes.units)
        for genome in range(12):
            expected = reservoir_outputs(learner._genomes, genome, INPUTS)
            for network in population.row(genome), population.member(genome):
                np.testing.assert_allclose(compiled_outputs(network, SPEC, INPUTS), expected, atol=1e-9)
    assert len(sizes) > 8


def test_noise_is_uniform_in_the_search_and_absent_from_a_champion():
    learner = started("near-ps", SPEC, noise=0.1)
    learner._genomes.w[:], learner._genomes.w_out[:] = 0, 1
    silence, population = np.zeros((2000, 2)), learner.ask()
    noise = compiled_outputs(population.row(0), SPEC, silence)[:, 0]
    assert np.quantile(noise, [0, 0.25, 0.5, 1]) == pytest.approx([-0.05, -0.025, 0, 0.05], abs=0.004)
    assert not compiled_outputs(population.member(0), SPEC, silence).any()


def test_the_distance_by_hand_uses_the_real_density():
    learner = started("near-ps", population=1, initial_units=4)
    w = np.eye(4)[None]
    learner._adopt(learner._genomes._replace(w=w, radius=np.array([0.9]), density=np.array([0.99])))
    assert learner._distances(np.array([0.6, 0.5, 2])) == pytest.approx([0.5 * 0.3 / 0.6 + 0.25 / 0.5 + 2 / 2])
    assert learner._distances(np.array([0.6, 0.0, 2])) == pytest.approx([0.5 * 0.3 / 0.6 + 2 / 2])


def test_a_stagnant_species_is_dissolved_and_its_members_found_another():
    learner, ages = started("near-ps", population=10, species_threshold=np.inf, stagnation=2), []
    for best in [1, 1, 2, 2, 2, 2, 0, 0]:
        learner.ask()
        learner.tell(np.linspace(-1, best, 10))
        ages.append([one.stale for one in learner._species])
    assert ages == [[0], [1], [0], [1], [2], [], [0], [1]]


@pytest.mark.parametrize(("settings", "shares"), [({}, (0.33, 0.33)), ({"p_mutate": 1}, (1, 0))])
def test_the_shares_of_mutation_and_crossover(settings, shares):
    learner = started("near-ps", population=3000, species_threshold=np.inf, survival=0, p_add_unit=1, **settings)
    drifted(learner, 1)
    assert np.mean(learner._crossover == NO_CROSSOVER) == pytest.approx(shares[0], abs=0.03)
    assert np.mean(learner._genomes.units == 1) == pytest.approx(shares[1], abs=0.03)


def test_the_crossover_whose_children_do_better_is_chosen_more():
    learner = started("near-ps", population=1000, p_mutate=0)
    for generation in range(12):
        learner.ask()
        learner.tell(np.where(learner._crossover == LARGEST, generation, -1.0))
    assert np.mean(learner._crossover == LARGEST) == pytest.approx(0.9, abs=0.03)


def test_max_units():
    learner = drifted(started("near-ps", population=20, p_add_unit=1, max_units=4), 30)
    assert learner._genomes.units.max() == 4
    with pytest.raises(NearglueError, match=r"initial_units is 5, above agent\.max_units"):
        started("near-ps", initial_units=5, max_units=4)
