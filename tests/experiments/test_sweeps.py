"""Studies over seeds and grids, on this machine's cores."""

import csv
import json
import sys
from pathlib import Path

import pytest
from run_tools import background, contents, history_text
from typer.testing import CliRunner

from nearglue import NearglueError
from nearglue.experiments import cli, run, sweep
from nearglue.experiments.setting_text import parse_grid, parse_seeds
from nearglue.experiments.statistics import Estimate
from nearglue.experiments.sweeps.grid import expand

from processes import SUPPORT, wait_until

TINY = {"agent.population": 8, "agent.episodes": 2}
MOODY = f"""
import pathlib, runpy, time

class Moody(runpy.run_path({str(SUPPORT / "user_code.py")!r})["Signs"]):
    def __init__(self, mood="calm"):
        super().__init__()
        self.mood = mood

    def reset(self, *, seed=None, options=None):
        if self.mood != "calm" and pathlib.Path("fault").exists() and list(pathlib.Path().glob("*/study.json")):
            raise RuntimeError("in a mood")
        if pathlib.Path("pause").exists() and list(pathlib.Path().glob("runs/*/runs/*=1/checkpoint.msgpack.gz")):
            time.sleep(600)
        return super().reset(seed=seed)
"""


@pytest.fixture(autouse=True)
def _a_task_and_no_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    Path("moody.py").write_text(MOODY)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def command(*arguments):
    return CliRunner().invoke(cli.app, ["run", "moody.py:Moody", "--agent=near-ps", *arguments])


def test_a_failed_run_loses_no_other_and_the_same_command_makes_only_what_is_missing():
    study = "--seeds=3,5", "--grid=env.mood=calm,=1+1", "--set=agent.population=8", "--generations=2", "--out=study"
    Path("fault").touch()
    first = command(*study, "--workers=1", "--json")
    assert first.exit_code == 1
    assert "2 of 4 runs failed" in first.stderr
    assert 'moody.py", line' in first.stderr
    calm, moody = json.loads(first.stdout)["cells"]
    assert (calm["settings"], calm["finished"], moody["finished"], moody["score"]) == ({"env.mood": "calm"}, 2, 0, None)
    assert (calm["score"], calm["score_margin"]) == Estimate.of(one["score"] for one in calm["runs"])
    assert [(row["env.mood"], row["seed"], "in a mood" in row["error"]) for row in rows("study/runs.csv")] == [
        ("calm", "3", False), ("calm", "5", False), ("'=1+1", "3", True), ("'=1+1", "5", True),
    ]  # fmt: skip

    Path("fault").unlink()
    kept = contents("study/runs/env.mood=calm,seed=5")
    second = command(*study, "--workers=1")
    assert second.exit_code == 0
    assert "2 of the runs were there already" in second.stdout
    assert str(Estimate(calm["score"], calm["score_margin"])) in second.stdout
    assert contents("study/runs/env.mood=calm,seed=5") == kept
    assert [float(row["score"]) for row in rows("study/summary.csv")] == [calm["score"]] * 2
    assert "env.mood==1+1" in Path("study/comparison.html").read_text()

    alone = {"generations": 2, "settings": {"agent.population": 8}, "coupling": "local"}
    assert run("moody.py:Moody", "near-ps", seed=5, out="alone", **alone).score == calm["runs"][1]["score"]
    assert history_text("alone") == kept["history.csv"].decode()

    assert "a study whose generations is 2, not 3" in command(*study, "--generations=3").stderr
    Path("moody.py").write_text(Path("moody.py").read_text() + "\n")
    assert "your code has changed" in command(*study).stderr


def test_after_ctrl_c_finished_runs_are_reused_and_the_unfinished_one_goes_on():
    script = "import sys; sys.modules['distributed'] = None; from nearglue.experiments.launch import main; main()"
    study = "--seeds=0-1", "--generations=3", "--set=agent.population=8", "--set=agent.episodes=2", "--workers=1"
    Path("pause").touch()
    with background(sys.executable, "-c", script, "run", "moody.py:Moody", "--agent=near-ps", *study) as started:
        wait_until(lambda: list(Path().glob("runs/*/runs/seed=1/checkpoint.msgpack.gz")))
        started.press_ctrl_c()
        assert "the same command continues" in started.finish().stderr
        assert not started.left_behind()
    Path("pause").unlink()
    (unfinished,) = Path().glob("runs/*/runs/seed=1")
    (unfinished / "mark").touch()
    result = sweep("moody.py:Moody", "near-ps", seeds=range(2), generations=3, settings=TINY)
    assert (result.reused, result.runs[1].run_dir) == (1, unfinished.absolute())
    assert (unfinished / "mark").exists()
    run("moody.py:Moody", "near-ps", seed=1, generations=3, settings=TINY, out="alone", coupling="local")
    assert history_text(unfinished) == history_text("alone")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--grid=agent.population=8,-1"], "with agent.population=-1: bad value -1"),
        (["--grid=population=8,9"], "must name its side"),
        (["--grid=agent.population"], "--grid needs SIDE.KEY=VALUES"),
        (["--grid=agent.population=8,,9"], "an empty value"),
        (["--grid=agent.population=8,8"], "has 8 twice"),
        (["--grid=agent.population=8", "--grid=agent.population=9"], "names agent.population twice"),
        (["--grid=agent.population=8,9", "--set=agent.population=7"], "both a setting and part of the grid"),
        (["--seeds=9-0"], "rising ranges"),
        (["--seeds=0-99999999999"], "at most 100,000 runs"),
        (["--seeds=0-3,2"], "has 2 twice"),
        (["--seeds=0-3", "--seed=1"], "--seed or --seeds"),
        (["--seeds=0-3", "--agent-at=4098"], "no --env-at or --agent-at"),
        (["--seeds=0-3", "--coupling=local"], "for single runs"),
        (["--seeds=0-3", "--out=."], "not an empty folder"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(arguments, words):
    refused = command(*arguments)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert words in refused.stderr
    assert [path.name for path in Path().iterdir()] == ["moody.py"]


def test_python_needs_a_list_for_each_axis():
    with pytest.raises(NearglueError, match=r"env\.mood needs a list"):
        sweep("moody.py:Moody", grid={"env.mood": "calm"})


def test_seeds_and_values_are_read_as_written():
    assert parse_seeds("7, 0-2") == [7, 0, 1, 2]
    grid = parse_grid(["env.a=[1,2],[3]", 'env.b="x,y","007"', "env.c=None, inf,paper"])
    assert grid == {"env.a": [[1, 2], [3]], "env.b": ["x,y", "007"], "env.c": [None, float("inf"), "paper"]}


def test_each_value_has_a_folder_of_its_own():
    values = [1, 1.0, "1", True, "a", "A", "a/b", "a_b", "../..", "x" * 999, "x" * 1000, [1], None]
    names = [entry.folder_name() for entry in expand([0], {"env.v": values}, {})]
    assert len({name.lower() for name in names}) == len(values)
    assert all("/" not in name and len(name) < 200 for name in names)
