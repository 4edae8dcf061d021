"""`nearglue replay`, `export` and `report`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from nearglue.experiments.cli_support import AsJson, plain_failures, score_text

RunDir = Annotated[Path, typer.Argument(metavar="DIR")]


def replay(
    run_dir: RunDir,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Film an episode: .gif, .mp4 or .webm.")] = None,
    steps: Annotated[int, typer.Option(help="The most steps to film.")] = 3000,
    seed: Annotated[int | None, typer.Option(help="Play other episodes. [default: the run's own]")] = None,
    episodes: Annotated[int | None, typer.Option(help="[default: as many as the run's score]")] = None,
    env_at: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue env`.")] = None,
    keys: Annotated[Path | None, typer.Option(metavar="DIR", help="For that server; see `nearglue keys`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's champion again, and film it."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import champions
        from nearglue.experiments.run_result import json_figures

        result = champions.replay(
            run_dir, video=video, steps=steps, seed=seed, episodes=episodes, env_at=env_at, keys=keys
        )
    if as_json:
        print(json.dumps(json_figures(vars(result))))
        return
    print("score   ", score_text(result.score, result.score_error, result.score_episodes))
    if result.recorded is not None:
        print(f"recorded {result.recorded:.6g}")
    if result.video:
        print("video   ", result.video)


def export(
    run_dir: RunDir,
    out: Annotated[Path, typer.Option(metavar="FILE.py|FILE.onnx", help="A .py file needs only NumPy.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is there.")] = False,
) -> None:
    """Write a run's champion as a file that runs without nearglue."""
    with plain_failures():
        from nearglue.experiments import champions

        print(champions.export(run_dir, out, overwrite=overwrite))


def report(
    run_dirs: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="[default: DIR/report.html, or comparison.html]")
    ] = None,
) -> None:
    """Write a run's page again, or one that compares runs and seeds."""
    with plain_failures():
        from nearglue.experiments.reports import reporting

        print(reporting.report(*run_dirs, out=out))
