import math
from itertools import cycle, product

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import solve_discrete_are
from task_faces import assert_replays, make, on_both_faces, play

from nearglue.task_env import registered_task

VARIANTS = "standard", "paper"


@on_both_faces
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "task", ["single-pole", "single-pole-no-velocity", "double-pole", "double-pole-no-velocity", "double-pole-damped"]
)
def test_other_simulators_recordings(reference, face, variant, task):
    recording, env = reference(f"{task[:6]}_pole.json"), make(face, task, variant=variant)
    cases = [case for case in recording["cases"] if case["task"].endswith(variant)]
    seen = slice(None, None, 1 if task.endswith("pole") else 2)
    assert cases
    for case in cases:
        assert_replays(play(env, case["actions"], case["start"]), case, recording["abs_tolerance"], seen)


def newtons_laws(time, state, force, poles, cart_friction):
    """Rods on a cart, from the mass matrix: a route to the accelerations that the task does not take."""
    masses, forces = np.zeros((len(poles) + 1,) * 2), np.zeros(len(poles) + 1)
    masses[0, 0], forces[0] = 1 + sum(mass for mass, _ in poles), force - cart_friction * np.sign(state[1])
    for i, (mass, half) in enumerate(poles, 1):
        angle, spin = state[2 * i : 2 * i + 2]
        masses[0, i] = masses[i, 0] = mass * half * math.cos(angle)
        masses[i, i] = 4 / 3 * mass * half**2
        forces[0] += mass * half * spin**2 * math.sin(angle)
        forces[i] = mass * 9.8 * half * math.sin(angle) - 2e-6 * spin
    return np.column_stack([state[1::2], np.linalg.solve(masses, forces)]).ravel()


@on_both_faces
@pytest.mark.parametrize(
    ("task", "poles", "friction"), [("single-pole", [(0.1, 0.5)], 0), ("double-pole", [(0.1, 0.5), (0.01, 0.05)], 5e-4)]
)
def test_standard_poles_obey_newtons_laws(face, task, poles, friction):
    start = [0.3, 0.5, 0.1, -0.4, -0.2, 1.0][: 2 + 2 * len(poles)]
    exact = solve_ivp(newtons_laws, (0, 0.02), start, args=(3.0, poles, friction), rtol=1e-11, atol=1e-12).y[:, -1]
    reached = play(make(face, task), [3.0], start).states[1]
    assert reached[:4] == pytest.approx(exact[:4], abs=1e-7)
    assert reached[4:] == pytest.approx(exact[4:], abs=1e-5)  # the short pole is quick for steps of 0.01 s


@on_both_faces
def test_the_authors_single_pole_by_hand(face):
    spin_change = -(10 / 1.1) / (0.5 * (4 / 3 - 0.1 / 1.1))
    acceleration = (10 / 1.1 - 0.05 * spin_change) / 1.1
    env, pushed_right = make(face, "single-pole", variant="paper"), 0.02 * np.array([0, acceleration, 0, spin_change])
    assert play(env, [1]).states[1] == pytest.approx(pushed_right)
    assert play(env, [0]).states[1] == pytest.approx(-pushed_right)


@pytest.mark.parametrize(("variant", "actions", "sign"), [("standard", [0.04, -0.04], 1), ("paper", [0, 1], -1)])
def test_the_standard_double_pole_stands_and_the_authors_hangs(variant, actions, sign):
    env = make("python", "double-pole", variant=variant)
    spin = np.mean([play(env, [action]).states[1, 3] for action in actions])  # opposite pushes cancel
    assert spin / 0.02 == pytest.approx(sign * 1.1, abs=0.02)


def test_a_blind_cycle_survives_the_authors_double_pole():
    blind = cycle([1, 0, 0, 1])
    episode = play(make("python", "double-pole", variant="paper"), lambda observation: next(blind))
    assert (sum(episode.rewards), episode.fitness, episode.truncated) == (99_999, 99_999, True)


@on_both_faces
@pytest.mark.parametrize(
    ("asked", "applied"),
    [(0.0, 10 / 256), (-0.0, 10 / 256), (0.01, 10 / 256), (-0.01, -10 / 256), (25, 10), (-25, -10)],
)
def test_the_least_and_the_greatest_force(face, asked, applied):
    env = make(face, "single-pole")
    inside = applied * (0.99 if abs(applied) == 10 else 1.01)
    asked_for, at_limit, within = (play(env, [float(force)]).states[1].tolist() for force in (asked, applied, inside))
    assert asked_for == at_limit != within


