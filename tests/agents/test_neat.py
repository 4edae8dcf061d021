import tracemalloc

import numpy as np
import pytest

from nearglue.agents.link_genes import LinkGenes
from nearglue.agents.neat_operators import Innovations, add_link, add_node, cross, mutate_weights

from plain_networks import compiled_outputs, drifted, graph_outputs, plain_spec, raw_outputs, started


def genomes(weights_by_innovation, count=1, disabled=()):
    """Copies of one genome, whose link i runs from node i to node 99."""
    rows = [
        (genome, number, number, 99, 0, 1, weight, number not in disabled)
        for genome in range(count)
        for number, weight in weights_by_innovation.items()
    ]
    return LinkGenes.from_table(np.array(rows, float))


def children(fitter, other, averaged=False, tied=False, crossed=True):
    count = fitter.genome[-1] + 1
    flags = (np.full(count, flag) for flag in (crossed, averaged, tied))
    return cross(fitter, other, *flags, np.random.default_rng(0))


def test_the_distance_by_hand():
    one, other = {1: 0.5, 2: 1.0, 3: 0, 4: 0, 8: -1.0}, {1: 1.5, 2: 1.0, 5: 0, 8: 1.0, 9: 0, 10: 0}
    for first, second in (one, other), (other, one):  # 2 excess genes, 3 disjoint, and differences of 1, 0 and 2
        population, representative = genomes(first, 2, disabled=[1]), genomes(second)
        assert population.distances(representative, 100, 10, 0.4, False) == pytest.approx([230.4] * 2)
        assert population.distances(representative, 100, 10, 0.4, True) == pytest.approx([230 / 6 + 0.4] * 2)
        assert population.distances(genomes(first), 1, 1, 1, False).tolist() == [0, 0]


def test_crossover_by_hand():
    fitter, other = genomes({0: 1, 1: 1, 3: 1}, 2000), genomes({0: 3, 1: 3, 2: 3, 4: 3}, 2000, disabled=[1])
    picked = children(fitter, other)
    assert np.array_equal(picked.keys(), fitter.keys())
    assert set(picked.weight) == {1, 3}
    assert picked.weight.reshape(-1, 3).mean(axis=0) == pytest.approx([2, 2, 1], abs=0.07)
    assert picked.enabled.reshape(-1, 3).mean(axis=0) == pytest.approx([1, 0.25, 1], abs=0.03)
    assert (children(fitter, other, averaged=True).weight.reshape(-1, 3) == [2, 2, 1]).all()
    assert np.array_equal(children(other, fitter, tied=True, crossed=False).table(), other.table())
    shares = np.bincount(children(fitter, other, tied=True).innovation) / 2000
    assert shares == pytest.approx([1, 1, 0.5, 0.5, 0.5], abs=0.04)


def test_a_link_that_arose_twice_is_inherited_once():
    fitter, other = genomes({0: 1, 1: 1}, 200), genomes({0: 1, 2: 1}, 200)
    child = children(fitter, other._replace(source=fitter.source), tied=True)
    assert set(np.bincount(child.genome)) == {1, 2}


