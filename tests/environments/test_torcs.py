import gc
import tempfile
from itertools import count

import gymnasium
import numpy as np
import psutil
import pytest
from installed_game import require_game
from race_drivers import cruising, race

from nearglue import Controller, NearglueError
from nearglue.environments.racing import referee
from nearglue.environments.racing import state as at
from nearglue.environments.torcs import game, installation
from nearglue.environments.torcs.pictures import Camera
from nearglue.environments.torcs.task import Torcs

COASTING = np.zeros(4)


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """The temporary folder of this process and its children."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def programs():
    return [child for child in psutil.Process().children(recursive=True) if child.name() in ("torcs-bin", "Xvfb")]


def test_the_game_and_the_simulator_give_one_driver_nearly_the_same_lap():
    require_game()
    real, again, simulated = (race(task, cruising(33)) for task in ("torcs", "torcs", "racing"))
    np.testing.assert_array_equal(real.states, again.states)
    assert real.points > 100
    assert real.points == pytest.approx(simulated.points, rel=0.01)
    np.testing.assert_allclose(real.observations[0]["ranges"], simulated.observations[0]["ranges"], rtol=0.03)
    status = [lap.states[100:600, : at.STATUS_SIZE].mean(axis=0) for lap in (real, simulated)]
    np.testing.assert_allclose(*status, rtol=0.05, atol=0.3)


def test_the_driver_starts_behind_37_opponents_who_drive_off():
    require_game()
    start = race("torcs", cruising(20), opponents=37, max_steps=25)
    theirs = start.states[:, at.FIRST_OPPONENT :: at.OPPONENT_SIZE]
    assert start.states[0, at.DISTANCE] == pytest.approx(-395, abs=0.1)
    assert len(np.unique(theirs[0].round())) == 37
    assert theirs[-1, -1] > theirs[0, -1] + 5
    assert start.observations[0]["ranges"].min() == pytest.approx(11, abs=0.5)
    assert start.observations[0]["ranges"][9] == pytest.approx(20, abs=0.5)  # the car ahead


def test_the_camera_sees_sky_above_road_on_a_private_screen_and_leaves_nothing(scratch):
    require_game(camera=True)
    env = Torcs(width=600, height=300)
    first = env.reset()[0]["camera"]
    running = programs()
    assert sorted(program.name() for program in running) == ["Xvfb", "torcs-bin"]
    assert [link for program in running for link in program.net_connections("inet")] == []
    assert list(scratch.iterdir()) == []
    for _ in range(15):
        observation = env.step([1, 0, 0, 0])[0]
    env.close()
    assert programs() == []
    assert observation in env.observation_space
    assert first[100:130].mean() > first[200:].mean() + 0.2
    assert np.abs(observation["camera"] - first).mean() > 0.005


def test_the_games_damage_ends_a_race(monkeypatch):
    require_game()
    monkeypatch.setattr(referee, "WRECKED", 1000)
    fast, steps = cruising(99), count()

    def swerving(observation):
        """Into the wall at the end of the first straight."""
        return fast(observation) if next(steps) < 105 else (1, 0, 0, -0.3)

    crash = race("torcs", swerving)
    assert crash.terminated
    assert crash.states[-2, at.DAMAGE] <= 1000 < crash.states[-1, at.DAMAGE]


def test_a_vector_holds_several_games():
    require_game()
    vector = gymnasium.make_vec("nearglue/torcs-v0", 2, sensor="ranges", max_steps=3)
    vector.reset()
    for _ in range(3):
        observations, _, _, truncated, _ = vector.step(np.array([[1.0, 0, 0, 0], COASTING]))
    assert truncated.all()
    assert observations["status"][0, at.FORWARD] > 0.5 > observations["status"][1, at.FORWARD]
    assert programs() == []


def test_a_forgotten_game_ends():
    require_game()
    Torcs(sensor="ranges").reset()
    gc.collect()
    assert programs() == []


def test_the_game_and_its_screen_end_with_a_killed_server(scratch):
    require_game(camera=True)
    with Controller("torcs", "random") as controller:
        controller.init()
        controller.start()
        running = programs()
        assert len(running) == 2
        running[0].parent().kill()
        psutil.wait_procs(running, 20, lambda _: None)
        assert all(not program.is_running() or program.status() == psutil.STATUS_ZOMBIE for program in running)
    assert list(scratch.iterdir()) == []


def test_a_game_that_dies_or_hangs_is_reported():
    require_game()
    with Torcs(sensor="ranges") as env:
        env.reset()
        programs()[0].kill()
        with pytest.raises(NearglueError, match="TORCS ended in the middle of a race"):
            env.step(COASTING)
        env.reset()
        env._game._socket.settimeout(0.05)
        programs()[0].suspend()
        with pytest.raises(NearglueError, match="TORCS has not answered"):
            env.step(COASTING)
    assert programs() == []
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(COASTING)


def test_a_game_with_another_track_is_refused(monkeypatch, scratch):
    require_game()
    monkeypatch.setattr(game, "LAP", 2000.0)
    with pytest.raises(NearglueError, match=r"lap of 2057\.6 m.*apt-get install torcs"):
        Torcs(sensor="ranges").reset()
    assert (programs(), list(scratch.iterdir())) == ([], [])


def test_whatever_is_missing_is_named(tmp_path, monkeypatch):
    def complaint(**settings):
        with pytest.raises(NearglueError) as caught:
            Torcs(**settings).reset()
        assert "\n" not in str(caught.value)
        return str(caught.value)

    def add(path, text=""):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)

    monkeypatch.setattr(installation, "LIBRARY_ROOT", tmp_path)
    monkeypatch.setattr(installation, "DATA", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert complaint().endswith("it is not installed: apt-get install torcs")
    add("tracks/road/g-track-1/track")
    add("machine/torcs/torcs-bin", "#!/bin/sh\necho no race")
    add("machine/torcs/lib/libclient.so", "1.3.8\0")
    assert "another version" in complaint()
    add("machine/torcs/lib/libclient.so", "1.3.7\0")
    assert "apt-get install xvfb" in complaint()
    assert complaint(sensor="ranges").endswith("a C compiler for its robot: apt-get install gcc libc6-dev")
    add("bin/cc", "#!/bin/sh\necho error: no stdio.h >&2; exit 1")
    assert complaint(sensor="ranges").endswith("(error: no stdio.h): apt-get install gcc libc6-dev")
    assert list((tmp_path / "cache/nearglue").iterdir()) == []
    add("bin/cc", '#!/bin/sh\n: > "$5"')
    add("machine/torcs/drivers/robot")
    add("config/raceengine.xml")
    assert complaint(sensor="ranges") == "TORCS did not start its race (no race): apt-get install torcs"
    (tmp_path / "cache/nearglue").chmod(0o777)
    assert "others may write there" in complaint(sensor="ranges")


def test_a_picture_of_any_size_averages_the_games():
    for width, height in (16, 8), (7, 3), (599, 1):
        camera = Camera(width, height)
        drawn = np.zeros((*camera.drawn_size[::-1], 3), np.uint8)
        drawn[:, : drawn.shape[1] // 2] = 255
        grey = camera.grey(drawn)
        assert grey.shape == (height, width)
        np.testing.assert_allclose([grey[0, 0], grey[-1, -1], grey.mean()], [1, 0, 0.5])
