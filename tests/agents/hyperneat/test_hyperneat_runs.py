import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from run_tools import history_text

from nearglue import Controller, TaskSpec
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.rollout import RolloutEngine
from nearglue.engine.stepping import SteppingPlayer
from nearglue.experiments import export, load_champion, replay, resume, run
from nearglue.experiments.presets import preset
from nearglue.jobs import Job
from nearglue.task_env import registered_task

from plain_networks import drifted, started
from processes import ROOT
from small_cppns import GROWING, RULE_SETTINGS, links_of

MAZE = registered_task("t-maze")
SPEC = TaskSpec(MAZE.observation_space, MAZE.action_space, MAZE.rules, compiled=True, lanes=7)


def assert_exchanges_agree(job):
    outcome = RolloutEngine(MAZE, 2).play(job)
    for mine, theirs in zip(outcome, SteppingPlayer(CompiledLanes(MAZE), SPEC).play(job), strict=True):
        np.testing.assert_array_equal(mine, theirs, strict=True)
    return outcome


@pytest.mark.parametrize(("agent", "rule"), [("hyperneat", "cppn"), ("es-hyperneat", "history")])
def test_lanes_that_restart_at_different_times_give_what_single_steps_give(agent, rule):
    learner = started(agent, SPEC, population=30, plasticity=rule, **GROWING)
    starts = np.array([[0, 0, 80 + episode % 17, 1, 0] for episode in range(40)], np.float64)
    job = Job(learner.ask(), np.zeros((30, 40), np.uint32), 100, False, starts)
    for _ in range(15):
        learner.tell(RolloutEngine(MAZE, 1).play(job).steps.sum(axis=1))
        job = replace(job, population=learner.ask())
    assert len(np.unique(assert_exchanges_agree(job).returns)) > 40


def test_kept_weights_agree_between_exchanges_and_carry_on_in_a_later_job():
    population = started(
        "hyperneat", SPEC, population=8, plasticity="abc", plasticity_rate=1e-4, keep_weights=True
    ).ask()
    seeds = np.tile(np.arange(4, dtype=np.uint32), (8, 1))
    whole = assert_exchanges_agree(Job(population, seeds, 300, False))
    assert whole.terminated.any()
    assert not whole.terminated.all()
    half = RolloutEngine(MAZE, 1).play(Job(population, seeds[:, :2], 300, False)).learned
    rest = RolloutEngine(MAZE, 1).play(Job(replace(population, weights=half), seeds[:, 2:], 300, False)).learned
    assert np.array_equal(rest, whole.learned)
    assert not np.array_equal(rest, half)


@pytest.mark.parametrize("agent", ["hyperneat", "es-hyperneat"])
def test_the_fittest_genomes_start_with_the_same_weights_under_every_rule(agent):
    learner = drifted(started(agent, SPEC, population=30, all_rule_outputs=True, **GROWING), 8)
    last = learner.ask()
    learner.tell(np.arange(30))
    fittest, wanted = learner.state()["genomes"]["fittest"].tolist(), [links_of(last.row(29 - n)) for n in range(10)]
    assert any(wanted)
    for settings in RULE_SETTINGS.values():
        again = started(agent, SPEC, population=12, founders=fittest, **settings)
        assert [links_of(again.ask().row(n)) for n in range(12)] == wanted + wanted[:2]
        assert len(drifted(again, 2).ask()) == 12


@pytest.mark.parametrize(("maze", "rule", "seed"), [("t-maze", "abc", 1004), ("t-maze-nonlinear", "cppn", 1003)])
def test_a_rule_solves_its_maze_and_its_champion_adapts_when_scored(maze, rule, seed):
    with Controller(maze, "hyperneat", coupling="local") as controller:
        controller.init(seed, agent_settings=preset(maze, "hyperneat") | {"plasticity": rule})
        assert any(controller.generation().stop for _ in range(1000))
        score = controller.score(200)
    assert (score.solved, score.score) == (True, pytest.approx(98.8, abs=0.1))


def test_a_run_keeps_its_substrate_and_resumes_exactly():
    settings = {"agent.plasticity": "cppn", "agent.population": 30, "env.max_steps": 40}
    for folder, generations in ("straight", 8), ("halves", 3):
        run("t-maze-nonlinear", "hyperneat", settings=settings, generations=generations, out=folder, coupling="local")
    resume("halves", generations=8)
    assert history_text("halves") == history_text("straight")
    saved = json.loads(Path("halves/run.json").read_text())["agent_settings"]
    assert saved["substrate"] == preset("t-maze-nonlinear", "hyperneat")["substrate"]


def test_a_first_release_folder_replays_exports_and_resumes():
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1-hyperneat", "run")
    assert replay(folder).score == pytest.approx(60.0028, abs=0.01)

    export(folder, "walker.py")
    exported, champion = runpy.run_path("walker.py")["Policy"](), load_champion(folder)
    observations = ([[1, 0, 1, 0]] * 3 + [[0, 1, 0, 0]] * 3 + [[0, 1, 1, 0.1]]) * 5
    actions = [champion.act(observation) for observation in observations]
    assert [exported.act(observation) for observation in observations] == actions
    assert len(set(actions)) > 1

    before, record = history_text(folder), json.loads(Path(folder, "run.json").read_text())
    record["agent_settings"]["choice_noise"] = 0
    Path(folder, "run.json").write_text(json.dumps(record))
    resume(folder, generations=10)
    assert history_text(folder).startswith(before)
    assert history_text(folder).splitlines()[-1].startswith("10,80,1480,807214,63.5")  # as that release went on
