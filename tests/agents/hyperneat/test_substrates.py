import json
import runpy
from math import tanh

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import NearglueError, TaskSpec
from nearglue.agent_side.loading import load_agent
from nearglue.agents.hyperneat.cppn_code import BIAS, X1, X2, Y1, Y2
from nearglue.agents.hyperneat.wiring import FIRST_PATTERN

from plain_networks import drifted, plain_spec, raw_outputs, started
from processes import ROOT
from small_cppns import GROWING, genes, links_of, plain_outputs

IN, OUT = {"name": "in", "shape": [1, 2]}, {"name": "out", "shape": [1, 3]}
DIRECT = {"inputs": [IN], "outputs": [OUT], "links": [{"source": "in", "target": "out"}]}
HUGE = {"name": "huge", "shape": [2000, 1000]}


def built(spec, *links, **settings):
    return started("hyperneat", spec, population=1, founders=genes(*links), **settings).ask()


def test_weights_follow_the_cppn_past_its_threshold_and_are_clipped():
    links = links_of(built(plain_spec(), (X1, FIRST_PATTERN, 0.6), (X2, FIRST_PATTERN, 0.5), substrate=DIRECT))
    assert links == pytest.approx({(0, 2): -3, (0, 3): -1.5, (1, 3): 1.5, (1, 4): 3})


def test_local_fields_hold_exactly_the_near_neurons():
    sheets = {"inputs": [{"name": "in", "shape": [5, 9]}], "outputs": [{"name": "out", "shape": [3, 3]}]}
    substrate = sheets | {"links": [{"source": "in", "target": "out", "radius": [0.25, 0.5]}]}
    links = links_of(built(plain_spec(45, raw_outputs(9)), (BIAS, FIRST_PATTERN, 1), substrate=substrate))
    near = [(s, t) for s in range(45) for t in range(9) if max(abs(s % 9 - t % 3 * 4), abs(s // 9 - t // 3 * 2)) <= 1]
    assert set(links) == {(source, 45 + target) for source, target in near}


def test_a_sheet_updates_at_once_with_its_biases_gains_and_recurrent_links():
    ends = ("in", "mid"), ("mid", "mid"), ("mid", "out")
    substrate = {
        "inputs": [{"name": "in", "points": [[0, 0]]}],
        "hidden": [{"name": "mid", "shape": [1, 2]}],
        "outputs": [{"name": "out", "points": [[0, 0]]}],
        "links": [{"source": source, "target": target} for source, target in ends],
    }
    cppn = [(BIAS, FIRST_PATTERN + number, 1) for number in range(3)] + [(X2, FIRST_PATTERN + 3, 0.25)]
    network = built(plain_spec(1, raw_outputs(1)), *cppn, substrate=substrate, max_weight=1)
    first = (tanh(0.5 - 0.25) + tanh(0.5 + 0.25)) / 2**0.5
    second = (tanh(0.1 + first - 0.25) + tanh(0.1 + first + 0.25)) / 2**0.5
    assert plain_outputs(network, [[0.5], [0.1]], 1)[:, 0] == pytest.approx([tanh(first), tanh(second)])


@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 3), (3, 4, 6)])
def test_an_image_inside_other_spaces_becomes_a_sheet_for_each_plane(shape):
    space = spaces.Tuple([spaces.Discrete(2), spaces.Dict(camera=spaces.Box(0, 1, shape))])
    cppn = [(node, FIRST_PATTERN + 1, weight) for node, weight in ((X1, 0.1), (Y1, 0.3), (BIAS, 0.5))]
    links = links_of(built(TaskSpec(space, raw_outputs(1)), *cppn, hidden=0, link_threshold=0, max_weight=1))
    image = np.array([links.get((2 + pixel, 2 + np.prod(shape)), 0) for pixel in range(np.prod(shape))]).reshape(shape)
    plane = {(4, 6): image, (4, 6, 3): image[..., 0], (3, 4, 6): image[0]}[shape]
    np.testing.assert_allclose(plane, 0.5 + 0.1 * np.linspace(-1, 1, 6) + 0.3 * np.linspace(-1, 1, 4)[:, None])
    assert len(links) == 24


@pytest.mark.parametrize("agent", ["hyperneat", "es-hyperneat"])
@pytest.mark.parametrize(
    "observations", [spaces.Box(0, 255, (9, 5, 3)), spaces.Box(0, 1, (2,) * 4), spaces.Discrete(1)]
)
@pytest.mark.parametrize("actions", [spaces.MultiDiscrete([2, 3]), raw_outputs(9)])
def test_a_layout_follows_from_any_spaces(agent, observations, actions):
    spec = TaskSpec(observations, actions)
    population = drifted(started(agent, spec, population=8, plasticity="cppn", **GROWING), 3).ask()
    inputs = np.random.default_rng(0).uniform(-1, 1, (2, spec.observations.width))
    outputs = np.array([plain_outputs(population.member(index), inputs, spec.actions.width) for index in range(8)])
    assert np.isfinite(outputs).all()
    assert outputs.std() > 0


