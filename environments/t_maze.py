"""The T-maze. An episode is one deployment: 100 trials, in the middle of which the two rewards swap places.

The state is the column (0 in the corridor, negative to the left), the row, the trials finished, the side of the
first high reward (-1 or 1), and the pair of colours in use (0 or 1). The trial of the swap comes from the seed
alone, so it is drawn afresh from any start.
"""

from itertools import product

import numpy as np
from gymnasium import spaces
from pydantic import validate_call

from nearglue.compiled_task import CompiledTask, Episode, State, uniform
from nearglue.contract import FinalTest, Rules
from nearglue.environments.pictures import walker_in_maze
from nearglue.environments.variants import Variant

LEFT, FORWARD, RIGHT = range(3)
CORRIDOR, ARM, TRIALS = 3.0, 3.0, 100.0
EARLIEST_SWAP, SWAP_TIMES = 35.0, 31.0
HIGH, LOW, CRASH = 1.0, 0.2, -0.4
MAX_STEPS = 1000  # straight walks take 700; the cap ends pacing up and down the arms
SOLVED, CONFIRMATIONS = 395.0, 25


@validate_call
def t_maze(variant: Variant = "standard") -> CompiledTask:
    """Find the high reward again after it has moved to the other arm."""
    return _task(colour_pairs=1)


@validate_call
def t_maze_nonlinear(variant: Variant = "standard") -> CompiledTask:
    """The T-maze with two pairs of reward colours, which no single threshold tells apart."""
    return _task(colour_pairs=2)


def _task(colour_pairs: int) -> CompiledTask:
    def start(episode: Episode) -> State:
        side = 1.0 if uniform(episode, 0) < 0.5 else -1.0
        return 0.0, 0.0, 0.0, side, float(int(uniform(episode, 1) * float(colour_pairs)))

    four = [[0.0, 0.0, 0.0, side, pair] for pair, side in product((0.0, colour_pairs - 1.0), (1.0, -1.0))]
    # A network is tested every generation, so one set of four would be passed by luck sooner or later.
    tests = [
        FinalTest(max_steps=MAX_STEPS, min_return=SOLVED, together=4, passes=sets, starts=four * sets)
        for sets in (1, CONFIRMATIONS)
    ]
    return CompiledTask(
        observation_space=spaces.Box(0.0, 1.0, (4,), np.float64),
        action_space=spaces.Discrete(3),
        start=start,
        step=_step,
        observe=_observe,
        render=lambda state, episode: walker_in_maze(state, 1 if _is_high(1.0, state, episode) else -1),
        rules=Rules(
            max_steps=MAX_STEPS,
            generations=1000,
            episodes=16,
            search_starts=four,
            input_ranges=[(-1.0, 1.0)] * 3 + [(0.0, 1.0)],  # walls stay 0 or 1; the colour is stretched
            final_tests=tests,
        ),
    )


def _is_high(column: float, state: State, episode: Episode) -> bool:
    draw = uniform(Episode(episode.seed, 0, episode.memory), 2)
    swapped = state[2] + 1.0 > EARLIEST_SWAP + SWAP_TIMES * draw
    return (column * state[3] > 0.0) != swapped


def _observe(state: State, episode: Episode) -> State:
    column, in_corridor = state[0], state[1] < CORRIDOR
    high, low = (0.3, 0.8) if state[4] > 0.0 else (1.0, 0.1)
    colour = high if _is_high(column, state, episode) else low
    return (
        1.0 if in_corridor | (column <= -ARM) else 0.0,
        0.0 if in_corridor else 1.0,
        1.0 if in_corridor | (column >= ARM) else 0.0,
        colour if abs(column) >= ARM else 0.0,
    )


def _step(state: State, action: int, episode: Episode) -> tuple[State, float, bool]:
    """On a reward cell the action is ignored: that step only shows the colour."""
    column, row, trial, side, pair = state
    rested, crashed = abs(column) >= ARM, (action == FORWARD) != (row < CORRIDOR)
    column += 1.0 if action == RIGHT else -1.0 if action == LEFT else 0.0
    row += 1.0 if action == FORWARD else 0.0
    prize = HIGH if _is_high(column, state, episode) else LOW
    reward = 0.0 if rested else CRASH if crashed else prize if abs(column) >= ARM else 0.0
    if rested | crashed:
        column, row, trial = 0.0, 0.0, trial + 1.0
    return (column, row, trial, side, pair), reward, trial >= TRIALS
