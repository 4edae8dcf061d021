"""The double pole without velocities, under Gruau's damping fitness and the test from 625 starts."""

from dataclasses import replace
from itertools import product
from typing import Any

from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State
from nearglue.contract import FinalTest
from nearglue.environments.poles import double_pole_no_velocity
from nearglue.environments.variants import Variant

WINDOW = 100
_LEVELS = 0.05, 0.25, 0.5, 0.75, 0.95
_START_SPANS = {"standard": (4.32, 2.7, 0.12566304, 0.30019504), "paper": (4.8, 2.0, 0.4, 3.0)}


@validate_call
def double_pole_damped(variant: Variant = "standard", generalisation_test: bool = True) -> CompiledTask:
    """The double pole without velocities, rewarded for coming to rest and tested from 625 starts."""
    task = double_pole_no_velocity(variant)
    balance = task.step
    steps, head_start = (999, 1) if variant == "paper" else (1000, 0)

    def step(state: State, action: Any, episode: Episode) -> tuple[State, float, bool]:
        if episode.step == 1:
            episode.memory[0] = _unrest(state)
        state, reward, fell = balance(state, action, episode)
        if not fell:
            episode.memory[episode.step % WINDOW] = _unrest(state)
        return state, reward, fell

    def fitness(state: State, total_reward: float, terminated: bool, episode: Episode) -> float:
        survived = episode.step - 1 if terminated else episode.step
        time = float(survived + head_start)
        if time < WINDOW:
            return 0.1 * time / 1000.0
        unrest = 0.0
        for past in range(survived - WINDOW + 1, survived + 1):
            unrest += episode.memory[past % WINDOW]
        return 0.1 * time / 1000.0 + 0.9 * (0.75 / unrest)

    generalisation = FinalTest(max_steps=steps, min_return=steps, passes=200, starts=_test_starts(variant))
    tests = task.rules.final_tests + [generalisation] * generalisation_test
    rules = replace(task.rules, max_steps=steps, final_tests=tests, tested="best")
    return replace(task, step=step, fitness=fitness, memory_size=WINDOW, rules=rules)


def _unrest(state: State) -> float:
    return abs(state[0]) + abs(state[1]) + abs(state[2]) + abs(state[3])


def _test_starts(variant: Variant) -> list[list[float]]:
    values = [[span * level - span / 2 for level in _LEVELS] for span in _START_SPANS[variant]]
    return [[*start, 0.0, 0.0] for start in product(*values)]
