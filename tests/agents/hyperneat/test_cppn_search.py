from dataclasses import replace

import numpy as np
import pytest

from nearglue import Policy
from nearglue.agents.hyperneat import rows
from nearglue.agents.hyperneat.cppn_code import BIAS, X2
from nearglue.agents.hyperneat.cppn_genes import FIRST_HIDDEN
from nearglue.agents.hyperneat.wiring import FIRST_PATTERN
from nearglue.agents.link_genes import LinkGenes

from plain_networks import compiled_outputs, drifted, plain_spec, raw_outputs, started
from small_cppns import genes, links_of

CLONING = {"p_mutate": 1, "p_weight": 0, "p_add_unit": 0, "p_add_link": 0, "species_threshold": 1e6}
OUTPUT_BIASES = FIRST_PATTERN + 1  # without hidden neurons, and for one column of actions


def genes_of(learner):
    return LinkGenes.from_table(learner.state()["genomes"]["genes"])


def weights_by_genome(learner):
    return genes_of(learner).weight.reshape(learner.population, -1)


@pytest.mark.parametrize(
    ("lead", "compiled", "chosen"), [(1e-7, True, {0, 1, 2}), (0.01, True, {2}), (1e-7, False, {2})]
)
def test_a_lead_as_small_as_a_rounding_error_wins_nothing_in_a_float32_search(lead, compiled, chosen):
    spec = replace(plain_spec(), compiled=compiled)
    population = started("hyperneat", spec, population=1, hidden=0, founders=genes((X2, OUTPUT_BIASES, lead))).ask()
    searching, deployed = Policy(population, spec), Policy(population.member(0), spec)
    assert {int(searching.act([0, 0])) for _ in range(50)} == chosen
    assert {int(deployed.act([0, 0])) for _ in range(50)} == {2}


@pytest.mark.parametrize(("biases", "summed"), [(True, 1.5), (0.2, 0.1), (False, 0)])
def test_biases_have_their_own_limit_and_controls_get_no_noise(biases, summed):
    spec, cppn = replace(plain_spec(1, raw_outputs(1)), compiled=True), genes((BIAS, OUTPUT_BIASES, 0.5))
    population = started("hyperneat", spec, population=1, hidden=0, biases=biases, choice_noise=1, founders=cppn).ask()
    np.testing.assert_allclose(compiled_outputs(population, spec, np.zeros((5, 1))), np.tanh(summed))


def test_a_wave_is_a_steep_sine_between_all_inputs_and_outputs():
    settings = {"population": 1, "hidden": 0, "biases": False, "link_threshold": 0, "max_weight": 1, "weight_limit": 30}
    learner = started("hyperneat", waves=2, **settings)
    own = genes_of(learner)
    assert np.abs(own.weight[own.target >= FIRST_HIDDEN]).max() > 10
    for (source, target), weight in links_of(learner.ask()).items():
        inputs = np.array([2 * source - 1, target - 3, 1])  # x1, x2 and the bias
        waves = [np.sin(own.weight[own.target == node] @ inputs) for node in (FIRST_HIDDEN, FIRST_HIDDEN + 5)]
        assert weight == pytest.approx(np.clip(own.weight[own.target == FIRST_PATTERN] @ [*inputs, *waves], -1, 1))
    assert learner.ask().weights[0, rows.LINKS] == 6


def test_a_new_wave_replaces_one_and_leaves_the_other_genes():
    learner = started("hyperneat", population=30, waves=3, p_new_wave=1, survival=0, **CLONING | {"p_weight": 1})
    parent, replaced = genes_of(learner).copies(np.array([0])), set()
    learner.ask()
    learner.tell(-np.arange(30))
    for child in weights_by_genome(learner)[1:]:
        changed = child != parent.weight
        (node,) = set(np.maximum(parent.source, parent.target)[changed])
        assert np.array_equal(changed, (parent.source == node) | (parent.target == node))
        replaced.add(node)
    assert len(replaced) == 3


def test_a_state_from_before_waves_breeds_without_them():
    old = drifted(started("es-hyperneat", population=10, waves=0, p_add_unit=0.5), 3)
    state, new = old.state(), started("es-hyperneat", population=10, p_add_unit=0.5)
    del state["genomes"]["waves"]
    new.restore(state)
    again = replace(new)
    again.init(plain_spec())
    again.restore(new.state())
    assert np.array_equal(drifted(again, 3).ask().weights, drifted(old, 3).ask().weights)


@pytest.mark.parametrize(("width", "parents"), [(0, {99, 98, 97}), (10, {99, 89, 79})])
def test_only_the_best_of_each_band_of_fitness_breeds(width, parents):
    learner = started("hyperneat", population=100, survival=0.03, tie_width=width, **CLONING)
    before = weights_by_genome(learner)[:, 0].tolist()
    learner.ask()
    learner.tell(np.arange(100))
    assert {before.index(weight) for weight in weights_by_genome(learner)[:, 0]} == parents


def test_a_stuck_search_restarts_and_still_offers_its_fittest():
    learner = started("hyperneat", population=10, restart=True, population_stagnation=3, survival=0, **CLONING)
    best, varieties = weights_by_genome(learner)[0], []
    for record in 1, 1, 2, 2, 2, 2:
        learner.ask()
        learner.tell(record - np.arange(10))
        varieties.append(len(np.unique(weights_by_genome(learner), axis=0)))
    assert varieties == [1, 1, 1, 1, 1, 10]
    assert best[0] not in weights_by_genome(learner)
    assert np.array_equal(LinkGenes.from_table(learner.state()["genomes"]["fittest"]).weight[: len(best)], best)
