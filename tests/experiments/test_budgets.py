"""When a run stops, and what it then reports."""

import json
import math
import time

import gymnasium
import numpy as np
import pytest
from faulty_code import Corridor
from run_tools import SMALL, faulty, history

from nearglue import NearglueError
from nearglue.experiments import load_champion, resume, run
from nearglue.seeds import Purpose, episode_seeds

from processes import nearglue

FEW = {"agent.population": 12}


def run_here(task, agent="near-ps", **arguments):
    return run(task, agent, coupling="local", **arguments)


def test_the_task_brings_the_default_budget():
    result = run_here(faulty("Corridor"), settings=FEW)
    assert (result.generations, result.stop, result.solved, result.score_episodes) == (3, "generations", None, 100)


def test_population_episodes_and_step_cap_decide_what_is_played():
    settings = {"agent.population": 7, "agent.episodes": 3, "env.max_steps": 11}
    result = run_here(faulty("Endless"), settings=settings, generations=4)
    assert (result.evaluations, result.episodes, result.steps, result.score) == (28, 84, 924, 11)
    rows = [(row["generation"], row["population"], row["steps"]) for row in history(result.run_dir)]
    assert rows == [(generation, 7, 231 * generation) for generation in (1, 2, 3, 4)]


def test_a_task_without_a_step_cap_is_cut_with_a_warning():
    result = run_here(faulty("Endless"), faulty("GoRight"), settings={"agent.episodes": 1}, generations=1)
    assert result.score == 10_000
    assert "env.max_steps" in result.warnings[0]


def test_networks_grow_to_the_cap_and_no_further():
    def largest(cap):
        growing = SMALL | {"agent.max_units": cap, "agent.p_add_unit": 1.0, "agent.p_mutate": 1.0}
        rows = history(run_here("mountain-car", settings=growing, generations=30).run_dir)
        return max(max(row["best_units"], row["mean_units"]) for row in rows)

    assert 1 < largest(2) <= 2 < largest(50)


def test_seconds_are_a_total_across_resumes():
    budget = {"generations": 10**6, "seconds": 0.3, "callback": lambda row: time.sleep(0.1)}
    first = run_here(faulty("Corridor"), faulty("Tabular"), **budget)
    assert (first.stop, first.seconds >= 0.3, first.generations <= 4) == ("seconds", True, True)
    assert resume(first.run_dir).generations == first.generations
    longer = resume(first.run_dir, seconds=first.seconds + 0.1)
    assert longer.generations > first.generations
    assert longer.seconds >= first.seconds + 0.1


def test_a_target_stops_the_run_until_it_is_raised():
    first = run_here(faulty("Corridor"), settings=FEW, generations=20, target=-4)
    assert (first.stop, first.solved, first.score >= -4, first.generations < 20) == ("target", True, True, True)
    assert resume(first.run_dir, generations=30).generations == first.generations
    second = resume(first.run_dir, generations=20, target=math.inf)
    assert (second.stop, second.solved, second.generations) == ("generations", False, 20)


def test_a_solved_run_stays_as_it_is():
    first = run_here("double-pole-no-velocity", settings={"env.variant": "paper"})
    assert (first.stop, first.solved, first.score) == ("solved", True, 99_999)
    again = resume(first.run_dir, generations=5000)
    assert again == first


def test_a_callback_sees_the_history_and_can_stop_the_run():
    rows = []
    result = run_here(
        faulty("Corridor"), settings=FEW, callback=lambda row: rows.append(row) or np.bool_(len(rows) > 1)
    )
    assert (result.stop, result.generations) == ("callback", 2)
    assert rows == history(result.run_dir)
    assert resume(result.run_dir, callback=lambda row: "logged").stop == "generations"


def test_the_generations_cannot_be_lowered_below_those_done():
    folder = run_here(faulty("Corridor"), faulty("Tabular")).run_dir
    with pytest.raises(NearglueError, match="has had 3 generations; the budget is a total"):
        resume(folder, generations=2)


@pytest.mark.parametrize("value", [0.0, -5.0])
def test_constant_rewards_far_past_the_stagnation_limit_end_with_a_champion(value):
    settings = FEW | {"agent.stagnation": 2, "env.value": value, "env.max_steps": 1}
    result = run_here(faulty("Constant"), settings=settings, generations=60)
    assert [row["population"] for row in history(result.run_dir)] == [12] * 60
    assert result.score == value
    assert result.champion().act([0.0]) in (0, 1)


def test_nan_fitness_never_wins_and_is_reported_everywhere():
    finished = nearglue(
        "run", faulty("NanToTheLeft"), "--agent", "near-ps", "--set", "agent.population=30", "--json", "--out", "run"
    )
    result, rows = json.loads(finished.stdout), history("run")
    assert result["invalid"] == sum(row["invalid"] for row in rows) > 0
    assert all(math.isfinite(row["best"] + row["mean"]) for row in rows)
    assert result["warnings"] == [
        f"{result['invalid']} evaluations had a NaN or infinite fitness; they were ranked last"
    ]
    assert finished.stderr.endswith(f"warning: {result['warnings'][0]}\n")
    assert -4 <= result["score"] <= -2
    assert resume("run", generations=5).invalid == sum(row["invalid"] for row in history("run"))


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_no_finite_fitness_at_all_is_an_error(value):
    with pytest.raises(NearglueError, match="there is no champion"):
        run_here(faulty("Constant"), settings=FEW | {"env.value": value}, out="run")
    assert [row["invalid"] for row in history("run")] == [12] * 3


def test_a_nan_score_is_null_in_json():
    result = run_here(faulty("Constant"), faulty("GoRight"), settings={"env.value": math.nan})
    assert math.isnan(result.score)
    assert result.as_json()["score"] is None
    assert "while it was scored" in result.warnings[-1]


def test_the_loaded_champion_earns_exactly_the_reported_score():
    def play(env, policy, seed):
        policy.reset()
        observation, total, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, over = total + reward, terminated or truncated
        return total

    poles = run_here("double-pole-no-velocity", settings={"agent.population": 50}, generations=10)
    env = gymnasium.make("nearglue.environments:nearglue/double-pole-no-velocity-v0")
    assert play(env, load_champion(poles.run_dir), 0) == poles.score > 10

    walk = run_here(faulty("Corridor"), settings=FEW, seed=5)
    champion, seeds = walk.champion(), episode_seeds(5, Purpose.SCORE, 0, (100,)).tolist()
    env = gymnasium.wrappers.TimeLimit(Corridor(), 8)
    assert np.mean([play(env, champion, seed) for seed in seeds]) == walk.score
