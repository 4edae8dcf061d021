import numpy as np
import pytest
from task_faces import make, play

from nearglue import NearglueError, registry

from plain_networks import SERIES_TASKS

TASKS = [task for task in registry.names("task", within="nearglue.environments") if task not in SERIES_TASKS]


@pytest.mark.parametrize("task", [task for task in TASKS if task != "torcs"])
def test_the_paper_variants_compiled_lanes_play_what_python_plays(task):
    python, compiled = (make(face, task, variant="paper") for face in ("python", "compiled"))
    for seed in (0, 1, 2**32 - 1):
        python.action_space.seed(seed)
        actions = [python.action_space.sample() for _ in range(200)]
        one, other = play(python, actions, seed=seed), play(compiled, actions, seed=seed)
        np.testing.assert_allclose(one.states, other.states, rtol=0, atol=1e-9)
        np.testing.assert_allclose(one.observations, other.observations, rtol=0, atol=1e-9)
        assert one.within_space
        assert (one.rewards, one.terminated) == (other.rewards, other.terminated)
        assert one.fitness == pytest.approx(other.fitness)


@pytest.mark.parametrize("task", TASKS)
def test_a_wrong_variant_is_named(task):
    with pytest.raises(NearglueError, match=r"env\.variant.*'standard' or 'paper'"):
        make("python", task, variant="papre")
