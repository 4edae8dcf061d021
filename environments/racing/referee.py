"""The points of a race, and when it ends."""

from nearglue.arrays import Array
from nearglue.environments.racing.state import DAMAGE, DISTANCE, EARLIER, GRID, MARK, MARK_STEP, POINTS, STEP_SECONDS
from nearglue.environments.racing.track import LAP, within

TIME_LIMIT = 200.0
WRECKED = 10_000.0
_LEAST_PROGRESS, _PATIENCE_STEPS = 5.0, 50


def points(share: float, seconds: float) -> float:
    """100 for the whole way in 70 s, in proportion to the mean speed. Who does not finish has taken the time limit."""
    return share * (100.0 * 70.0) / seconds


FINISHED = points(1.0, TIME_LIMIT)  # every finisher has this many points, and nobody else


def note_start(state: Array) -> None:
    state[GRID] = state[EARLIER] = state[MARK] = state[DISTANCE]


def judge(state: Array, step: int) -> tuple[float, bool]:
    """After a step: the points that it gained, and whether the car has finished, is wrecked or is stuck."""
    distance, seconds = state[DISTANCE], TIME_LIMIT
    if distance >= LAP:
        overshoot = within((distance - LAP) / max(distance - state[EARLIER], 1e-6), 0.0, 1.0)
        seconds = within((float(step) - overshoot) * STEP_SECONDS, STEP_SECONDS, TIME_LIMIT)
    if distance >= state[MARK] + _LEAST_PROGRESS:
        state[MARK], state[MARK_STEP] = distance, float(step)
    before = state[POINTS]
    state[POINTS] = points(within((distance - state[GRID]) / (LAP - state[GRID]), 0.0, 1.0), seconds)
    state[EARLIER] = distance
    stuck = step - state[MARK_STEP] >= _PATIENCE_STEPS
    return state[POINTS] - before, bool(distance >= LAP or state[DAMAGE] > WRECKED or stuck)
