import signal
import sys
from pathlib import Path

import pytest
from run_tools import SMALL, background, faulty, history, history_text, options, wait_for_generation

from nearglue.experiments import load_champion, resume, run

from processes import NEARGLUE, wait_until

ENDLESS_RUN = NEARGLUE, "run", "mountain-car", "--agent", "near-ps", *options(SMALL), "--generations", 10**9


def interrupted(started):
    started.press_ctrl_c()
    finished = started.finish()
    assert (finished.returncode, finished.stdout) == (130, "")
    (line,) = finished.stderr.splitlines()
    assert not started.left_behind()
    return line


def assert_resumes_exactly(folder, generations):
    resume(folder, generations=generations)
    run("mountain-car", "near-ps", settings=SMALL, generations=generations, out="straight", coupling="local")
    assert history_text(folder) == history_text("straight")


@pytest.mark.parametrize("stage", ["folder", "environment", "agent", "socket"])
def test_at_start_up(stage):
    with background(*ENDLESS_RUN) as started:
        if stage in ("folder", "socket"):
            wait_until(lambda: any(started.temporary.glob("nearglue-*" if stage == "folder" else "*/environment")))
        else:
            started.server(stage)
        assert interrupted(started).startswith("Interrupted.")


@pytest.mark.parametrize("coupling", ["rollout", "local"])
def test_while_compiling(coupling, tmp_path):
    with background(
        *ENDLESS_RUN, "--out", "run", "--coupling", coupling, NUMBA_CACHE_DIR=str(tmp_path / "cold")
    ) as cold:
        wait_until(lambda: Path("run/run.json").exists() and Path("cold").exists())
        assert interrupted(cold) == f"Interrupted. Continue with: nearglue resume {tmp_path / 'run'}"
    assert not Path("run/checkpoint.msgpack.gz").exists()
    assert_resumes_exactly("run", 3)


@pytest.mark.parametrize("coupling", ["rollout", "local"])
def test_in_the_search(coupling, tmp_path):
    with background(*ENDLESS_RUN, "--out", "my run", "--coupling", coupling) as started:
        wait_for_generation("my run", 5)
        assert interrupted(started) == f"Interrupted. Continue with: nearglue resume '{tmp_path / 'my run'}'"
    assert load_champion("my run").act([-0.5, 0.0]) in (0, 1, 2)
    assert_resumes_exactly("my run", len(history("my run")) + 2)


def test_while_the_command_is_loading():
    Path("typer.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    with background(NEARGLUE, "list", PYTHONPATH=str(Path.cwd())) as started:
        finished = started.finish()
    assert (finished.returncode, finished.stderr) == (130, "Interrupted.\n")


def test_a_server_started_by_hand():
    with background(NEARGLUE, "env", faulty("Corridor"), "--bind", 0) as server:
        assert server.process.stdout.readline().startswith("serving ")
        assert interrupted(server) == "Interrupted."


@pytest.mark.parametrize(
    "body",
    [
        "type('Finaliser', (), {'__del__': lambda self: press()})(); time.sleep(600)",
        "try: press()\n    except KeyboardInterrupt: raise ImportError('as compiled modules do')",
    ],
    ids=["swallowed", "disguised"],
)
def test_a_ctrl_c_that_lands_badly_still_counts(body):
    script = (
        "import signal, time, typer\n"
        "from nearglue.experiments.cli_support import plain_failures\n"
        f"press = lambda: signal.raise_signal({int(signal.SIGINT)})\n"
        f"@plain_failures()\ndef command():\n    {body}\n"
        "typer.run(command)"
    )
    with background(sys.executable, "-c", script) as started:
        finished = started.finish()
    assert (finished.returncode, finished.stderr) == (130, "Interrupted.\n")
