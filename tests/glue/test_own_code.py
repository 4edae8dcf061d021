import json
import os
import shutil
from pathlib import Path

import gymnasium
import pytest

from nearglue import Controller, NearglueError, RemoteError, Rules
from nearglue.experiments import resume, run

from processes import SUPPORT, nearglue
from user_code import Follower, Signs, make_follower

FILE = SUPPORT / "user_code.py"


def one_return(task, agent, coupling="local", **settings):
    with Controller(task, agent, coupling=coupling) as controller:
        controller.init(**settings)
        return controller.episode().total_reward


@pytest.mark.parametrize(
    ("task", "agent"),
    [
        (f"{FILE}:Signs", f"{FILE}:Follower"),
        ("user_code:make_signs", "user_code:Follower"),
        (Signs(), Follower()),
        (lambda: Signs(3.0), make_follower),
    ],
    ids=["file", "module", "instance", "factory"],
)
def test_each_way_to_name_code_reaches_its_own_process(task, agent):
    assert one_return(task, agent, "rollout") == 10


def test_arguments_are_settings():
    assert one_return(Signs, Follower, agent_settings={"contrary": True}) == 0
    assert one_return(Signs, Follower, env_settings={"scale": -1.0}) == 0


def test_a_package_adds_names_through_entry_points(tmp_path):
    shutil.copy(FILE, "plugin.py")
    metadata = tmp_path / "plugin-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[nearglue.tasks]\nsigns = plugin:Signs\n[nearglue.agents]\nfollower = plugin:Follower\n"
    )
    installed = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = nearglue("run", "signs", "--agent", "follower", "--generations", 1, "--json", env=installed)
    assert json.loads(done.stdout)["score"] == 10


def test_a_file_may_import_its_neighbours_and_is_read_again_after_an_edit():
    Path("folder").mkdir()
    shutil.copy(FILE, "folder/neighbour_of_mine.py")
    for scale, total in (1, 10), (-1, 0):
        Path("folder/mine.py").write_text(f"from neighbour_of_mine import Signs\ntask = Signs({scale})\n")
        assert one_return("folder/mine.py:task", Follower) == total


def test_a_tasks_exception_reaches_the_command_line_with_its_traceback():
    done = nearglue("run", f"{FILE}:Exploding")
    assert done.returncode == 1
    assert f'File "{FILE}"' in done.stderr
    assert "in burn_fuel" in done.stderr
    assert done.stderr.splitlines()[-1] == "error: the environment raised RuntimeError: out of fuel"


def test_an_agents_exception_reaches_the_controller_with_its_traceback():
    with pytest.raises(RemoteError, match="the agent raised KeyError") as caught:
        one_return(Signs, f"{FILE}:Confused", "rollout")
    assert 'return {}["missing key"]' in caught.value.traceback


def test_a_missing_import_in_the_users_module_is_not_taken_for_a_missing_module():
    Path("needs_another.py").write_text("import absent_dependency\n")
    with pytest.raises(ModuleNotFoundError, match="absent_dependency"):
        one_return("needs_another:Task", Follower)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("absent.py:Task", {}, "there is no file"),
        ("mine.py", {}, "name the class too"),
        ("absent_module:Task", {}, "no module named 'absent_module'"),
        ("./mine:Task", {}, "neither the name of a module nor a file"),
        (f"{FILE}:Sings", {}, "nearest valid name is 'Signs'"),
        (f"{FILE}:Follower", {}, "is no task"),
        (f"{FILE}:Strict", {}, "env.observation_space has no default"),
        (Signs, {"scael": 1}, "nearest valid name is 'env.scale'"),
        (Signs(), {"lanes": 2}, "an instance of a task has one lane"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), {}, "a vector environment is no task"),
    ],
)
def test_a_wrong_task_is_explained(task, settings, message):
    with pytest.raises(NearglueError, match=message):
        one_return(task, Follower, env_settings=settings)


def test_a_factory_must_make_new_instances():
    only = Signs()
    with pytest.raises(NearglueError, match=r"set env\.lanes=1"):
        run(lambda: only, generations=1, coupling="local")


def test_a_plain_agent_hears_its_optional_calls_in_order():
    calls = []

    class Graded(Signs):
        rules = Rules(max_steps=2)

        def info(self):
            return {"fitness": -7.0}

        def message(self, text):
            return text[::-1]

    class Listener(Follower):
        def init(self, spec):
            calls.append(("init", spec.seed))

        def end(self, reward):
            calls.append("end")

        def graded(self, fitness):
            calls.append(fitness)

        def message(self, text):
            return text.upper()

        def cleanup(self):
            calls.append("cleanup")

    with Controller(Graded, Listener, coupling="local") as controller:
        controller.init(seed=4)
        assert controller.episode().truncated
        assert controller.episode(max_steps=10).terminated
        assert (controller.agent_message("ab"), controller.env_message("ab")) == ("AB", "ba")
    assert calls == [("init", 4), -7.0, "end", -7.0, "cleanup"]


def test_a_run_on_a_file_resumes_from_another_folder(monkeypatch):
    shutil.copy(FILE, "mine.py")
    options = {"settings": {"env.scale": 5.0, "agent.population": 10}, "coupling": "local"}
    whole, half = (run("mine.py:Signs", generations=count, out=f"run{count}", **options) for count in (4, 2))
    whole_dir, half_dir = whole.run_dir.resolve(), half.run_dir.resolve()
    monkeypatch.chdir(whole_dir)
    resume(half_dir, generations=4)
    assert (half_dir / "history.csv").read_text() == (whole_dir / "history.csv").read_text()
