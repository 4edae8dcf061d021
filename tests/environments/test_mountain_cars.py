import math

import numpy as np
import pytest
from scipy import stats
from task_faces import assert_replays, make, mean_return, on_both_faces, play

from nearglue.task_env import registered_task

FLAT = -math.pi / 6  # the bottom of the valley, where gravity does not pull


@on_both_faces
@pytest.mark.parametrize("variant", ["standard", "paper"])
@pytest.mark.parametrize(
    ("task", "recorded", "seen"),
    [
        ("mountain-car", "mc2d", slice(None)),
        ("mountain-car-no-velocity", "mc2d", slice(1)),
        ("mountain-car-3d", "mc3d", slice(None)),
        ("mountain-car-3d-no-velocity", "mc3d", slice(2)),
    ],
)
def test_the_authors_recordings(reference, face, variant, task, recorded, seen):
    recording, env = reference("mountain_car.json"), make(face, task, variant=variant)
    cases = [case for case in recording["cases"] if case["task"] == recorded]
    assert cases
    for case in cases:
        assert_replays(play(env, case["actions"], case["start"]), case, recording["abs_tolerance"], seen)


@on_both_faces
@pytest.mark.parametrize(
    ("start", "action", "end", "reward"),
    [
        ((0, 0), 0, (-0.0035, -0.0035), -1),
        ((0, 0), 1, (-0.0025, -0.0025), -1),
        ((0, 0), 2, (-0.0015, -0.0015), -1),
        ((FLAT, 0.07), 2, (FLAT + 0.07, 0.07), -1),
        ((FLAT, -0.07), 0, (FLAT - 0.07, -0.07), -1),
        ((-1.19, -0.05), 1, (-1.2, 0), -1),
        ((0.49, 0.07), 2, (0.5, 0.07), 0),
    ],
)
def test_one_step_by_hand(face, start, action, end, reward):
    episode = play(make(face, "mountain-car"), [action], start)
    assert episode.states[1] == pytest.approx(end, abs=1e-15)
    assert (episode.rewards, episode.terminated) == ([reward], reward == 0)


@on_both_faces
def test_the_3d_car_pushes_along_one_axis(face):
    env = make(face, "mountain-car-3d")
    for action, push in enumerate([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]):
        velocity = 0.001 * np.array(push)
        assert play(env, [action], (FLAT, FLAT, 0, 0)).states[1] == pytest.approx([*(FLAT + velocity), *velocity])


@on_both_faces
def test_the_3d_car_stops_at_both_walls_and_needs_both_axes_at_the_goal(face):
    env = make(face, "mountain-car-3d")
    cornered = play(env, [0], (0.59, -1.19, 0.05, -0.05))
    assert cornered.states[1].tolist() == [0.6, -1.2, 0, 0]
    assert not cornered.terminated
    assert play(env, [0, 0], (0.55, 0.55, 0, 0)).rewards == [0]
    assert not play(env, [0], (0.55, 0.51, 0, -0.05)).terminated  # the goal is tested only after a step


@on_both_faces
def test_the_valley_start_and_the_worst_return(face):
    episode = play(make(face, "mountain-car", start="valley"), lambda observation: 1)
    assert episode.states[0].tolist() == [-0.5, 0]
    assert (sum(episode.rewards), episode.terminated, episode.truncated) == (-2499, False, True)


@pytest.mark.parametrize("task", ["mountain-car", "mountain-car-3d"])
def test_starts_are_uniform_and_independent_over_the_declared_ranges(task):
    low, high = np.transpose(registered_task(task).rules.input_ranges)
    assert high.tolist() == ([0.5, 0.07] if task == "mountain-car" else [0.6, 0.6, 0.07, 0.07])
    starts, _ = make("compiled", task, num_envs=4000).reset(seed=0)
    for column in ((starts - low) / (high - low)).T:
        assert stats.kstest(column, "uniform").pvalue > 0.001
    assert np.corrcoef(starts.T) == pytest.approx(np.eye(len(low)), abs=0.06)


def test_pushing_with_the_velocity_earns_the_known_return():
    mean, error = mean_return("mountain-car", lambda seen, masks: np.where(seen[:, 1] >= 0, 2, 0), 10_000)
    assert mean == pytest.approx(-50.8, abs=4 * error)
    assert error == pytest.approx(30 / 100, rel=0.1)
