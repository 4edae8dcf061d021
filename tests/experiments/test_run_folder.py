import gzip
import json
import math
import random
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from faulty_code import Corridor, Tabular
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from run_tools import background, contents, error_line, faulty, history, history_text

from nearglue import NearglueError
from nearglue.experiments import load_champion, resume, run
from nearglue.experiments.exact_json import tagged, untagged
from nearglue.experiments.run_folder import CHAMPION, CHECKPOINT, HISTORY, PREVIOUS, RECORD
from nearglue.files import partial_name, read_packed, write_packed

from processes import ROOT, SUPPORT, nearglue, wait_until

TABULAR = faulty("Tabular")
KEYS = st.sampled_from(["a", "$float", "$map"]) | st.integers() | st.tuples(st.integers())
SETTING = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.binary() | arrays(st.sampled_from(["f4", "i2"]), (2, 1)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@pytest.fixture
def folder():
    """Made by the first release. Every later one must open it, so never make it again."""
    return Path(shutil.copytree(ROOT / "tests/fixtures/format-1", "run")).absolute()


def standard_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not standard JSON"))


def edit_record(folder, **changes):
    path = Path(folder, RECORD)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_format_1_folder_resumes_and_its_champion_loads(folder):
    before, recorded = history_text(folder), json.loads((folder / "result.json").read_text())
    champion = load_champion(folder)
    assert champion.act([-0.5, 0.05]) == 2  # it pushes on towards the goal
    rescored = resume(folder)
    assert rescored.score == pytest.approx(recorded["score"], abs=5 * recorded["score_error"])
    np.testing.assert_array_equal(rescored.champion().network.weights, champion.network.weights)

    result = resume(folder, generations=8)
    assert history_text(folder).startswith(before)
    assert [row["evaluations"] for row in history(folder)] == list(range(12, 97, 12))
    assert result.score > recorded["score"] - 10


@given(SETTING)
def test_any_setting_survives_standard_json(value):
    text = json.dumps(tagged(value))
    standard_json(text)
    with np.printoptions(floatmode="unique"):
        assert repr(json.loads(text, object_hook=untagged)) == repr(value)


def test_awkward_settings_are_the_same_under_each_coupling_and_after_a_resume():
    awkward = {
        "env.limits": (-math.inf, np.float32(0.1), math.nan),
        "env.size": np.int64(3),
        "env.grid": np.eye(2, dtype=np.float32),
        "env.names": {1: "é", (2, 3): b"x", "$float": "inf"},
        "agent.episodes": np.uint8(2),
    }
    same = {"seed": np.int32(1), "settings": awkward, "seconds": math.inf, "target": np.float32("inf")}
    run(faulty("Configured"), TABULAR, generations=4, out="straight", **same)
    run(faulty("Configured"), TABULAR, generations=np.int64(2), out="run", coupling="local", **same)
    assert standard_json(Path("run", RECORD).read_text())["budget"]["seconds"] == {"$float": "inf"}
    resume("run", generations=4)
    assert history_text("run") == history_text("straight")


@pytest.mark.parametrize("coupling", ["rollout", "local"])
def test_own_modules_and_relative_paths_are_found_from_another_directory(coupling):
    Path("project").mkdir()
    shutil.copy(SUPPORT / "faulty_code.py", "project/mine.py")
    Path("project/cost.txt").write_text("2")
    arguments = "mine:ReadsAFile", "--agent", "mine.py:Tabular", "--coupling", coupling, "--out", "../run"
    nearglue("run", *arguments, cwd="project", check=True)
    nearglue("resume", "run", "--generations", 5, check=True)
    assert [row["generation"] for row in history("run")] == [1, 2, 3, 4, 5]


def test_a_moved_file_is_named_once_more():
    shutil.copy(SUPPORT / "faulty_code.py", "old.py")
    run("old.py:Corridor", TABULAR, out="run", coupling="local")
    Path("old.py").rename("new.py")
    with pytest.raises(NearglueError, match=r"there is no file .*old\.py"):
        resume("run")
    nearglue("resume", "run", "--task", "new.py:Corridor", "--generations", 4, check=True)
    assert resume("run", generations=5).generations == 5


def test_python_objects_are_passed_again():
    run(Corridor, Tabular(), out="run", coupling="local")
    with pytest.raises(NearglueError, match=r"Python object <Corridor>: pass it as resume\(\.\.\., task=\.\.\.\)"):
        resume("run")
    assert resume("run", task=Corridor, agent=Tabular(), generations=4).generations == 4


def test_a_server_may_move_but_not_change_its_task(servers):
    run(env_at=servers.start("env", faulty("Corridor")), agent=TABULAR, out="run")
    with pytest.raises(NearglueError, match=r"cannot continue with .*Constant"):
        resume("run", env_at=servers.start("env", faulty("Constant")))
    moved = servers.start("env", faulty("Corridor"))
    assert resume("run", env_at=moved, generations=4).generations == 4
    assert json.loads(Path("run", RECORD).read_text())["env_at"] == moved


def test_an_agent_without_a_state_is_not_resumed_and_has_no_champion():
    run(faulty("Corridor"), faulty("GoRight"), out="run", coupling="local")
    before = contents("run")
    with pytest.raises(NearglueError, match="cannot be resumed"):
        resume("run", generations=5)
    with pytest.raises(NearglueError, match="has no champion"):
        load_champion("run")
    assert contents("run") == before


def test_out_never_overwrites(folder):
    before = contents(folder)
    assert "resume it, or choose another" in error_line(nearglue("run", "mountain-car", "--out", folder))
    for taken in folder / HISTORY, ".":
        with pytest.raises(NearglueError, match="not an empty folder: choose another"):
            run("mountain-car", out=taken)
    assert contents(folder) == before


def test_out_may_be_what_a_run_left_that_was_killed_before_it_began():
    Path("run").mkdir()
    for name in ".lock", ".run.json.partial":
        Path("run", name).touch()
    run(faulty("Corridor"), TABULAR, out="run", coupling="local")
    assert contents("run").keys() - {".lock"} == {RECORD, HISTORY, CHECKPOINT, PREVIOUS, "result.json", "report.html"}


def test_two_processes_cannot_write_one_folder():
    def intrude(row):
        before = contents("run")
        assert "another process is running" in error_line(nearglue("resume", "run", "--generations", 9))
        assert contents("run") == before
        return True

    assert run(faulty("Corridor"), TABULAR, out="run", coupling="local", callback=intrude).stop == "callback"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "run.json is damaged": lambda run: (run / RECORD).write_text('{"format": 1, "ta'),
    "run.json is damaged: it has no format number": lambda run: (run / RECORD).write_text("[]"),
    "run.json is damaged: seed": lambda run: edit_record(run, seed="x"),
    "run.json is damaged: task: Field required": lambda run: (run / RECORD).write_text('{"format": 1}'),
    "run.json has format 2, .* upgrade": lambda run: edit_record(run, format=2, budget="changed"),
    "no numeric dtype": lambda run: edit_record(run, seed={"$array": ["(999,999)f8", [1], [0]]}),
    "has no run.json": lambda run: (run / RECORD).unlink(),
    "gz is damaged": lambda run: flip_a_bit(run / CHECKPOINT),
    "gz is damaged: Compressed file ended": lambda run: (run / CHECKPOINT).write_bytes(gzip.compress(b"a")[:-3]),
    "gz is damaged: the data": lambda run: (run / CHECKPOINT).write_bytes(b""),
    "gz is damaged: .*progress": lambda run: shutil.copy(run / CHAMPION, run / CHECKPOINT),
    "gz has format 2": lambda run: write_packed(run / CHECKPOINT, {"format": 2}),
    "a result but no checkpoint": lambda run: (run / CHECKPOINT).unlink(),
    "history.csv is damaged": lambda run: (run / HISTORY).write_text(history_text(run)[:-5]),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_explained_and_nothing_is_changed(folder, words):
    edit_record(folder, coupling="local")
    DAMAGE[words](folder)
    before = contents(folder)
    with pytest.raises(NearglueError, match=words):
        resume(folder, generations=9)
    assert contents(folder) | {".lock": b""} == before | {".lock": b""}


def checkpoints_at_2_and_4():
    run("xor", "near-ps", settings={"agent.population": 6}, generations=2, out="run", coupling="local")
    shutil.copytree("run", "straight")
    resume("straight", generations=6)
    older = Path("run", CHECKPOINT).read_bytes()
    resume("run", generations=4)
    Path("run", PREVIOUS).write_bytes(older)  # which one came before the last depends on the clock


@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_checkpoint_costs_only_the_work_since_the_one_before(damage):
    checkpoints_at_2_and_4()
    damage(Path("run", CHECKPOINT))
    was_damaged, played = Path("run", CHECKPOINT).exists(), []

    def note(row):
        played.append(row["generation"])
        read_packed(Path("run", PREVIOUS))  # the damaged one never takes its place

    warnings = resume("run", generations=6, callback=note).warnings
    assert played == [3, 4, 5, 6]
    assert any("from the one before, of generation 2" in warning for warning in warnings) == was_damaged
    assert history_text("run") == history_text("straight")


def test_a_newer_checkpoint_is_not_passed_over():
    checkpoints_at_2_and_4()
    write_packed(Path("run", CHECKPOINT), {"format": 2})
    with pytest.raises(NearglueError, match="has format 2"):
        resume("run")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device here acts as a full disk")
@pytest.mark.parametrize("name", [CHAMPION, CHECKPOINT])
def test_a_full_disk_spares_both_checkpoints(name):
    checkpoints_at_2_and_4()
    before = contents("run")
    Path("run", partial_name(name)).symlink_to("/dev/full")
    with pytest.raises(NearglueError, match=r"cannot write in .*run: No space left on device"):
        resume("run", generations=6)
    assert all(contents("run")[kept] == before[kept] for kept in (CHECKPOINT, PREVIOUS))
    resume("run")
    assert history_text("run") == history_text("straight")


def test_a_damaged_champion_is_explained_and_a_resume_restores_it(folder):
    edit_record(folder, coupling="local")
    weights = load_champion(folder).network.weights
    flip_a_bit(folder / CHAMPION)
    with pytest.raises(NearglueError, match=r"champion\.msgpack\.gz is damaged"):
        load_champion(folder)
    np.testing.assert_array_equal(resume(folder).champion().network.weights, weights)


def test_a_torn_row_is_dropped_and_other_versions_are_mentioned(folder):
    edit_record(folder, coupling="local", versions={"numpy": "1.0"}, key_of_a_later_release=1)
    (folder / HISTORY).write_text(history_text(folder) + "6,72,1")
    assert "began with numpy 1.0" in resume(folder, generations=7).warnings[0]
    assert [row["generation"] for row in history(folder)] == [1, 2, 3, 4, 5, 6, 7]


def test_a_file_is_whole_whenever_its_writer_is_killed():
    script = (
        "import os, pathlib; from nearglue.files import write_packed\n"
        "while True: write_packed(pathlib.Path('file'), os.urandom(200_000))"
    )
    path, chance = Path("file"), random.Random(0)
    with background(sys.executable, "-c", script) as writer:
        wait_until(path.exists)
        for _ in range(100):  # each look sees what a kill at that moment would leave
            time.sleep(chance.uniform(0, 0.005))
            assert len(read_packed(path)) == 200_000
        writer.process.kill()
    assert len(read_packed(path)) == 200_000


def test_a_first_release_folder_of_the_default_agent_resumes():
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1-near", "near")
    before, champion = history_text(folder), load_champion(folder)
    np.testing.assert_array_equal(resume(folder).champion().network.weights, champion.network.weights)
    result = resume(folder, generations=30)
    assert history_text(folder).startswith(before)
    assert (result.agent, result.generations) == ("near", 30)
    assert result.score > -70
