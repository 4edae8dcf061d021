"""Exclusive or: the classic check that a learner can grow a hidden node.

An episode shows the four cases in a random order, so counting steps is no way to answer. The state is the
number of that order, and the summed error.
"""

from itertools import permutations

import numpy as np
from gymnasium import spaces
from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State, uniform
from nearglue.contract import FinalTest, Rules
from nearglue.environments.pictures import answered_cases
from nearglue.environments.variants import Variant
from nearglue.maths import clip

ORDERS = np.array(list(permutations(range(4))))


@validate_call
def xor(variant: Variant = "standard") -> CompiledTask:
    """Answer the four cases of exclusive or."""
    every_order = FinalTest(max_steps=4, min_return=4, passes=24, starts=[[order, 0.0] for order in range(24)])
    return CompiledTask(
        observation_space=spaces.Box(0.0, 1.0, (2,), np.float64),
        action_space=spaces.Box(0.0, 1.0, (1,), np.float64),
        start=lambda episode: (float(int(uniform(episode, 0) * 24.0)), 0.0),
        step=_step,
        observe=lambda state, episode: _case(state, episode.step),
        fitness=lambda state, total_reward, terminated, episode: (4.0 - state[1]) * (4.0 - state[1]),
        render=lambda state, episode: answered_cases(_case(state, episode.step), state[1], episode),
        rules=Rules(
            max_steps=4,
            generations=300,
            episodes=8,
            input_ranges=[(-1, 1)] * 2,
            final_tests=[every_order],
            tested="any",
        ),
    )


def _case(state: State, number: int) -> State:
    case = ORDERS[int(state[0]) % 24, number % 4]
    return float(case // 2), float(case % 2)


def _step(state: State, action: tuple[float], episode: Episode) -> tuple[State, float, bool]:
    first, second = _case(state, episode.step - 1)
    error = abs(abs(first - second) - clip(action[0], 0.0, 1.0))
    return (state[0], state[1] + error), 1.0 if error < 0.5 else 0.0, episode.step >= 4