def test_memory_in_crossover_grows_linearly():
    def peak(size):
        fitter, other = (genomes(dict.fromkeys(range(0, step * size, step), 1.0), 2) for step in (2, 3))
        tracemalloc.start()
        try:
            children(fitter, other, tied=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 5 < peak(10_000) / peak(1_000) < 12


def test_weights_are_perturbed_or_sometimes_redrawn_within_the_limit():
    genes = genomes(dict.fromkeys(range(3000), 7.5), 2)
    mutated, kept = mutate_weights(genes, np.array([True, False]), 1, 8, np.random.default_rng(0)).weight.reshape(2, -1)
    assert (kept == 7.5).all()
    assert np.histogram(mutated, [-1, 1, 6.5, 8, 8])[0] / 3000 == pytest.approx([0.1, 0, 0.675, 0.225], abs=0.03)


def test_the_same_split_in_two_genomes_of_one_generation_gets_the_same_numbers():
    learner = started("neat", plain_spec(2, raw_outputs(1)), population=60, p_add_unit=1, p_mutate=1)
    genes, by_split = drifted(learner, 1)._genes, {}
    for genome in range(60):
        own = genes.rows(genes.span(genome))
        if len(own.genome) == 5:
            (split,) = own.innovation[~own.enabled]
            by_split.setdefault(split, set()).add((*own.innovation[3:], own.target[3]))
            assert (own.source[3], own.source[4], own.target[4]) == (own.source[split], own.target[3], 3)
            assert own.weight[3:].tolist() == [1, own.weight[split]]
    assert sorted(map(list, by_split.values())) == [[(3, 4, 4)], [(5, 6, 5)]]


def test_a_split_in_a_later_generation_gets_new_numbers():
    random, first = np.random.default_rng(0), Innovations(1, 100)
    earlier = add_node(genomes({0: 1}), 50, first, random)
    later = add_node(genomes({0: 1}), 50, Innovations(first.next_innovation, first.next_node), random)
    assert [gene[1:4] for gene in earlier + later] == [(1, 0, 100), (2, 100, 99), (3, 0, 101), (4, 101, 99)]


@pytest.mark.parametrize(("recurrent", "possible"), [(False, {(1, 100)}), (True, {(99, 99), (99, 100), (100, 100)})])
def test_a_new_link_joins_unjoined_nodes_in_the_direction_asked_for(recurrent, possible):
    random, innovations, own = np.random.default_rng(0), Innovations(2, 100), genomes({0: 1, 1: 1})
    own = LinkGenes.joined(own, LinkGenes.from_table(np.array(add_node(own, 1, innovations, random), float)))
    added = {gene[1:4] for _ in range(100) for gene in add_link(own, innovations, 0.5, recurrent, random)}
    assert {gene[1:] for gene in added} == possible
    assert len({gene[0] for gene in added}) == len(added) == len(possible)


@pytest.mark.parametrize("p_recurrent", [0, 0.4])
def test_genomes_mutated_hundreds_of_times_match_a_plain_evaluator(p_recurrent):
    spec, random = plain_spec(2, raw_outputs(2)), np.random.default_rng(0)
    settings = {"p_add_unit": 0.1, "p_add_link": 0.4, "max_units": 12, "weight_limit": 1, "weight_power": 0.5}
    learner = started("neat", spec, population=10, p_recurrent=p_recurrent, **settings)
    inputs, remembers = random.uniform(-1, 1, (10, 2)), False
    for generation in range(500):
        population = learner.ask()
        for genome in range(10) if generation % 50 == 49 else ():
            own = learner._genes.rows(learner._genes.span(genome))
            assert len(set(zip(own.source, own.target, strict=True))) == len(own.source)
            outputs = compiled_outputs(population.member(genome), spec, inputs)
            np.testing.assert_allclose((outputs + 1) / 2, graph_outputs(own, inputs, 2), atol=1e-9)
            remembers |= not np.array_equal(outputs[-1:], compiled_outputs(population.row(genome), spec, inputs[-1:]))
        figures = learner.tell(random.integers(4, size=10))  # with ties, so that both parents' genes mix
    assert figures["best_units"] >= 5
    assert remembers == (p_recurrent > 0)


def test_max_units_holds_when_tied_parents_pool_their_nodes():
    learner = started("neat", population=50, p_add_unit=0.5, max_units=3, species_threshold=np.inf, survival=1)
    for _ in range(40):
        learner.ask()
        learner.tell(np.zeros(50))
    genes = learner._genes
    assert max(learner._hidden_count(genes.rows(genes.span(genome))) for genome in range(50)) == 3


def test_the_papers_neat_has_no_bias_and_sees_inputs_from_0_to_1():
    spec = plain_spec(1, raw_outputs(1))
    learner = started("neat", spec, bias=False, unsigned_inputs=True)
    outputs = compiled_outputs(learner.ask().member(0), spec, [[-1.0], [1.0]])
    assert outputs[:, 0] == pytest.approx([0, np.tanh(2.45 * learner._genes.weight[0])])


@pytest.mark.parametrize(("c_weight", "thresholds"), [(0, [0.4, 0.3, 0.3]), (1000, [1.0, 1.3])])
def test_the_threshold_moves_towards_the_target_number_of_species(c_weight, thresholds):
    distance = {"c_weight": c_weight, "c_excess": 0, "c_disjoint": 0}
    learner = started("neat", population=20, target_species=2, species_threshold=0.7, **distance)
    assert [drifted(learner, 1).state()["threshold"] for _ in thresholds] == pytest.approx(thresholds)


@pytest.mark.parametrize(("limit", "breeding"), [("stagnation", 1), ("population_stagnation", 2)])
def test_stagnation_leaves_only_the_best_species_to_breed(limit, breeding):
    still = {"p_weight": 0, "p_add_unit": 0, "p_add_link": 0, "p_mutate": 1, "equal_shares": True}
    learner, counts = started("neat", population=6, species_threshold=0, **still, **{limit: 3}), []
    for _ in range(6):
        learner.ask()
        counts.append(learner.tell(learner._genes.weight[::9])["species"])
    assert counts == [6] * (3 + breeding) + [breeding] * (3 - breeding)
