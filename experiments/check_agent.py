"""Runs an agent three times from one seed: watched, once more, and resumed from its saved state."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np

from nearglue.agent_side.loading import LoadedAgent
from nearglue.contract import Learner, TaskSpec
from nearglue.controller import Controller
from nearglue.errors import NearglueError
from nearglue.experiments.check_report import CheckReport
from nearglue.experiments.check_values import misfits
from nearglue.protocol.encoding import decode, encode
from nearglue.series import SeriesLearner
from nearglue.settings import Settings

_GENERATIONS = 2
_UNSEEDED = "take all randomness from spec.seed in init(spec), and keep nothing in globals or class attributes"


class _Watched:
    """Stands in for a plain agent. It refuses a wrong action, and notes each right one with its place."""

    def __init__(self, agent: Any) -> None:
        self._agent, self._episode, self._step = agent, 0, 0
        self.place, self.actions = "init", list[tuple[str, bytes]]()
        self.start, self.step = self._watching(agent.start, True), self._watching(agent.step, False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def init(self, spec: TaskSpec) -> None:
        self._spec = spec
        if callable(getattr(self._agent, "init", None)):
            self._agent.init(spec)

    def end(self, reward: float) -> None:
        self.place = f"episode {self._episode}, end"
        self._agent.end(reward)

    def _watching(self, method: Callable[..., Any], starts: bool) -> Callable[..., Any]:
        @wraps(method)  # keeps the signature, which says whether the agent takes a mask
        def watched(*arguments: Any, **mask: Any) -> Any:
            self._episode, self._step = self._episode + starts, 0 if starts else self._step + 1
            self.place = f"episode {self._episode}, " + ("start" if starts else f"step {self._step}")
            action = method(*arguments, **mask)
            self._note(action, mask.get("mask"))
            return action

        return watched

    def _note(self, action: Any, mask: Any) -> None:
        packer = self._spec.actions
        if misfit := next(misfits("action", action, packer.space), None):
            raise NearglueError(misfit.text)
        row = packer.pack([action]).astype(np.float64)
        discrete = np.repeat(packer.choices > 0, packer.widths)
        if mask is not None and mask.any() and (discrete & (packer.features(row)[0] != 0) & ~mask).any():
            raise NearglueError(f"the action {action} is one that the mask {mask.astype(int).tolist()} forbids")
        self.actions.append((self.place, row.tobytes()))


class AgentCheck:
    """After `run`, `began` says whether the agent accepted the task and made a first valid move."""

    def __init__(
        self, make: Callable[[], LoadedAgent], task: object, env_settings: Settings, seed: int, episodes: int
    ) -> None:
        self._make, self._task, self._env_settings, self._seed = make, task, env_settings, seed
        self._batch = -(-episodes // _GENERATIONS)
        self._watched: _Watched | None = None
        self._phase: str | None = "init"
        self.began = False

    def run(self, report: CheckReport) -> None:
        with report.catching(self._place):
            with self._joined() as controller:
                first = self._generation(controller)
                self._phase = "state"
                state = decode(encode(controller.state()))
                second = self._generation(controller)
                unit = "evaluations" if controller.spec.series else "episodes"
                report.tried = f"{second[-1][1][unit]:,} {unit}"
                can_resume = self._can_resume(report)
            with self._joined() as controller:
                self._compare(first + second, self._generation(controller) + self._generation(controller), "one seed")
            if can_resume:
                with self._joined() as controller:
                    self._phase = "restore"
                    controller.restore(state)
                    self._compare(second, self._generation(controller), "restore")

    def _place(self) -> str:
        return self._phase or (self._watched.place if self._watched else "in a generation")

    @contextmanager
    def _joined(self) -> Iterator[Controller]:
        self._phase = "init"
        agent = self._make().agent
        self._watched = None if isinstance(agent, Learner | SeriesLearner) else _Watched(agent)
        with Controller(self._task, self._watched or agent, coupling="local") as controller:
            controller.init(self._seed, self._env_settings, {"episodes": self._batch} if self._watched else {})
            try:
                yield controller
            finally:
                self.began |= self._watched is None or bool(self._watched.actions)
            self._phase = "cleanup"

    def _generation(self, controller: Controller) -> list[tuple[str, Any]]:
        """All that should repeat, each with its place. The history's row comes last."""
        self._phase, actions = None, self._watched.actions if self._watched else []
        before = len(actions)
        row = controller.generation().row
        return [*actions[before:], (f"generation {row['generation']}", row)]

    def _compare(self, before: list[tuple[str, Any]], again: list[tuple[str, Any]], after: str) -> None:
        for (place, old), (_, new) in zip(before, again, strict=False):
            if encode(old) != encode(new):  # unlike ==, this takes NaN for NaN
                self._phase, what = place, "action" if isinstance(old, bytes) else "result"
                if after == "restore":
                    raise NearglueError(f"the {what} does not repeat after restore: state() leaves something out")
                raise NearglueError(f"the {what} does not repeat under one seed: {_UNSEEDED}")

    def _can_resume(self, report: CheckReport) -> bool:
        lacking = [name for name in ("state", "restore") if self._watched and not hasattr(self._watched, name)]
        if lacking:
            report.notes.append(f"it has no {' and no '.join(lacking)} method, so its runs cannot be resumed")
        return not lacking