@pytest.mark.parametrize(("depths", "iterations"), [((1, 2), 0), ((2, 3), 1), ((2, 4), 3)])
def test_the_quadtree_search_builds_what_the_plain_one_builds(depths, iterations):
    plain = runpy.run_path(str(ROOT / "benchmarks/plain_es_hyperneat.py"))["Network"]
    starts, ends = [(-1.0, -1.0), (0.1, -0.9), (0.8, -1.0)], [(-0.4, 1.0), (0.6, 1.0)]
    substrate = {"inputs": [{"name": "in", "points": starts}], "outputs": [{"name": "out", "points": ends}]}
    settings = {"substrate": substrate, "biases": False, "scaled_sums": False, "iterations": iterations, **GROWING}
    settings |= {"initial_depth": depths[0], "max_depth": depths[1], "population": 20}
    learner = drifted(started("es-hyperneat", plain_spec(3, raw_outputs(2)), **settings), 12)
    table, inputs, sizes = learner.state()["genomes"]["genes"], np.random.default_rng(0).uniform(-1, 1, (3, 3)), []
    for index in range(20):
        theirs, ours = (
            plain(table[table[:, 0] == index], starts, ends, *depths, iterations),
            learner.ask().member(index),
        )
        sizes.append(sum(len(links) for layer in theirs.layers for _, links in layer))
        assert len(links_of(ours)) == sizes[-1]
        np.testing.assert_allclose(plain_outputs(ours, inputs, 2), [*map(theirs.activate, inputs)], atol=1e-9)
    assert max(sizes) > 10 * iterations + 5


@pytest.mark.parametrize(
    ("agent", "settings", "words"),
    [
        (
            "hyperneat",
            {"substrate": DIRECT | {"inputs": [IN | {"shape": [1, 3]}]}},
            "needs 3 inputs, and the task has 2",
        ),
        ("hyperneat", {"substrate": DIRECT | {"outputs": [OUT | {"shape": [2, 2]}]}}, "4 output neurons"),
        ("hyperneat", {"substrate": DIRECT | {"inputs": [IN, IN | {"name": "b", "start": 0}]}}, "shares an input"),
        ("hyperneat", {"substrate": DIRECT | {"hidden": [IN]}}, "name of its own"),
        ("hyperneat", {"substrate": DIRECT | {"inputs": [{"name": "in"}]}}, "either a shape or points"),
        ("hyperneat", {"substrate": DIRECT | {"outputs": [OUT | {"stride": 2}]}}, "no start or stride"),
        ("hyperneat", {"substrate": DIRECT | {"links": []}}, "no links into its sheet 'out'"),
        ("hyperneat", {"substrate": DIRECT | {"links": [{"source": "inn", "target": "out"}]}}, "nearest.*'in'"),
        ("hyperneat", {"substrate": DIRECT | {"links": [{"source": "out", "target": "in"}]}}, "links: 'in'"),
        ("hyperneat", {"substrate": DIRECT | {"hiden": []}}, r"agent\.substrate\.hiden"),
        ("hyperneat", {"substrate": "grid"}, r"agent\.substrate"),
        (
            "hyperneat",
            {"substrate": DIRECT | {"hidden": [HUGE | {"shape": [10**5] * 2}]}},
            "at most 16,777,216 neurons",
        ),
        (
            "hyperneat",
            {"substrate": DIRECT | {"hidden": [HUGE], "links": [{"source": "huge", "target": "huge"}]}},
            "local fields",
        ),
        ("hyperneat", {"hidden": 1000}, r"lower agent\.population"),
        ("hyperneat", {"plasticity": "oja"}, "'hebb'"),
        ("hyperneat", {"history_window": 1}, "history_window"),
        ("hyperneat", {"founders": [[0, 1]]}, r"agent\.founders"),
        ("hyperneat", {"founders": genes((X1, FIRST_PATTERN, np.nan))}, "must be finite"),
        ("hyperneat", {"founders": genes((X1, 999, 1))}, "outputs that this substrate has"),
        ("hyperneat", {"founders": genes((X1, Y2, 1))}, "outputs that this substrate has"),
        ("hyperneat", {"founders": genes((X1, FIRST_PATTERN, 1)) * 2}, "any gene twice"),
        ("es-hyperneat", {"substrate": DIRECT}, "only inputs and outputs"),
        ("es-hyperneat", {"initial_depth": 4}, r"above agent\.max_depth"),
    ],
)
def test_a_mistake_gets_one_line(agent, settings, words):
    with pytest.raises(NearglueError, match=words) as refusal:  # noqa: PT012
        learner = load_agent(agent, json.loads(json.dumps(settings))).agent
        learner.init(plain_spec())
        learner.ask()
    assert "\n" not in str(refusal.value)
