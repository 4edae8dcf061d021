"""Whole searches, kept small."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from nearglue import Controller
from nearglue.experiments import run

from plain_networks import LEARNERS, VALUE_LEARNERS


class Signposts(gymnasium.Env):
    """Six signs, each of which pays for one of three actions. Random play returns 2."""

    observation_space, action_space = spaces.Box(-1, 1, (2,), np.float64), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 6
        return self.next_sign(), {}

    def step(self, action):
        self.left, reward = self.left - 1, float(action == self.wanted)
        return self.next_sign(), reward, not self.left, False, {}

    def next_sign(self):
        self.wanted = self.np_random.integers(3)
        return np.array([(1.0, 0.0), (-0.5, 0.9), (-0.5, -0.9)][self.wanted])


def settings_for(agent):
    if agent not in VALUE_LEARNERS:
        return {"population": 30, "episodes": 3}
    by_value = {"alpha": 0.1, "gamma": 0, "epsilon": 0.3, "episodes": 30}
    return by_value if agent in ("fourier", "tile-coding") else by_value | {"population": 3}


def generations_for(agent):
    """An indirect encoding is slow to fit three unrelated cases."""
    return 50 if "hyperneat" in agent else 15


@pytest.mark.parametrize("agent", [agent for agent in LEARNERS if agent != "random"])
def test_learning_on_a_python_task(agent):
    settings = {f"agent.{name}": value for name, value in settings_for(agent).items()}
    assert run(Signposts, agent, settings=settings, generations=generations_for(agent), coupling="local").score > 5.5


@pytest.mark.parametrize("agent", [agent for agent in LEARNERS if agent != "random"])
def test_learning_under_start_step_and_end(agent):
    with Controller(Signposts, agent, coupling="local") as glue:
        glue.init(agent_settings=settings_for(agent))
        for _ in range(90 * (generations_for(agent) if agent not in VALUE_LEARNERS else 2)):
            glue.episode()
        assert glue.score().score > 5.5


def test_the_random_agent_plays_at_random():
    result = run(Signposts, "random", generations=1, coupling="local")
    assert result.score == pytest.approx(2, abs=4 * result.score_error)


@pytest.mark.parametrize("task", ["single-pole", "double-pole"])
def test_near_ps_balances_upright_poles(task):
    result = run(task, "near-ps", coupling="local")
    assert (result.solved, result.score) == (True, 100_000)


@pytest.mark.parametrize("seed", range(3))
def test_neat_solves_xor_with_a_hidden_node(seed):
    result = run("xor", "neat", seed=seed, coupling="local")
    assert (result.solved, result.score) == (True, 4)
    champion = result.champion()
    assert [champion.act(case)[0] > 0.5 for case in ([0, 0], [0, 1], [1, 0], [1, 1])] == [False, True, True, False]


@pytest.mark.parametrize(("agent", "generations"), [("near-ps", 20), ("near-td-l", 20), ("tile-coding", 10)])
def test_mountain_car(agent, generations):
    assert run("mountain-car", agent, generations=generations, coupling="local").score > -56
