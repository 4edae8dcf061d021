import numpy as np
import pytest

from nearglue import Controller, NearglueError, RemoteEnv, SeriesTask
from nearglue.environments.series import lorenz
from nearglue.experiments import load_champion, resume, run

from plain_networks import SERIES_LEARNERS

VALUES = lorenz().values[:800]
SMALL = {"agent.population": 6}


def files(result):
    return [(result.run_dir / name).read_bytes() for name in ("history.csv", "champion.msgpack.gz")]


@pytest.mark.parametrize(("task", "target"), [("mackey-glass", 3e-4), ("lorenz", 8e-4), ("mso", 1e-6)])
def test_near_forecasts_the_papers_series(task, target):
    """On Lorenz this seed drives the ridge down to where rounding would wreck the final fit."""
    result = run(task, seed=28, settings={"env.variant": "paper"}, coupling="local")
    assert result.score < target
    assert (result.solved, result.warnings) == (None, [])
    assert result.evaluations <= 5000


def test_near_keeps_to_its_size_settings_on_a_series():
    rows, settings = [], {"agent.initial_units": 5, "agent.max_units": 12}
    run(SeriesTask(VALUES, 20), settings=settings, coupling="local", callback=rows.append)
    assert (rows[0]["best_units"], max(row["best_units"] for row in rows)) == (5, 12)


def test_least_squares_beats_mutation_as_in_the_paper():
    fitted, mutated = (run("lorenz", agent, generations=3, coupling="local") for agent in ("near-ls", "near-mut"))
    assert fitted.score < 0.2 < mutated.score
    assert fitted.evaluations == 150


@pytest.mark.parametrize("agent", SERIES_LEARNERS)
def test_one_seed_gives_one_history_across_processes_threads_and_a_resume(agent):
    task = SeriesTask(np.hstack([VALUES, VALUES[::-1]]), 20)
    straight = run(task, agent, settings=SMALL, generations=8, threads=2)
    first = run(task, agent, settings=SMALL, generations=3, coupling="local", threads=1)
    resumed = resume(first.run_dir, generations=8, task=task, threads=1)
    assert files(resumed) == files(straight)
    assert task.nrmse(load_champion(resumed.run_dir).predict(20).forecast) == straight.score


@pytest.mark.parametrize("agent", SERIES_LEARNERS)
def test_the_validation_part_changes_the_score_and_not_the_champion(agent):
    values = VALUES + 5 * np.sin(np.arange(800) * np.pi / 6)[:, None]
    values[778:781] = np.nan  # a gap across the border must not be filled from beyond it
    other = np.vstack([values[:780], 1e6 * np.random.default_rng(0).random((20, 1))])
    one, two = (
        run(SeriesTask(series, 20), agent, settings=SMALL, generations=4, coupling="local")
        for series in (values, other)
    )
    assert files(one) == files(two)
    assert two.score > 1000 * one.score


def test_a_server_gives_out_the_training_part_alone(servers):
    address = servers.start("env", "mso")
    with pytest.raises(NearglueError, match="a series to forecast"):
        RemoteEnv(address)
    with Controller(env_at=address) as controller:
        assert controller.init().series.horizon == 1000
        assert controller.exchange == "series"
        assert controller._env.call("series")["values"].shape == (1100, 1)
        with pytest.raises(NearglueError, match="no episodes"):
            controller.episode()
        with pytest.raises(NearglueError, match="no champion yet"):
            controller.score()
        controller.generation()
        np.testing.assert_array_equal(controller.forecast(7)[0], controller.champion().predict(7))


@pytest.mark.parametrize(
    ("task", "agent", "options", "message"),
    [
        ("mso", "neat", {}, "series to forecast, and this agent only controls"),
        ("xor", "near-ls", {}, "forecasts a series, and the task is one of control"),
        ("xor", "esn-random", {}, "forecasts a series, and the task is one of control"),
        ("mso", "near", {"target": 0.1}, "takes no target"),
        ("mso", "near", {"settings": {"env.max_steps": 5}}, "no setting env.max_steps"),
    ],
)
def test_a_mismatch_is_refused_before_a_folder_is_made(task, agent, options, message, tmp_path):
    with pytest.raises(NearglueError, match=message):
        run(task, agent, coupling="local", **options)
    assert not list(tmp_path.iterdir())
