import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from nearglue import Controller, NearglueError
from nearglue.experiments import run

from user_code import Follower, Masked, OnlyOne, Sampler, Signs, Strict

LEAVES = {
    "box": spaces.Box(np.float32([[-1, 0], [2, -np.inf]]), np.float32([[0.07, np.inf], [2, np.inf]])),
    "integers": spaces.Box(0, 255, (2,), np.uint8),
    "discrete": spaces.Discrete(3, start=-1),
    "multi-discrete": spaces.MultiDiscrete([2, 3], start=[1, -2]),
    "multi-binary": spaces.MultiBinary(3),
}
SPACES = LEAVES | {"nested": spaces.Dict(z=spaces.Tuple(LEAVES.values()), a=spaces.Dict(b=spaces.Discrete(2)))}


def short_run(task, agent="near", settings=None, generations=2, coupling="local"):
    small = {"agent.population": 20} if agent == "near" else {}
    return run(task, agent, settings=small | (settings or {}), generations=generations, coupling=coupling)


@pytest.fixture
def registered(monkeypatch):
    def register(entry_point, **options):
        spec = gymnasium.envs.registration.EnvSpec("Mine-v0", entry_point, **options)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return "gym:Mine-v0"

    return register


@pytest.mark.parametrize("agent", ["near", Sampler])
@pytest.mark.parametrize("name", SPACES)
def test_every_space_serves_for_observations_and_actions(registered, name, agent):
    task = registered(Strict, kwargs={"observation_space": SPACES[name], "action_space": SPACES[name]})
    assert short_run(task, agent).score == 5


def test_nested_spaces_cross_processes():
    assert short_run(lambda: Strict(SPACES["nested"], SPACES["nested"]), coupling="step").score == 5


@pytest.mark.parametrize("bound", [np.inf, float(np.finfo(np.float32).max), 1e12])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0.0), (1e6, 0.0), (1.0, 5000.0)])
def test_badly_scaled_observations_need_no_setting(bound, scale, offset):
    class Loose(Signs):
        observation_space = spaces.Box(-bound, bound, (1,), np.float64)

    assert short_run(Loose, settings={"env.scale": scale, "env.offset": offset}, generations=15).score > 9.5


@pytest.mark.parametrize("agent", ["near", "random", Sampler])
def test_masks_are_obeyed(agent):
    assert 4 < short_run(Masked, agent).score < 6  # the mask leaves no choice


def test_taxis_own_mask_rules_out_its_fines():
    taxi = max(name for name in gymnasium.registry if name.startswith("Taxi-"))
    assert short_run(f"gym:{taxi}", "random", {"env.max_steps": 20}).score >= -20


def test_one_lane_serves_a_simulator_with_one_instance_and_changes_no_result():
    with pytest.raises(RuntimeError, match="in use"):
        short_run(OnlyOne)
    alone, many = short_run(OnlyOne, settings={"env.lanes": 1}), short_run(Signs)
    assert (alone.run_dir / "history.csv").read_text() == (many.run_dir / "history.csv").read_text()
    assert not OnlyOne.in_use


def test_a_class_may_declare_its_own_lane_limit():
    class Declared(OnlyOne):
        max_lanes = 1

    assert short_run(Declared, settings={"env.lanes": 8}).score > 9


@pytest.mark.parametrize(("limit", "cap", "ending"), [(4, None, (4, False, True)), (4, 50, (10, True, False))])
def test_termination_and_truncation_stay_apart(registered, limit, cap, ending):
    with Controller(registered(Signs, max_episode_steps=limit), Follower, coupling="local") as controller:
        controller.init(env_settings={"max_steps": cap})
        last = controller.episode()
    assert (last.steps, last.terminated, last.truncated) == ending


def test_near_reaches_cart_poles_own_threshold():
    result = run("gym:CartPole-v1", generations=20)
    assert (result.stop, result.solved) == ("target", True)
    assert result.score >= 475


def test_near_learns_a_popgym_memory_task():
    task = "gym:popgym:popgym-PositionOnlyCartPoleEasy-v0"
    assert short_run(task, "random").score < 0.2
    assert run(task, target=0.8, generations=40, coupling="local").score > 0.7


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("CartPole-v1", "write gym:CartPole-v1"),
        ("gym:Cartpole-v1", "nearest valid name is 'gym:CartPole-v1'.*gym:PACKAGE:ID"),
        ("gym:absent_package:Task-v0", "no module named 'absent_package'"),
        ("gym:Mine-v0", "Mine-v0 cannot be loaded: No module named 'absent_simulator'"),
    ],
)
def test_a_wrong_id_is_explained(registered, task, message):
    registered("absent_simulator:Task")
    with pytest.raises(NearglueError, match=message):
        short_run(task)
