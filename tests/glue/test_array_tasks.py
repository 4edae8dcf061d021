import numpy as np
import pytest
from gymnasium import spaces

from nearglue import ArrayTask, NearglueError, Rules, TaskEnv, uniform
from nearglue.experiments import check


def start(state, episode):
    state[1 + int(uniform(episode, 0) * 5.0)] = 1.0


def step(state, action, episode):
    """Walk over six cells to the one with a coin."""
    state[0] += 1.0 if action else -1.0
    return -1.0, state[1 + int(state[0])] > 0.0


def observe(state, observation, episode):
    for cell in range(6):
        observation[cell] = state[1 + cell] - (1.0 if cell == state[0] else 0.0)


def coins(**changes):
    parts = {
        "observation_space": spaces.Box(-1, 1, (2, 3)),
        "action_space": spaces.Discrete(2),
        "state_size": 7,
        "start": start,
        "step": step,
        "observe": observe,
        "mask": lambda state, episode: (state[0] > 0.0, state[0] < 5.0),
        "fitness": lambda state, total_reward, terminated, episode: total_reward - state[0],
        "rules": Rules(max_steps=8, input_ranges=[(-1, 1)] * 6),
    }
    return ArrayTask(**parts | changes)


def test_the_gymnasium_face_has_the_spaces_shape_and_a_copy_of_the_state():
    env = TaskEnv(coins())
    observation, info = env.reset(options={"state": [0, 0, 1, 0, 0, 0, 0]})
    assert (observation.tolist(), observation.dtype) == ([[-1, 1, 0], [0, 0, 0]], np.float32)
    _, reward, terminated, _, last = env.step(1)
    assert (reward, terminated, last["fitness"], last["state"][0], info["state"][0]) == (-1, True, -2, 1, 0)


def test_compiled_code_plays_what_python_plays():
    assert check(coins()).faults == []


def test_an_item_that_is_never_filled_is_a_fault():
    faults = check(coins(observe=lambda state, observation, episode: None)).faults
    assert "NaN" in faults[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_space": spaces.Dict(cell=spaces.Discrete(6))}, "needs a Box of observations"),
        ({"state_size": 0}, "state_size must be a whole number"),
        ({"step": lambda state, action, episode: (state, 0.0, False)}, r"step \(reward, terminated\) must return"),
    ],
)
def test_mistakes_are_explained(change, message):
    with pytest.raises(NearglueError, match=message):
        coins(**change)
