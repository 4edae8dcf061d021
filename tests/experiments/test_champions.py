"""Replaying, filming, serving and inheriting a champion."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from installed_game import quick_settings
from PIL import Image, ImageSequence
from run_tools import SMALL, contents, history_text

from nearglue import Controller, NearglueError, Population, registry
from nearglue.agents.esn import pack_networks
from nearglue.experiments import forecast, replay, resume, run

from plain_networks import SERIES_TASKS, started
from processes import EXAMPLES, ROOT, nearglue
from user_code import Signs


@pytest.fixture
def car():
    return Path(shutil.copytree(ROOT / "tests/fixtures/format-1-near", "car"))


def frames(path):
    return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(path))]


def mover(task, spec):
    if task not in ("racing", "torcs"):
        return started("random", spec).ask()
    readout = np.zeros((1, 4, spec.observations.width))
    readout[0, :2, -8] = -1, 1  # first gear reads -1, so this is full throttle and no brake
    rows = pack_networks(np.zeros(1), np.zeros((1, 0, readout.shape[2])), np.zeros((1, 0, 0)), readout, 0.0)
    return Population("esn", rows, spec.observations.input_ranges(spec.rules.input_ranges))


@pytest.mark.parametrize("task", [*registry.names("task"), "gym:CartPole-v1"])
def test_every_task_is_filmed(task):
    with Controller(task, "near" if task in SERIES_TASKS else "random", coupling="local") as controller:
        spec = controller.init(env_settings=quick_settings(task))
        if spec.series:
            controller.generation()
        subject = controller.forecast(20)[0] if spec.series else mover(task, spec)
        Path("film.gif").write_bytes(controller.film(subject, max_steps=40, frames=8, seconds=100))
    pictures = frames("film.gif")
    assert 2 <= len(pictures) <= 11
    assert (pictures[0] != pictures[-1]).any()


def test_replay_films_in_each_format_and_leaves_the_folder_alone(car):
    before = contents(car)
    done = nearglue("replay", car, "--video", "car.mp4", "--json")
    assert json.loads(done.stdout)["video"] == "car.mp4"
    other = replay(car, video="car.gif", seed=5, episodes=50)
    assert other.score_episodes == 50
    assert other.score != other.recorded
    with av.open("car.mp4") as video:
        decoded = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert decoded[0].shape == frames("car.gif")[0].shape == (360, 640, 3)
    assert np.abs(decoded[0].astype(int) - decoded[-1]).max() > 100
    assert contents(car) == before
    with pytest.raises(NearglueError, match="unknown video format 'mp3'; the nearest valid name is 'mp4'"):
        replay(car, video="car.mp3")


def test_a_task_that_cannot_be_drawn_costs_no_result():
    class Broken(Signs):
        render_mode = "rgb_array"

        def render(self):
            raise RuntimeError("no paint")

    for task, reason in (Signs, "no render_mode 'rgb_array'"), (Broken, "no paint"):
        result = run(task, settings={"agent.population": 4}, generations=1, coupling="local")
        assert reason in (result.run_dir / "report.html").read_text().replace("&#39;", "'")
    with pytest.raises(NearglueError, match="cannot be drawn"):
        replay(result.run_dir, video="film.gif", task=Signs)


def test_a_plain_agent_and_a_forecast_are_replayed():
    agent = f"{EXAMPLES}/plain_agent.py:QLearner"
    result = run(f"{EXAMPLES}/plain_task.py:Corridor", agent, generations=2, coupling="local")
    assert replay(result.run_dir).score == result.score
    np.savetxt("series.csv", np.sin(np.arange(50) ** 1.5))
    folder = forecast("series.csv", 5, coupling="local").run_dir
    again = replay(folder)
    assert again.score == again.recorded > 0


def test_a_served_champion_gives_its_score_and_plays_episodes(car, servers):
    record = json.loads((car / "run.json").read_text())
    with Controller("mountain-car", agent_at=servers.start("agent", car)) as controller:
        controller.init(record["seed"], record["env_settings"])
        assert controller.score().score == replay(car).score
        assert controller.episode().terminated
    with pytest.raises(NearglueError, match=r"champion's observations are Box.*and the task's are"):
        run("mountain-car-3d", car, coupling="local")


@pytest.mark.parametrize("agent", ["near", "near-ps"])
def test_a_run_starts_from_another_and_resumes(agent):
    small = SMALL
    first = run("mountain-car", agent, settings=small, generations=10, coupling="local")
    valley = {"settings": {"env.start": "valley", "env.max_steps": 999}, "coupling": "local"}
    as_it_was = run("mountain-car", first.run_dir, **valley)
    heir = run("mountain-car", start_from=first.run_dir, generations=3, **valley)
    assert (heir.agent, heir.generations) == (agent, 3)
    assert heir.score >= as_it_was.score - 1  # the search ranks in float32
    assert history_text(heir.run_dir) != history_text(run("mountain-car", agent, generations=3, **valley).run_dir)

    def interrupt(row):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("mountain-car", start_from=first.run_dir, generations=3, out="cut", callback=interrupt, **valley)
    shutil.rmtree(first.run_dir)
    shutil.copytree("cut", "earlier")
    shutil.move("earlier/checkpoint.previous.msgpack.gz", "earlier/checkpoint.msgpack.gz")  # before any generation
    for folder in "cut", "earlier":
        assert history_text(resume(folder).run_dir) == history_text(heir.run_dir)


@pytest.mark.parametrize(
    ("task", "agent", "message"),
    [("xor", None, "champion's actions are Discrete"), ("mountain-car", "random", "population|cannot continue")],
)
def test_a_start_that_does_not_fit_is_refused(task, agent, message, car):
    with pytest.raises(NearglueError, match=message):
        run(task, agent, start_from=car, coupling="local")
    assert not Path("runs").exists()
