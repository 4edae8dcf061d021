import math

import gymnasium
import numpy as np
import pytest
from race_drivers import cruising, race

from nearglue import NearglueError, TaskSpec
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.rollout import RolloutEngine
from nearglue.engine.stepping import SteppingPlayer
from nearglue.environments.racing import camera, referee, track
from nearglue.environments.racing import state as at
from nearglue.jobs import Job
from nearglue.task_env import registered_task

from plain_networks import started

RACING = "nearglue/racing-v0"


def placed(distance=100.0, offset=0.0, heading=0.0, speed=0.0, gear=1, opponents=()):
    """Each opponent is (distance, offset, speed, pace)."""
    state = np.concatenate([np.zeros(at.FIRST_OPPONENT), np.ravel(opponents)])
    state[[at.DISTANCE, at.OFFSET, at.HEADING, at.FORWARD, at.GEAR]] = distance, offset, heading, speed, gear
    state[at.WHEELS : at.STATUS_SIZE] = speed / 0.328
    referee.note_start(state)
    return state


def seen(state, sensor="ranges", **settings):
    env = gymnasium.make(RACING, sensor=sensor, opponents=at.opponent_count(state), **settings)
    return env.reset(options={"state": state})[0][sensor]


def holding(action, state, steps):
    return race("racing", lambda _: action, state, max_steps=steps, opponents=at.opponent_count(state))


def test_the_track_closes_at_its_published_length():
    assert pytest.approx(2057.56, abs=0.01) == track.LAP
    np.testing.assert_allclose(track.PIECES[-1, [track.X, track.Y, track.ANGLE]], [0, 0, 2 * math.pi], atol=0.02)


def test_a_lap_in_70_seconds_is_100_points():
    assert (referee.points(1, 70), referee.points(1, 56)) == (100, 125)
    lap = race("racing", cruising(33))
    assert lap.terminated
    assert lap.states[-2, at.DISTANCE] < track.LAP <= lap.states[-1, at.DISTANCE]
    assert lap.states[-1, [at.DAMAGE, at.GEAR]].tolist() == [0, 2]
    steps = len(lap.states) - 1
    assert 70_000 / steps <= lap.points <= 70_000 / (steps - 1)


@pytest.mark.parametrize("steer", [0.0, 0.03, 0.1])
def test_the_walls_do_not_guide_a_blind_driver_round(steer):
    blind = race("racing", lambda _: (1, 0, 0, steer))
    assert blind.terminated
    assert 0 < blind.points < referee.FINISHED / 2
    assert blind.states[-1, at.DAMAGE] > 0
    assert np.abs(blind.states[:, at.OFFSET]).max() < track.HALF_WIDTH


def test_a_car_that_stands_still_or_is_wrecked_is_out():
    standing = race("racing", lambda _: (0, 0, 0, 0))
    assert (len(standing.states) - 1, standing.points, standing.terminated) == (50, 0, True)
    crash = holding((0, 0, 0, 0), placed(heading=math.pi / 2, speed=65), 10)
    assert crash.terminated
    assert crash.states[-1, at.DAMAGE] > referee.WRECKED


def test_first_gear_ends_at_the_limiter_and_the_lever_rests_between_shifts():
    flat_out = holding((1, 0, -1, 0), placed(), 60).states[-1]
    assert flat_out[at.RPM] == pytest.approx(9152)
    assert flat_out[at.FORWARD] == pytest.approx(9152 * math.pi / 30 / 13.5 * 0.328, rel=0.01)
    gears = holding((1, 0, 1, 0), placed(), 35).states[1:, at.GEAR]
    assert gears.tolist() == [2] * 5 + [3] * 5 + [4] * 5 + [5] * 5 + [6] * 15


def test_grip_limits_turning_and_braking():
    def turning(**car):
        last = holding((0, 0, 0, 0.4), placed(gear=3, **car), 4).states[-1]
        return last[at.YAW_RATE] / last[at.FORWARD]

    assert turning(speed=10) == pytest.approx(math.radians(0.4 * 21) / 2.64, rel=0.15)
    assert turning(speed=45) < 0.4 * turning(speed=10)
    road, verge = (holding((0, 1, 0, 0), placed(speed=30, offset=offset), 5).states[-1] for offset in (0, 10))
    assert road[at.WHEELS] == pytest.approx(0)
    assert 15 < road[at.FORWARD] < verge[at.FORWARD] - 2


def test_a_collision_costs_speed_and_does_damage():
    states = holding((0, 0, 0, 0), placed(offset=2.5, speed=30, opponents=[(110, 2.5, 0, 0)]), 4).states
    assert states[-1, at.DAMAGE] > 1000
    assert states[-1, at.FORWARD] < 15 < states[:, at.FIRST_OPPONENT + at.THEIR_SPEED].max()
    assert (states[:, at.DISTANCE] < states[:, at.FIRST_OPPONENT] - 4.5).all()


