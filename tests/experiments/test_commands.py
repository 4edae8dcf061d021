import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from run_tools import SMALL, error_line, faulty, history, options

from nearglue import NearglueError, registry
from nearglue.experiments import catalogue, run
from nearglue.experiments.cli_support import parse_settings

from processes import NEARGLUE, ROOT, nearglue

PLAIN_AGENT = "--agent", faulty("GoRight")


def test_help_imports_neither_numba_nor_numpy():
    for command in [], ["run"]:
        finished = nearglue(*command, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, check=True)
        imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
        assert "typer" in imported
        assert not imported & {"numba", "numpy"}


def test_the_summary_gives_the_score_and_the_folder():
    lines = nearglue("run", "mountain-car", *options(SMALL), "--generations", 2, check=True).stdout.splitlines()
    summary = dict(line.split(maxsplit=1) for line in lines)
    (folder,) = Path("runs").absolute().iterdir()
    assert summary["folder"] == str(folder)
    assert float(summary["score"].split()[0]) == pytest.approx(
        json.loads((folder / "result.json").read_text())["score"]
    )
    assert summary["search"].startswith("2 generations, 25 evaluations")


@pytest.mark.parametrize("coupling", ["rollout", "local"])
def test_json_is_alone_on_standard_output_and_is_documented(coupling):
    finished = nearglue("run", faulty("Noisy"), *PLAIN_AGENT, "--json", "--coupling", coupling, check=True)
    result = json.loads(finished.stdout)
    assert "a task that prints" in finished.stderr
    last, manual = history(result["run_dir"])[-1], (ROOT / "docs/runs.md").read_text()
    assert all(result[name] == last[name] for name in ("evaluations", "episodes", "steps"))
    assert [name for name in [*result, *last] if f"`{name}`" not in manual] == []


def test_a_terminal_shows_a_bar_and_gets_its_cursor_back():
    terminal, seat = pty.openpty()
    command = [NEARGLUE, "run", faulty("Corridor"), *PLAIN_AGENT, "--generations", "17"]
    shown, variables = b"", os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=seat, stderr=seat, env=variables), os.fdopen(terminal, "rb", 0) as screen:
        os.close(seat)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    assert b"17/17" in shown
    assert shown.index(b"\x1b[?25l") < shown.rindex(b"\x1b[?25h") < shown.index(b"stopped the generations were spent")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run montain-car", "unknown task 'montain-car'; the nearest valid name is 'mountain-car'"),
        ("run mountain-car --agent randon", "nearest valid name is 'random'"),
        ("run mountain-car --coupling stpe", "nearest valid name is 'step'"),
        ("run mountain-car --set agent.populaton=5", "nearest valid name is 'agent.population'"),
        ("run mountain-car --set env.maxsteps=5", "nearest valid name is 'env.max_steps'"),
        ("run mountain-car --set env.variant=papr", "'standard' or 'paper'"),
        ("run mountain-car --set population", "SIDE.KEY=VALUE"),
        ("run", "give either a task"),
        ("env montain-car --bind 0", "nearest valid name is 'mountain-car'"),
        ("agent near --bind 0 --set populaton=5", "nearest valid name is 'agent.population'"),
        ("list randon", "nearest valid name is 'random'"),
        ("resume nowhere", "is not a run folder"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, words):
    assert words in error_line(nearglue(*arguments.split()))
    assert not any(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"generations": 0}, "bad value 0 for generations"),
        ({"seconds": -1}, "for seconds"),
        ({"seconds": float("nan")}, "for seconds"),
        ({"target": float("nan")}, "for target"),
        ({"seed": -1}, "for seed"),
        ({"threads": 0}, "for threads"),
        ({"settings": {"population": 5}}, "as in agent.population"),
        ({"settings": {"agent.population": 0}}, "bad value 0 for agent.population"),
        ({"settings": {"agent.episodes": "many"}}, "bad value 'many' for agent.episodes"),
        ({"settings": {"env.max_steps": 0}}, "for env.max_steps"),
        ({"settings": {"env.variant": sys}}, "bad value for env.variant"),
    ],
)
def test_a_bad_value_is_named(arguments, words):
    with pytest.raises(NearglueError, match=words):
        run("mountain-car", coupling="local", **arguments)
    assert not any(Path().iterdir())


def test_an_exception_in_the_users_code_shows_their_traceback():
    finished = nearglue("run", faulty("Raises"), *PLAIN_AGENT)
    assert finished.returncode == 1
    assert 'faulty_code.py", line' in finished.stderr
    assert finished.stderr.splitlines()[-1].startswith("error: the environment raised ValueError: the wheel came off")


def test_values_of_settings_are_json_or_text():
    given = ["a=1", "b=1e-3", "c=inf", "d=True", "e=null", "f=[1, 2]", "g=a=b  c", 'h="007"', "i="]
    assert list(parse_settings(given).values()) == [1, 0.001, float("inf"), True, None, [1, 2], "a=b  c", "007", ""]


def test_list_shows_every_name_and_the_settings_of_one():
    listed = [line.split(maxsplit=2) for line in nearglue("list", check=True).stdout.splitlines()]
    assert [(role, name) for role, name, _ in listed] == [(r, n) for r in ("task", "agent") for n in registry.names(r)]
    assert not any("Cannot be loaded" in summary for _, _, summary in listed)
    assert "  agent.population=100\n" in nearglue("list", "near-ps").stdout
    assert catalogue("mountain-car")[0].settings["variant"] == "standard"
