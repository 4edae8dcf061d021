import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from run_tools import history_text

from nearglue import TaskSpec
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.rollout import RolloutEngine
from nearglue.engine.stepping import SteppingPlayer
from nearglue.experiments import resume, run
from nearglue.jobs import Job
from nearglue.task_env import registered_task

from plain_networks import drifted, started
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
    population = drifted(started(agent, SPEC, population=30, plasticity=rule, **GROWING), 10).ask()
    starts = np.zeros((40, 5)) + [0, 0, 0, 1, 0] + np.outer(80 + np.arange(40) % 17, [0, 0, 1, 0, 0])
    outcome = assert_exchanges_agree(Job(population, np.zeros((30, 40), np.uint32), 100, False, starts))
    assert len(np.unique(outcome.returns)) > 40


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


def test_the_iterated_rule_solves_the_maze_and_a_resumed_run_is_the_same():
    options = {"seed": 0, "settings": {"agent.plasticity": "cppn"}, "coupling": "local"}
    result = run("t-maze", "hyperneat", out="straight", **options)
    assert result.solved
    assert result.score == pytest.approx(98.8, abs=0.02)
    assert json.loads(Path("straight/run.json").read_text())["agent_settings"]["substrate"]["links"]
    run("t-maze", "hyperneat", out="halves", generations=2, **options)
    resume("halves")
    assert history_text("halves") == history_text("straight")
