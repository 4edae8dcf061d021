"""Pictures of a champion at work: one episode of a task, or a forecast beside the truth."""

import time
from typing import Annotated, Any

import numpy as np
import pydantic
from gymnasium.error import DependencyNotInstalled
from PIL import Image

from nearglue.arrays import Floats, checked
from nearglue.canvas import Canvas
from nearglue.compiled_task import CompiledTask
from nearglue.contract import NO_EXTRAS, Seed, StepCap, TaskSpec
from nearglue.env_side.loading import Env, LoadedTask
from nearglue.env_side.plain_lanes import reset_env
from nearglue.errors import NearglueError
from nearglue.exporting.python_file import plain_parts
from nearglue.exporting.standalone import Network
from nearglue.population import Population
from nearglue.series_task import SeriesTask
from nearglue.task_env import TaskEnv
from nearglue.video import FRAME_RATE, check_format, encoded

_LARGEST_FRAME = 640, 480
_SHORTEST_SECONDS = 4  # a brief episode is slowed down


@pydantic.dataclasses.dataclass(frozen=True, kw_only=True, config=NO_EXTRAS)
class Shoot:
    """Filming stops at `max_steps` or after `seconds`. A longer episode than `frames` shows every few steps."""

    format: str
    seed: Seed
    max_steps: StepCap
    frames: Annotated[int, pydantic.Field(ge=2, le=1000)]
    seconds: Annotated[float, pydantic.Field(gt=0, le=3600)]

    def __post_init__(self) -> None:
        check_format(self.format)

    def video(self, frames: list[Image.Image]) -> bytes:
        return encoded(frames, min(FRAME_RATE, max(len(frames) / _SHORTEST_SECONDS, 1)), self.format)


def needs_own_instance(loaded: LoadedTask) -> bool:
    """Must the task be made again, with a render mode? Raises if it cannot be drawn at all."""
    task: Any = loaded.task
    if isinstance(task, CompiledTask):
        if task.render is None:
            raise NearglueError("the task cannot be drawn: give it a `render` function")
        return False
    if getattr(task, "render_mode", None) == "rgb_array":
        return False
    if loaded.is_made and "rgb_array" in getattr(task, "metadata", {}).get("render_modes", ()):
        return True
    raise NearglueError("the task cannot be drawn: it has no render_mode 'rgb_array'")


def film_episode(task: CompiledTask | Env, spec: TaskSpec, network: Population, shoot: Shoot) -> bytes:
    """It is played as plain Python, so nothing has to be compiled."""
    env = TaskEnv(task, "rgb_array") if isinstance(task, CompiledTask) else task
    policy, (observation, info) = Network(*plain_parts(network, spec)), reset_env(env, shoot.seed)
    policy.reset(shoot.seed)
    frames, stride, deadline = [_picture(env)], 1, time.monotonic() + shoot.seconds
    for step in range(1, min(shoot.max_steps, spec.rules.step_cap) + 1):
        mask = info.get("action_mask")
        action = policy.act(observation, None if mask is None else spec.actions.pack_mask(mask))
        observation, _, terminated, truncated, info = env.step(action)
        if step % stride == 0 or terminated or truncated:
            frames.append(_picture(env))
        if terminated or truncated or time.monotonic() > deadline:
            break
        if len(frames) > shoot.frames and len(frames) % 2:
            frames, stride = frames[::2], 2 * stride
    return shoot.video(frames)


def film_forecast(task: SeriesTask, forecast: Floats, shoot: Shoot) -> bytes:
    """The first column's forecast unrolls over the values that were held back."""
    middle, lower, upper = checked("forecast", forecast, (3, None, task.values.shape[1]))[:, :, 0]
    count, known = len(middle), len(task.training)
    first = max(known - max(count // 2, 60), 0)
    truth = [(t, value) for t, value in enumerate(task.values[first : known + count, 0], first) if not np.isnan(value)]
    seen = [value for _, value in truth] + middle[np.isfinite(middle)].tolist() or [0.0]
    low, span, frames = min(seen), float(np.ptp(seen)) or 1.0, []
    for shown in np.unique(np.linspace(1, count, min(shoot.frames, 100)).astype(int)):
        canvas, times = Canvas(first, known + count, low - 0.1 * span, low + 1.25 * span), range(known, known + shown)
        canvas.polygon([*zip(times, lower, strict=False), *[*zip(times, upper, strict=False)][::-1]], "sky")
        canvas.line(truth, "grey", 5)
        canvas.line(zip(times, middle, strict=False), "blue", 2)
        for share, colour, label in (0.35, "grey", "the series"), (0.65, "blue", "its forecast"):
            canvas.text((first + share * (known + count - first), low + 1.15 * span), label, colour)  # type: ignore[arg-type]
        frames.append(canvas.image)
    return shoot.video(frames)


def _picture(env: Env) -> Image.Image:
    if isinstance(env, TaskEnv):
        return env.picture()
    try:
        image = Image.fromarray(np.asarray(env.render(), np.uint8)).convert("RGB")
    except DependencyNotInstalled as error:
        raise NearglueError(f"the task cannot be drawn: {error}") from None
    image.thumbnail(_LARGEST_FRAME)
    return image
