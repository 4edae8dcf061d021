"""Chooses the engine that plays a compiled task's rollouts."""

from nearglue.compiled_task import CompiledTask
from nearglue.contract import Device
from nearglue.engine.rollout import RolloutEngine
from nearglue.errors import NearglueError


def rollout_engine(task: CompiledTask, device: Device, threads: int | None) -> RolloutEngine:
    if device != "cpu":
        raise NearglueError(f"there is no engine for the device {device}")
    return RolloutEngine(task, threads)