def test_an_opponent_goes_round_a_slow_driver():
    last = holding((0, 0, 0, 0), placed(offset=2.5, speed=10, opponents=[(20, 2.5, 40, 1)]), 45).states[-1]
    assert last[at.FIRST_OPPONENT] > last[at.DISTANCE] + 10
    assert last[at.DAMAGE] == 0


def test_the_driver_starts_last_and_the_opponents_lap_in_45_to_75_seconds():
    states = race("racing", cruising(25), opponents=37, max_steps=750).states
    theirs = states[:, at.FIRST_OPPONENT :: at.OPPONENT_SIZE]
    assert (states[0, at.DISTANCE], theirs[0].min()) == (-395, -385)
    assert (theirs[430] < track.LAP).all()
    assert (theirs[-1] > track.LAP).all()


def test_range_finders_agree_with_a_search_along_each_ray():
    line = np.array([track.on_map(distance, 0.0)[1:3] for distance in np.arange(0, track.LAP, 0.5)])
    random, along = np.random.default_rng(0), np.arange(0, 100.25, 0.25)
    for pose in random.uniform([0, -12, -math.pi], [track.LAP, 12, math.pi], (25, 3)):
        _, x, y, angle = track.on_map(*pose[:2])
        near = line[np.hypot(*(line - [x, y]).T) < 115] @ [1, 1j]
        for found, degrees in zip(seen(placed(*pose))[::3], range(90, -91, -30), strict=True):
            ray = x + 1j * y + along * np.exp(1j * (angle + pose[2] + math.radians(degrees)))
            outside = np.abs(ray[:, None] - near).min(axis=1) > track.HALF_WIDTH
            assert found == pytest.approx(along[outside.argmax()] if outside.any() else 100, abs=0.4)


def test_a_range_finder_sees_an_opponent():
    changed = seen(placed(opponents=[(130, 5, 0, 0)])) - seen(placed())
    assert np.flatnonzero(changed).tolist() == [8]
    assert changed[8] == pytest.approx(math.hypot(30, 5) - 13.5 / math.sin(math.radians(10)))


def test_the_largest_picture_shows_the_road_in_perspective():
    picture = seen(placed(offset=2.5, opponents=[(110, 2.5, 0, 0)]), "camera", width=600, height=300)
    assert picture.shape == (300, 600)
    np.testing.assert_allclose(picture[:140], camera.SKY_SHADE)
    # 20.5 pixels below the horizon, a metre to the side takes 20.5 pixels.
    shades = {-12: "WALL", -6: "VERGE", -4: "ROAD", 0: "CAR", 2: "ROAD", 9: "ROAD", 11: "VERGE"}
    for metres_right, name in shades.items():
        assert picture[170, 300 + int(20.5 * metres_right)] == pytest.approx(getattr(camera, f"{name}_SHADE"))


def test_a_small_picture_is_the_mean_of_a_taller_one():
    state = placed(distance=950, offset=9, heading=0.3)
    tall = seen(state, "camera", height=80)
    np.testing.assert_allclose(seen(state, "camera"), tall.reshape(8, 10, 16).mean(axis=1))


def test_a_wall_hides_an_opponent():
    alone, behind_the_bend = (seen(placed(900, opponents=cars), "camera", width=64) for cars in ([], [(1000, 0, 0, 0)]))
    np.testing.assert_array_equal(alone, behind_the_bend)


@pytest.mark.parametrize("setting", [{"width": 601}, {"height": 0}, {"opponents": 38}, {"sensor": "sonar"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(NearglueError, match=f"bad value .* for env.{next(iter(setting))}"):
        gymnasium.make(RACING, **setting)


def test_races_in_traffic_are_the_same_under_both_exchanges_even_from_absurd_states():
    task = registered_task("racing", opponents=37)
    spec = TaskSpec(task.observation_space, task.action_space, task.rules, compiled=True, lanes=7)
    networks, seeds = started("neat", spec, population=12).ask(), np.arange(60).reshape(12, 5)
    absurd = np.repeat([[np.nan], [np.inf], [-np.inf], [1e30], [-1e9]], task.state_size, axis=1)
    engine, stepping = RolloutEngine(task, 2), SteppingPlayer(CompiledLanes(task), spec)
    for job in Job(networks, seeds, 20, False, absurd), Job(networks, seeds, 150, False):
        outcome = engine.play(job)
        np.testing.assert_equal(outcome, stepping.play(job))
    assert len(np.unique(outcome.steps)) > 3
