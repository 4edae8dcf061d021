"""On a GPU if there is one, and otherwise on Numba's simulator. A process can have only one of the two."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from run_tools import error_line, history, options

from nearglue import NearglueError
from nearglue.experiments import run

from processes import ROOT, SUPPORT, nearglue

needs_the_extra = pytest.mark.skipif(
    not find_spec("numba_cuda") and os.environ.get("CI") != "true", reason="the extra `cuda` is not installed"
)
SOME_DEVICE = os.environ | {"NUMBA_ENABLE_CUDASIM": "0" if shutil.which("nvidia-smi") else "1"}
TINY = options({"agent.population": 5, "agent.episodes": 3, "agent.selection_episodes": 2})


def python(script, *arguments, env=None):
    done = subprocess.run([sys.executable, script, *map(str, arguments)], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def search(task, out, *arguments):
    command = "run", f"{SUPPORT}/gpu_tasks.py:{task}", "--agent=near-ps", "--coupling=local", *TINY, "--out", out
    return nearglue(*command, "--json", *arguments, env=SOME_DEVICE)


@needs_the_extra
def test_each_way_to_play_agrees_with_the_cpu():
    cars = [f"mountain-car,{policy}" for policy in ("esn", "esn+sarsa", "graph", "tiles")]
    pairs = *cars, "job-scheduling,near", "t-maze,abc", "racing,near"
    small = "--networks=3", "--episodes=2", "--max-steps=4", "--processes=1"
    lines = python(ROOT / "benchmarks/gpu_agreement.py", *small, *pairs, env=SOME_DEVICE).splitlines()[2:]
    assert [line.split(" | ")[2] for line in lines] == ["100.0%"] * len(pairs)


@needs_the_extra
def test_a_users_task_has_the_history_and_the_score_of_the_cpu():
    on_cpu = json.loads(search("homing", "cpu", "--generations=3").stdout)
    assert search("homing", "gpu", "--generations=2", "--device=cuda").returncode == 0
    on_gpu = json.loads(nearglue("resume", "gpu", "--generations=3", "--json", env=SOME_DEVICE).stdout)
    assert on_gpu["score"] == on_cpu["score"]
    assert history("gpu") == [pytest.approx(row, rel=1e-5) for row in history("cpu")]


@needs_the_extra
def test_an_index_out_of_range_is_an_error():
    failed = search("careless", "gpu", "--device=cuda")
    assert failed.returncode == 1
    assert "IndexError" in failed.stderr


@needs_the_extra
@pytest.mark.parametrize(
    "form", [("mountain-car", "sensing-esn", False, 128, 3), ("racing", "substrate-hebb", True, 0, 0)], ids=str
)
def test_a_rollout_compiles_to_one_gpu_function(form):
    code = python(SUPPORT / "ptx_compiler.py", *form)
    assert "fma.rn.ftz.f32" in code
    assert "call.uni" not in code


def test_without_a_gpu_the_error_says_what_is_needed():
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    line = error_line(nearglue("run", "mountain-car", "--device=cuda", "--out=nothing", env=hidden))
    assert ("an NVIDIA GPU" if find_spec("numba_cuda") else "the extra `cuda`") in line
    assert not Path("nothing").exists()


@pytest.mark.parametrize(
    ("task", "how", "cause"),
    [
        ("gym:CartPole-v1", {}, "only compiled control tasks"),
        ("mso", {}, "only compiled control tasks"),
        ("mountain-car", {"coupling": "step"}, "step coupling"),
        ("mountain-car", {"device": "gpu"}, "device"),
    ],
)
def test_what_cannot_use_a_gpu_is_refused(task, how, cause):
    with pytest.raises(NearglueError, match=cause):
        run(task, **{"device": "cuda", "coupling": "local"} | how)
