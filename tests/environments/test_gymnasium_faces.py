import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from installed_game import quick_settings

import nearglue.environments  # noqa: F401
from nearglue import NearglueError, registry
from nearglue.env_side.loading import load_task

IDS = sorted(name for name in gymnasium.registry if name.startswith("nearglue/"))
COMPILED = [name for name in IDS if name != "nearglue/torcs-v0"]
CAR = "nearglue/mountain-car-v0"

# Gymnasium's advice on bounds does not hold for these tasks: a pole's speed has none.
pytestmark = pytest.mark.filterwarnings("error:.*WARN", "ignore:.*(infinity|symmetric and normalized)")


def test_every_task_has_an_id():
    assert CAR in IDS
    control = set(registry.names("task", within="nearglue.")) - {"mackey-glass", "mso", "lorenz"}
    assert set(IDS) == {f"nearglue/{name}-v0" for name in control}


@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes(name):
    with gymnasium.make(name, **quick_settings(name)) as env:
        check_env(env.unwrapped)
    assert gymnasium.spaces.flatten_space(env.observation_space).dtype == np.float64


@pytest.mark.parametrize("name", COMPILED)
def test_a_pickled_episode_goes_on_alike(name):
    env = gymnasium.make(name)
    action = env.action_space.sample(env.reset(seed=1)[1].get("action_mask"))
    assert data_equivalence(pickle.loads(pickle.dumps(env)).step(action), env.step(action), exact=True)


@pytest.mark.parametrize("name", COMPILED)
def test_the_compiled_vector_equals_gymnasiums_vector_of_single_tasks(name):
    ours, theirs = (gymnasium.make_vec(name, 3, mode, max_steps=12) for mode in ("vector_entry_point", "sync"))
    ours.action_space.seed(0)
    found, wanted, endings = ours.reset(seed=5), theirs.reset(seed=5), 0
    for _ in range(40):
        masks = found[-1].get("action_mask")
        actions = ours.action_space.sample(None if masks is None else tuple(masks))
        found, wanted = ours.step(actions), theirs.step(actions)
        assert found[0] in ours.observation_space
        assert found[-1].keys() == wanted[-1].keys()
        for one, other in zip(found, wanted, strict=True):
            for pair in [(one[key], other[key]) for key in one] if isinstance(one, dict) else [(one, other)]:
                np.testing.assert_allclose(*pair, rtol=1e-9, atol=1e-12)
        endings += (found[2] | found[3]).sum()
    assert endings >= 9


def test_the_raw_state_can_be_set_and_seen():
    observation, info = gymnasium.make("nearglue/mountain-car-no-velocity-v0").reset(options={"state": [0.1, 0.02]})
    assert (observation.tolist(), info["state"].tolist()) == ([0.1], [0.1, 0.02])


def test_a_vector_resets_chosen_copies_to_chosen_states():
    vector = gymnasium.make_vec(CAR, 2)
    before = vector.reset(seed=np.int64(0))[0]
    after = vector.reset(options={"reset_mask": np.array([False, True]), "state": [0.1, 0.02]})[0]
    assert after.tolist() == [before[0].tolist(), [0.1, 0.02]]
    with pytest.raises(NearglueError, match=r"state must have shape \[2\], not \[3\]"):
        vector.reset(options={"state": [0, 0, 0]})


def test_a_longer_step_cap_reaches_a_task_that_is_named_by_its_id():
    assert load_task(f"gym:{CAR}", {"max_steps": 5000}).task.unwrapped.rules.max_steps == 5000


def test_misuse_is_explained():
    with pytest.raises(NearglueError, match=r"nearest valid name is 'env\.variant'"):
        gymnasium.make(CAR, varient="paper")
    with pytest.raises(TypeError, match="no render mode 'ansi' here, only 'rgb_array'"):
        gymnasium.make(CAR, render_mode="ansi")
    env = gymnasium.make(CAR, max_steps=1).unwrapped
    env.reset()
    with pytest.raises(NearglueError, match="the action 3 is not in Discrete"):
        env.step(3)
    assert any(env.step(0)[2:4])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
