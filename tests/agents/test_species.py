import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearglue.agents.species import Mating, Parents, Species, allocate_offspring, choose_parents, speciate

ALL_FERTILE = np.ones(3, bool)


def cluster(species, places, fitness):
    places = np.array(places, float)
    return speciate(species, np.array(fitness, float), places.__getitem__, lambda at: np.abs(places - at), 1.0)


def test_a_genome_joins_the_first_species_in_reach_and_empty_ones_are_dropped():
    older = [Species(50.0), Species(2.0), Species(0.0)]
    species, membership = cluster(older, [0.9, 10, 1.0, 11, 0.0, 11.5, 3.0], range(7))
    assert [one.representative for one in species] == [2, 0, 10, 11.5]
    assert membership.tolist() == [1, 2, 0, 2, 1, 3, 0]


def test_staleness_counts_generations_without_a_better_best():
    species, ages = [], []
    for best in [-5, -5, -6, -4, -np.inf]:
        species, _ = cluster(species, [0, 0], [-np.inf, best])
        ages.append(species[0].stale)
    assert (ages, species[0].best) == ([0, 1, 2, 0, 1], -4)


def test_places_follow_shared_fitness_above_the_worst():
    membership, fitness = np.array([0] * 6 + [1] * 3 + [2]), np.array([0.0, 0, 0, 2, 2, 2, 2, 2, 2, 4])
    for shift in (0, -1000):  # the means 1, 2 and 4 give quotas of 1.43, 2.86 and 5.71
        assert allocate_offspring(fitness + shift, membership, ALL_FERTILE).tolist() == [1, 3, 6]
    assert allocate_offspring(fitness, membership, ALL_FERTILE, equal_shares=True).tolist() == [4, 3, 3]
    assert allocate_offspring(fitness * 0, membership, ALL_FERTILE).tolist() == [4, 3, 3]
    assert allocate_offspring(fitness, membership, np.array([True, False, False])).tolist() == [2, 0, 8]


def test_the_best_genomes_species_keeps_a_place_however_poor_the_rest_of_it():
    membership, fitness = np.array([0] * 10 + list(range(1, 31))), np.array([1.01] + [0] * 9 + [1] * 30)
    assert allocate_offspring(fitness, membership, np.ones(31, bool))[0] == 1


@given(
    st.lists(st.tuples(st.floats(allow_nan=False, max_value=1.7e308), st.integers(0, 7)), min_size=1, max_size=40),
    st.lists(st.booleans(), min_size=8, max_size=8),
    st.booleans(),
    st.floats(0, 1),
)
@pytest.mark.filterwarnings("error")
def test_any_fitness_fills_the_population_with_valid_parents(genomes, fertile, equal_shares, survival):
    fitness, labels = map(np.array, zip(*genomes, strict=True))
    membership = np.unique(labels, return_inverse=True)[1]
    places = allocate_offspring(fitness, membership, np.array(fertile[: membership.max() + 1]), equal_shares)
    parents = choose_parents(fitness, membership, places, Mating(survival, 0.5, 0), np.random.default_rng(0))
    assert len(parents.first) == places.sum() == len(fitness)
    assert fitness.argmax() in parents.first[parents.elite]
    assert np.isfinite(fitness[[parents.first, parents.second]]).all() or not np.isfinite(fitness).any()


def test_parents_come_from_the_top_of_their_species():
    fitness, membership, places = np.arange(14.0), np.array([0] * 10 + [1] * 4), np.array([3000, 1000])

    def chosen(**mating):
        return choose_parents(fitness, membership, places, Mating(0.3, **mating), np.random.default_rng(0))

    parents = chosen(p_interspecies=0, elite_above=0)
    assert parents.first[parents.elite].tolist() == [9, 13]
    for side in parents.first, parents.second:
        assert np.bincount(side)[7:] == pytest.approx([1000, 1000, 1000, 0, 0, 0, 1000], rel=0.1)
    parents = chosen(p_interspecies=0.25, elite_above=5)
    assert parents.first[parents.elite].tolist() == [9]
    assert np.mean(membership[parents.first] != membership[parents.second]) == pytest.approx(0.25, abs=0.03)


def test_the_fitter_parent_leads_only_a_crossover():
    parents = Parents(np.array([0, 0, 1]), np.array([1, 1, 0]), np.zeros(3, bool))
    fitter, other = parents.by_fitness(np.array([1.0, 2.0]), np.array([True, False, True]))
    assert (fitter.tolist(), other.tolist()) == ([1, 0, 1], [0, 1, 0])
