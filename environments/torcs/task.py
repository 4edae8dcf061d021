"""The task `torcs`."""

from typing import Any, Literal

import gymnasium
import numpy as np
from pydantic import validate_call

from nearglue.environments.racing import state as layout
from nearglue.environments.racing.car import RPM_PER_RADIAN
from nearglue.environments.racing.cockpit import STEP_CAP, Goal, Height, Opponents, Sensor, Width, cockpit
from nearglue.environments.racing.controls import operate
from nearglue.environments.racing.overview import overview
from nearglue.environments.racing.range_finders import FINDERS, measure
from nearglue.environments.racing.referee import FINISHED, judge, note_start
from nearglue.environments.torcs.game import Game, Report
from nearglue.environments.torcs.installation import find_installation
from nearglue.environments.torcs.pictures import Camera
from nearglue.environments.variants import Variant
from nearglue.packing import Packer

_EARLY = 0.01  # the game asks its robots about every 0.02 s, so a step ends at the nearest call

Info = dict[str, Any]


class Torcs(gymnasium.Env[Any, Any]):
    """The race of `racing` in the game TORCS, which must be installed. Each episode starts the game anew."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    max_lanes = 1  # lanes step in turn, so more games would only take memory

    @validate_call
    def __init__(
        self,
        *,
        sensor: Sensor = "camera",
        width: Width = 16,
        height: Height = 8,
        opponents: Opponents = 0,
        goal: Goal = FINISHED,
        variant: Variant = "standard",
        render_mode: Literal["rgb_array"] | None = None,
    ) -> None:
        self.render_mode = render_mode
        self._installation = find_installation(camera=sensor == "camera")
        self.observation_space, self.action_space, self.rules = cockpit(sensor, width, height, goal, fixed_start=True)
        self._camera = Camera(width, height) if sensor == "camera" else None
        self._opponents, self._actions = opponents, Packer(self.action_space, "action")
        self._game: Game | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self.close()
        self._game = Game(self._installation, self._opponents, self._camera.drawn_size if self._camera else None)
        self._state, self._step = np.zeros(layout.opponent_at(self._opponents)), 0
        self._state[layout.GEAR] = 1
        observation = self._take_in(self._game.report)
        note_start(self._state)
        return observation, {"state": self._state.copy()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self._game is None:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset first")
        controls = operate(self._state, self._actions.pack([action])[0].tolist())
        self._step += 1
        self._game.drive(*controls, until=self._step * layout.STEP_SECONDS - _EARLY)
        observation = self._take_in(self._game.report)
        reward, terminated = judge(self._state, self._step)
        truncated = not terminated and self._step >= min(self.rules.step_cap, STEP_CAP)
        if terminated or truncated:
            self.close()
        return observation, float(reward), terminated, truncated, {"state": self._state.copy()}

    def render(self) -> Any:
        return np.array(overview(self._state).convert("RGB")) if self.render_mode else None

    def close(self) -> None:
        if self._game is not None:
            self._game.close()
            self._game = None

    def _take_in(self, report: Report) -> dict[str, Any]:
        """Copy the report into a state like the simulator's, and return the observation."""
        state = self._state
        state[layout.DAMAGE], state[layout.RPM] = report.damage, report.engine * RPM_PER_RADIAN
        state[layout.FORWARD : layout.STATUS_SIZE] = report.forward, report.sideways, *report.wheels
        state[layout.DISTANCE : layout.HEADING + 1] = report.distance, report.offset, report.heading
        state[layout.FIRST_OPPONENT :].reshape(-1, layout.OPPONENT_SIZE)[:, : layout.THEIR_SPEED] = report.opponents
        status = state[: layout.STATUS_SIZE].copy()
        if self._camera:
            return {"camera": self._camera.grey(report.picture), "status": status}
        measure(state, ranges := np.empty(FINDERS))
        return {"ranges": ranges, "status": status}
