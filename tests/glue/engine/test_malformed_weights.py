"""Kernels do not check their indices, so whatever would make one stray must be refused before it runs."""

from dataclasses import replace

import numpy as np
import pytest

from nearglue import NearglueError, Policy, TaskSpec
from nearglue.agents import esn, fourier, graph_network, tile_coding
from nearglue.engine import actor, rollout
from nearglue.jobs import Job
from nearglue.task_env import registered_task

from plain_networks import started

TASK = registered_task("mountain-car")
SPEC = TaskSpec(TASK.observation_space, TASK.action_space, TASK.rules)
FIRST_LINK = graph_network.HEADER + 3
INDEXING_COLUMNS = {
    "near-td-l": [esn.UNITS, esn.ROOM],
    "neat-q": [graph_network.OUTPUTS, graph_network.SLOTS, graph_network.LINKS, FIRST_LINK, FIRST_LINK + 1],
    "fourier": [fourier.FEATURES],
    "tile-coding": [tile_coding.TILINGS, tile_coding.TILES, tile_coding.SIZE],
}


@pytest.fixture(autouse=True)
def _no_kernels(monkeypatch):
    for module in actor, rollout:
        monkeypatch.setattr(module, "compile_kernel", lambda *_: lambda *_: pytest.fail("a kernel ran"))
    monkeypatch.setattr(actor, "_kernel", actor._kernel.__wrapped__)


def assert_refused(population, words):
    with pytest.raises(NearglueError, match=words):
        rollout.RolloutEngine(TASK, 1).play(Job(population, np.zeros((len(population), 1), np.uint32), 5, True))
    with pytest.raises(NearglueError, match=words):
        Policy(population, SPEC).act([0.0, 0.0])


@pytest.mark.parametrize("agent", INDEXING_COLUMNS)
@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.filterwarnings("error")
def test_sizes_and_indices_out_of_range(agent, learns):
    sound = started(agent, SPEC).ask()
    sound = replace(sound, weights=sound.weights[[0, 0]], learning=sound.learning if learns else None)
    assert sound.checked_memory_size(2, 3) > 0
    for column in INDEXING_COLUMNS[agent]:
        for row in (0, 1):
            for value in (-1, 1e6, 1e300, np.inf, np.nan):
                weights = sound.weights.copy()
                weights[row, column] = value
                assert_refused(replace(sound, weights=weights), "these weights are no")
    for length in (0, 1, 3, sound.weights.shape[1] - 1):
        assert_refused(replace(sound, weights=sound.weights[:, :length]), "these weights are no")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"kind": "ens"}, "unknown policy"),
        ({"kind": "os:system"}, "unknown policy"),
        ({"kind": "random", "learning": np.zeros(5)}, "does not learn"),
        ({"learning": np.zeros(4)}, r"learning must have shape \[5\]"),
        ({"weights": np.zeros(16)}, "weights must have shape"),
        ({"weights": np.zeros((0, 16))}, "from 1 to|at least one network"),
        ({"input_ranges": np.array([[0.0, 1.0]])}, "input_ranges must have shape"),
        ({"input_ranges": np.array([[0.0, 1.0], [1.0, 1.0]])}, "low end below"),
        ({"input_ranges": np.array([[0.0, 1.0], [np.nan, 1.0]])}, "low end below"),
    ],
)
def test_other_parts_of_a_population(changes, words):
    assert_refused(replace(started("near-ps", SPEC, population=2).ask(), **changes), words)


@pytest.mark.parametrize("shape", [(3, 2), (2, 3), (2,)])
def test_starts_of_the_wrong_shape(shape):
    job = Job(started("random", SPEC).ask(), np.zeros((1, 2), np.uint32), 5, True, np.zeros(shape))
    with pytest.raises(NearglueError, match=r"starts must have shape \[2, 2\]"):
        rollout.RolloutEngine(TASK, 1).play(job)
