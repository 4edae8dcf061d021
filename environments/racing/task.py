"""The task `racing`."""

from collections.abc import Callable

from pydantic import validate_call

from nearglue.array_task import ArrayTask
from nearglue.arrays import Array
from nearglue.compiled_task import Episode
from nearglue.environments.racing.camera import draw
from nearglue.environments.racing.car import IDLE_RPM, drive, meet_walls
from nearglue.environments.racing.cockpit import Goal, Height, Opponents, Sensor, Width, cockpit
from nearglue.environments.racing.controls import Action, operate
from nearglue.environments.racing.opponents import line_up, race
from nearglue.environments.racing.overview import overview
from nearglue.environments.racing.range_finders import measure
from nearglue.environments.racing.referee import FINISHED, judge, note_start
from nearglue.environments.racing.state import DISTANCE, GEAR, OFFSET, RPM, STATUS_SIZE, opponent_at, opponent_count
from nearglue.environments.racing.track import grid_place
from nearglue.environments.variants import Variant


@validate_call
def racing(
    sensor: Sensor = "camera",
    width: Width = 16,
    height: Height = 8,
    opponents: Opponents = 0,
    goal: Goal = FINISHED,
    variant: Variant = "standard",
) -> ArrayTask:
    """Drive a lap from the back of the grid, by a camera or by range finders."""
    observation_space, action_space, rules = cockpit(sensor, width, height, goal, fixed_start=not opponents)

    def look(state: Array, picture: Array) -> None:
        draw(state, picture, width, height)

    return ArrayTask(
        observation_space=observation_space,
        action_space=action_space,
        state_size=opponent_at(opponents),
        start=_start,
        step=_step,
        observe=_observer(look if sensor == "camera" else measure),
        render=overview,
        rules=rules,
    )


def _start(state: Array, episode: Episode) -> None:
    state[DISTANCE], state[OFFSET] = grid_place(opponent_count(state))
    state[GEAR], state[RPM] = 1.0, IDLE_RPM
    line_up(state, episode)
    note_start(state)


def _step(state: Array, action: Action, episode: Episode) -> tuple[float, bool]:
    drive(state, operate(state, action))
    race(state)
    meet_walls(state)
    return judge(state, episode.step)


def _observer(sense: Callable[[Array, Array], None]) -> Callable[[Array, Array, Episode], None]:
    def observe(state: Array, observation: Array, episode: Episode) -> None:
        sense(state, observation)
        for index in range(STATUS_SIZE):
            observation[len(observation) - STATUS_SIZE + index] = state[index]

    return observe
