import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearglue.agents.crossover_choice import chance_of_largest, updated_strengths
from nearglue.agents.near_operators import FITTEST, LARGEST, NO_CROSSOVER, Plan, Rates, breed, mutate, repair_density
from nearglue.agents.reservoirs import Reservoirs

INPUTS, OUTPUTS = 2, 3
NO_CHANGE = Rates(0.25, 0, 0, 0, 0, 0, 0, max_units=50)


def filled(sizes, values, room=None):
    """Genomes whose weights all have one value each."""
    genomes = Reservoirs.blank(len(sizes), room or max(sizes) + 1, INPUTS, OUTPUTS)
    for i, (units, value) in enumerate(zip(sizes, values, strict=True)):
        genomes.units[i], genomes.density[i], genomes.radius[i] = units, 1.0, 0.6 + 0.1 * i
        genomes.w_in[i, :units] = genomes.w[i, :units, :units] = genomes.w_out[i, :, : INPUTS + units] = value
    return genomes


def mutants(count, units=3, value=4.0, **rates):
    genomes, random = filled([units] * count, [value] * count), np.random.default_rng(0)
    genomes.density[:], genomes.radius[:] = 0.5, 0.75
    for genome in range(count):
        mutate(genomes, genome, NO_CHANGE._replace(**rates), random)
    return genomes


def children_of(parents, count=1, crossover=NO_CROSSOVER, mutated=False, elite=False, rates=NO_CHANGE):
    """Genome 0 is the fitter parent."""
    children = Reservoirs.blank(count, parents.w.shape[1] + 1, INPUTS, OUTPUTS)
    plan = Plan(*(np.full(count, value) for value in (0, len(parents.units) - 1, crossover, mutated, elite)))
    breed(np.random.default_rng(0), parents, children, plan, rates)
    return children


def assert_spans(values, low, high):
    assert low <= values.min() < low + (high - low) / 20
    assert high >= values.max() > high - (high - low) / 20


def test_founders():
    genomes = Reservoirs.founded(400, 20, INPUTS, OUTPUTS, np.random.default_rng(0))
    for weights in genomes.w_in, genomes.w, genomes.w_out:
        assert_spans(weights, -1, 1)
    assert_spans(genomes.radius, 0.55, 0.99)
    assert_spans(genomes.density, 0.05, 1)
    assert genomes.traits()[:, 1] == pytest.approx(genomes.density, abs=0.1)


def test_dense_weights_are_perturbed_by_the_power():
    genomes = mutants(200, p_weight=0.8)
    for weights in genomes.w_in[:, :3], genomes.w_out[:, :, :5]:
        assert_spans(weights, 3.75, 4.25)
        assert np.mean(weights != 4) == pytest.approx(0.8, abs=0.04)


def test_a_replaced_readout_weight_has_the_readouts_scale_before_the_mutation():
    genomes = mutants(200, p_replace=0.5)
    for weights, scale in (genomes.w_in[:, :3], 1), (genomes.w_out[:, :, :5], 4):
        assert_spans(weights[weights != 4], -scale, scale)
        assert np.mean(weights != 4) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("sign", [1, -1])
def test_links_move_against_their_sum(sign):
    assert_spans(sign * mutants(50, value=sign * 4.0, p_weight=1).w[:, :3, :3], 3.75, 4)
    assert_spans(sign * mutants(200, units=1, value=sign * 4.0, p_replace=1).w[:, 0, 0], -1, 0)
    sums = mutants(50, units=10, value=sign * 0.01, p_replace=1).w.sum(axis=(1, 2))
    assert np.abs(sums).max() < 1.1  # a sum that was not kept up to date would end near 50


def test_absent_links_and_padding_stay_zero():
    genomes = filled([3], [1.0], room=5)
    genomes.w[0, 1] = 0
    before = [array != 0 for array in genomes]
    mutate(genomes, 0, NO_CHANGE._replace(p_weight=1, p_replace=0.5), np.random.default_rng(0))
    assert all(np.array_equal(array != 0, was) for array, was in zip(genomes, before, strict=True))


def test_a_step_past_the_bound_goes_part_of_the_way():
    genomes = mutants(100, p_weight=1, weight_power=1e12)
    assert_spans(genomes.w_in[:, :3], -100, 100)
    assert_spans(genomes.w[:, :3, :3], -100, 100)
    assert_spans(genomes.w_out[:, :, :5], -1e5, 1e5)
    assert np.abs(genomes.w_in).max() < 100


@pytest.mark.parametrize(
    ("gene", "start", "reach", "limits"), [("radius", 0.75, 0.1, (0.55, 0.99)), ("density", 0.5, 0.15, (0.05, 1))]
)
def test_radius_and_density_are_nudged_or_redrawn(gene, start, reach, limits):
    values = getattr(mutants(2000, units=1, **{f"p_{gene}": 1}), gene)
    assert_spans(values, *limits)
    near = 0.5 + 0.5 * 2 * reach / (limits[1] - limits[0])
    assert np.mean(np.abs(values - start) <= reach) == pytest.approx(near, abs=0.03)


