"""What can be done with a finished run's champion: score it again, film it and export it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearglue.controller import Controller
from nearglue.errors import NearglueError
from nearglue.experiments import runs
from nearglue.experiments.forecasting.forecasts import BACKTEST, is_forecast, read_request
from nearglue.experiments.run_folder import CHAMPION, RunFolder
from nearglue.files import write_atomically
from nearglue.series_champion import SeriesChampion

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Replay:
    """`recorded` is the score that the run reported, if it has finished."""

    score: float
    score_error: float
    score_episodes: int
    recorded: float | None
    video: Path | None


def replay(
    run_dir: StrPath,
    *,
    video: StrPath | None = None,
    steps: int = 3000,
    seed: int | None = None,
    episodes: int | None = None,
    task: object = None,
    env_at: str | None = None,
    keys: StrPath | None = None,
) -> Replay:
    """Score the saved champion: on the run's own test, unless `seed` or `episodes` is given.

    `video` is a .gif, .mp4 or .webm file for the first `steps` steps of an episode.
    `task`, `env_at` and `keys` are as for `resume`.
    """
    from nearglue.agent_side.champion import Champion
    from nearglue.video import check_format

    folder, film = RunFolder(run_dir), None if video is None else Path(video).expanduser()
    if film:
        check_format(film.suffix[1:].lower())
    if is_forecast(run_dir):  # only its backtest has a score
        task, folder = read_request(folder), RunFolder(folder.path / BACKTEST)
    record, result = folder.read_record(), folder.read_result()
    champion = folder.read_champion() if film or (folder.path / CHAMPION).exists() else None
    task, env_at = runs.peer("task", task, env_at, record.task, record.env_at)
    agent: Any = Champion(*champion) if isinstance(champion, tuple) else "near"  # a series needs only the environment
    agent_at = None
    if champion is None:
        agent, agent_at = runs.peer("agent", None, None, record.agent, record.agent_at)
    coupling: Any = "rollout" if env_at or agent_at else record.coupling
    with Controller(
        task,
        agent,
        env_at=env_at,
        agent_at=agent_at,
        coupling=coupling,
        keys=keys,
        directory=runs.usable_directory(record),
    ) as controller:
        spec = controller.init(
            record.seed if seed is None else seed, record.env_settings, {} if champion else record.agent_settings
        )
        horizon = spec.series.horizon if spec.series else 0
        if isinstance(champion, SeriesChampion):
            score = controller.validate(champion.predict(horizon).forecast), 0.0, 0
        else:
            if champion is None:  # a plain agent is its own champion
                controller.restore(folder.read_checkpoint()[1] or {})
            score = controller.score(episodes)[:3]
        if film and champion:
            subject = champion[0] if isinstance(champion, tuple) else champion.predict(horizon)
            data = controller.film(subject, film.suffix[1:].lower(), max_steps=steps, frames=750, seconds=600)
    if film:
        write_atomically(film, data)
    return Replay(*score, result["score"] if result else None, film)


def export(run_dir: StrPath, out: StrPath, *, overwrite: bool = False) -> Path:
    """Write the champion as a .py file that needs only NumPy, or as an .onnx file."""
    from nearglue.exporting.python_file import python_source

    folder, path = RunFolder(run_dir), Path(out).expanduser()
    record, result, champion = folder.read_record(), folder.read_result(), folder.read_champion()
    if path.suffix == ".py":
        origin = {
            "task": record.task.rpartition(os.sep)[2],
            "agent": record.agent.rpartition(os.sep)[2],
            "seed": record.seed,
        }
        data = python_source(champion, origin | {"score": result and result["score"]}).encode()
    elif path.suffix == ".onnx":
        data = _as_onnx(champion)
    else:
        raise NearglueError(f"{path} must end in .py or .onnx")
    if path.exists() and not overwrite and path.read_bytes() != data:
        raise NearglueError(f"{path} exists already: choose another name, or give --overwrite")
    write_atomically(path, data)
    return path


def _as_onnx(champion: Any) -> bytes:
    if isinstance(champion, SeriesChampion):
        raise NearglueError("ONNX is for controllers; export a forecaster as a .py file")
    try:
        from nearglue.exporting.onnx_file import onnx_bytes
    except ModuleNotFoundError as error:
        raise NearglueError(f"an ONNX export needs the extra `onnx`: pip install {error.name}") from None
    return onnx_bytes(champion[0], champion[1])
