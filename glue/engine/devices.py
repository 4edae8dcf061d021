"""Chooses the engine that plays a compiled task's rollouts."""

from importlib.util import find_spec

from nearglue.compiled_task import CompiledTask
from nearglue.contract import Device
from nearglue.engine.rollout import RolloutEngine
from nearglue.errors import NearglueError, unknown_name


def rollout_engine(task: CompiledTask, device: Device, threads: int | None) -> RolloutEngine:
    if device == "cpu":
        return RolloutEngine(task, threads)
    if device != "cuda":
        raise unknown_name("device", str(device), ["cpu", "cuda"])
    if not find_spec("numba_cuda"):
        raise NearglueError("the device cuda needs the extra `cuda`: in the clone, run pip install '.[cuda]'")
    from numba import cuda

    if not cuda.is_available():
        raise NearglueError("the device cuda needs an NVIDIA GPU and its driver, and none was found")
    from nearglue.engine.cuda.engine import CudaEngine

    return CudaEngine(task, threads)