def test_a_new_unit_listens_to_the_inputs_and_affects_nothing():
    genomes = mutants(100, p_add_unit=1)
    assert (genomes.units == 4).all()
    assert_spans(genomes.w_in[:, 3], -1, 1)
    assert not any(part.any() for part in (genomes.w[:, 3], genomes.w[:, :, 3], genomes.w_out[:, :, 5]))
    assert (mutants(5, p_add_unit=1, max_units=3).units == 3).all()


def test_a_new_link_takes_any_free_place_with_the_balancing_sign():
    added = mutants(300, units=2, p_add_unit=1, p_add_link=1).w - filled([2], [4.0]).w
    assert (np.count_nonzero(added, axis=(1, 2)) == 1).all()
    assert added.any(axis=0).tolist() == [[False, False, True], [False, False, True], [True, True, True]]
    assert_spans(added[added != 0], -1, 0)
    assert np.array_equal(mutants(1, p_add_link=1).w, mutants(1).w)


@pytest.mark.parametrize(
    ("crossover", "sizes", "units", "beyond"),
    [(FITTEST, (2, 4), 2, None), (FITTEST, (4, 2), 4, 1), (LARGEST, (2, 4), 4, 3), (LARGEST, (4, 2), 4, 1)],
)
def test_crossovers(crossover, sizes, units, beyond):
    children = children_of(filled(sizes, [1.0, 3.0]), 400, crossover)
    assert (children.units == units).all()
    assert (children.radius == 0.6).all()
    for name, overlap in {"w_in": (2, INPUTS), "w": (2, 2), "w_out": (OUTPUTS, INPUTS + 2)}.items():
        weights, inside = getattr(children, name), np.s_[:, : overlap[0], : overlap[1]]
        assert [np.mean(weights[inside] == value) for value in (1, 2, 3)] == pytest.approx([0.25, 0.5, 0.25], abs=0.04)
        expected = getattr(filled([units] * 400, [beyond or 0] * 400, room=6), name)
        expected[inside] = weights[inside]
        assert np.array_equal(weights, expected)


def test_a_link_of_one_parent_is_always_inherited_and_the_density_is_the_fitters():
    parents = filled([2, 2], [1.0, 3.0])
    parents.w[:, :2, :2], parents.density[:] = [[[5, 0], [0, 0]], [[0, 0], [7, 0]]], [0.5, 0.9]
    children = children_of(parents, 20, LARGEST)
    assert (children.w[:, :2, :2] == [[5, 0], [7, 0]]).all()
    assert (children.density == 0.5).all()


def test_only_an_elite_escapes_density_repair():
    parents = filled([4], [1.0])
    parents.density[0] = 0.25
    assert np.count_nonzero(children_of(parents, elite=True).w) == 16
    assert np.count_nonzero(children_of(parents).w) == 4


@pytest.mark.parametrize(
    ("units", "links", "density", "repaired"),
    [(3, 9, 0.51, 5), (3, 9, 0.49, 4), (3, 1, 0.51, 4), (3, 5, 0.51, 5), (2, 3, 0.1, 3), (1, 0, 1, 0), (1, 1, 0.1, 1)],
)
def test_density_repair_by_hand(units, links, density, repaired):
    w = (np.arange(units**2) < links).reshape(units, units) * 1.0
    repair_density(w, density, np.random.default_rng(0))
    assert np.count_nonzero(w) == repaired


@given(st.integers(2, 8), st.floats(0, 1), st.floats(0.05, 1), st.integers(0, 1000))
def test_density_repair_only_adds_or_only_removes(units, present, density, seed):
    random = np.random.default_rng(seed)
    before = random.uniform(-1, 1, (units, units)) * (random.random((units, units)) < present)
    after = before.copy()
    repair_density(after, density, random)
    changed = after != before
    assert not before[changed].any() or not after[changed].any()
    assert abs(np.count_nonzero(after) - density * units**2) < 1 or density * units**2 < 0.5


def test_the_adaptive_choice_by_hand():
    crossover = np.array([FITTEST, FITTEST, LARGEST, LARGEST, LARGEST, NO_CROSSOVER])
    fitness, of_parents = np.array([12.0, 1, 19, 10, -np.inf, 500]), np.full(6, 10.0)
    strengths = updated_strengths(np.ones(2), crossover, fitness, of_parents)  # the qualities are 2/2 and 9/3
    assert strengths == pytest.approx([0.5 * 0.25 + 0.5, 0.5 * 0.75 + 0.5])
    assert chance_of_largest(strengths) == pytest.approx(0.1 + 0.8 * 0.875 / 1.5)
    assert updated_strengths(strengths, crossover, of_parents, of_parents) == pytest.approx(0.25 + 0.5 * strengths)
    assert [chance_of_largest(np.array(pair)) for pair in ([1, 1], [1, 0], [0, 1])] == pytest.approx([0.5, 0.1, 0.9])