@on_both_faces
@pytest.mark.parametrize(
    ("task", "variant", "column", "limit"),
    [
        ("single-pole", "standard", 0, 2.4),
        ("single-pole", "standard", 2, 0.2094384),
        ("single-pole", "paper", 2, math.radians(12)),
        ("double-pole", "standard", 2, 0.628329),
        ("double-pole", "standard", 4, 0.628329),
        ("double-pole", "paper", 2, math.radians(36)),
    ],
)
def test_a_step_fails_beyond_each_limit(face, task, variant, column, limit):
    env = make(face, task, variant=variant)
    for side in (1, -1):
        endings = set()
        for share in np.linspace(0.95, 1.05, 101):
            start = np.zeros(4 if task == "single-pole" else 6)
            start[column] = side * share * limit
            episode = play(env, [1], start)
            fell = abs(episode.states[1, column]) > limit
            assert (episode.terminated, episode.rewards) == (fell, [-1 if fell else 1])
            endings.add(fell)
        assert endings == {False, True}


@on_both_faces
def test_fitness_is_the_episodes_length_and_a_nan_force_is_a_fall(face):
    env = make(face, "single-pole")
    episode = play(env, lambda observation: 10.0)
    assert episode.fitness == len(episode.rewards) == sum(episode.rewards) + 2
    assert play(env, [math.nan]).terminated


def test_input_ranges():
    def reaches(task, variant):
        return [high for _, high in registered_task(task, variant=variant).rules.input_ranges]

    assert reaches("double-pole", "standard") == [4.8, 2, 0.52, 2, 0.52, 2]
    assert reaches("double-pole-damped", "standard") == [4.8, 0.52, 0.52]
    assert reaches("single-pole", "paper") == [2.4, 6, math.radians(12), 6]
    assert reaches("double-pole-no-velocity", "paper") == [2.4, math.radians(36), math.radians(36)]


def balancing_forces():
    """From a linear regulator that sees the whole state."""
    env, poles, forces = make("python", "double-pole", max_steps=1000), [(0.1, 0.5), (0.01, 0.05)], []

    def moved(state, force):
        return solve_ivp(newtons_laws, (0, 0.02), state, args=(force, poles, 0), rtol=1e-9, atol=1e-14).y[:, -1] * 1e4

    a, b = np.transpose([moved(1e-4 * unit, 0) for unit in np.eye(6)]), moved(np.zeros(6), 1e-4)[:, None]
    cost = solve_discrete_are(a, b, np.eye(6), np.eye(1))
    gains = np.linalg.solve(1 + b.T @ cost @ b, b.T @ cost @ a)[0]
    assert play(env, lambda state: forces.append(-gains @ state) or forces[-1]).truncated
    return forces


@on_both_faces
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_damping_fitness_against_its_formula(face, variant):
    steady, pushes = (balancing_forces(), [-10.0, 10.0]) if variant == "standard" else ([1, 0, 0, 1] * 250, [0, 1])
    env, lengths = make(face, "double-pole-damped", variant=variant), set()
    for steady_steps, push in product([0, *range(88, 104), 350, 1000], pushes):
        episode = play(env, steady[:steady_steps] + [push] * 50)
        survived = len(episode.rewards) - episode.terminated
        time = survived + (variant == "paper")
        calm = 0.75 / np.abs(episode.states[survived - 99 : survived + 1, :4]).sum() if time >= 100 else 0
        assert episode.fitness == pytest.approx(0.1 * time / 1000 + 0.9 * calm, rel=1e-12)
        lengths.add(time)
    assert {99, 100, 101, 1000} <= lengths


@pytest.mark.parametrize(
    ("variant", "lines", "steps"),
    [
        ("standard", [(4.32, 2.16), (2.7, 1.35), (0.12566304, 0.06283152), (0.30019504, 0.15009752)], 1000),
        ("paper", [(4.8, 2.4), (2, 1), (0.4, 0.2), (3, 1.5)], 999),
    ],
)
def test_the_damped_task_is_solved_by_a_long_episode_and_200_of_625_starts(variant, lines, steps):
    rules = registered_task("double-pole-damped", variant=variant).rules
    long, general = rules.final_tests
    assert (rules.max_steps, rules.tested) == (steps, "best")
    assert (long.max_steps, long.min_return, long.starts) == (99_000 + steps, 99_000 + steps, None)
    assert (general.max_steps, general.min_return, general.passes) == (steps, steps, 200)
    grid = product(*([slope * u - offset for u in (0.05, 0.25, 0.5, 0.75, 0.95)] for slope, offset in lines), [0], [0])
    np.testing.assert_allclose(general.starts, list(grid), atol=1e-15)
