"""`nearglue run` and `nearglue resume`."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearglue.errors import NearglueError
from nearglue.experiments.cli_support import (
    AGENT_HELP,
    TASK_HELP,
    AsJson,
    Assignments,
    KeyFolder,
    OnDevice,
    Scheduler,
    Workers,
    parse_settings,
    plain_failures,
    show_error,
    show_result,
    show_warnings,
)
from nearglue.experiments.forecast_command import show_forecast
from nearglue.experiments.setting_text import parse_grid, parse_seeds

if TYPE_CHECKING:
    from nearglue.experiments.sweeps.result import SweepResult

Generations = Annotated[int | None, typer.Option(help="Stop after this many in all. [default: the task's budget]")]
Seconds = Annotated[float | None, typer.Option(help="Stop after the generation that spends this much search time.")]
Target = Annotated[float | None, typer.Option(help="Stop at this mean return. [default: the task's own, if any]")]
Threads = Annotated[int | None, typer.Option(help="Threads for compiled rollouts. [default: all cores]")]
EnvAt = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue env`.")]
AgentAt = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue agent`.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder, or a study's own. [default: under runs/]")]
Seeds = Annotated[str | None, typer.Option(metavar="0-9", help="A study, with a run for each of these seeds.")]
Axes = Annotated[
    list[str] | None,
    typer.Option(metavar="SIDE.KEY=A,B", help="A study, with runs for each of these values. May be repeated."),
]


def run(
    task: Annotated[str | None, typer.Argument(help=TASK_HELP)] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help=f"{AGENT_HELP} [default: near]")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: 0]")] = None,
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    assignments: Assignments = None,
    seeds: Seeds = None,
    grid: Axes = None,
    start_from: Annotated[Path | None, typer.Option(metavar="DIR", help="Take over this run's networks.")] = None,
    out: Out = None,
    as_json: AsJson = False,
    coupling: Annotated[str, typer.Option(metavar="rollout|step|local", help="How agent and task meet.")] = "rollout",
    threads: Threads = None,
    device: OnDevice = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    env_at: EnvAt = None,
    agent_at: AgentAt = None,
    keys: KeyFolder = None,
) -> None:
    """Evolve a controller or a forecaster for a task, score it, and keep the run in a folder."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue import experiments

        given: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target, "progress": True}
        given |= {"coupling": coupling, "threads": threads, "device": device, "workers": workers}
        given |= {"scheduler": scheduler, "settings": parse_settings(assignments), "start_from": start_from, "out": out}
        if seeds is None and not grid:
            result = experiments.run(task, agent, seed=seed or 0, env_at=env_at, agent_at=agent_at, keys=keys, **given)
            show = partial(show_result, result)
        elif env_at or agent_at:
            raise NearglueError("a study starts servers for each of its runs, so it takes no --env-at or --agent-at")
        elif seeds is not None and seed is not None:
            raise NearglueError("give --seed or --seeds, not both")
        else:
            chosen = [seed or 0] if seeds is None else parse_seeds(seeds)
            show = partial(_show_study, experiments.sweep(task, agent, seeds=chosen, grid=parse_grid(grid), **given))
    show(as_json)


def resume(
    run_dir: Annotated[Path, typer.Argument(metavar="DIR")],
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    as_json: AsJson = False,
    threads: Threads = None,
    device: Annotated[str | None, typer.Option(metavar="cpu|cuda", help="[default: the run's own]")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    task: Annotated[str | None, typer.Option(metavar="FILE.py:Class", help="The run's task, if it has moved.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="FILE.py:Class", help="Its agent, if that has moved.")] = None,
    env_at: EnvAt = None,
    agent_at: AgentAt = None,
    keys: KeyFolder = None,
) -> None:
    """Continue a run from its checkpoint."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue import experiments
        from nearglue.experiments.forecasting.forecasts import is_forecast

        given: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target, "progress": True}
        given |= {"agent": agent, "agent_at": agent_at, "keys": keys, "threads": threads}
        if not is_forecast(run_dir):
            given |= {"task": task, "env_at": env_at, "device": device, "workers": workers, "scheduler": scheduler}
            show = partial(show_result, experiments.resume(run_dir, **given))
        elif task or env_at:
            raise NearglueError("a forecast keeps its series in its folder, so it takes neither --task nor --env-at")
        elif device not in (None, "cpu") or workers is not None or scheduler is not None:
            raise NearglueError("a forecast runs on this CPU alone, so it takes no --device, --workers or --scheduler")
        else:
            show = partial(show_forecast, experiments.resume_forecast(run_dir, **given))
    show(as_json)


def _show_study(result: "SweepResult", as_json: bool) -> None:
    show_warnings(result.warnings)
    if as_json:
        print(json.dumps(result.as_json()))
    else:
        reused = f" {result.reused:,} of the runs were there already." if result.reused else ""
        print(f"{result.agent} on {result.task}: means over seeds, with 95% confidence intervals\n\n{result.table()}\n")
        print(f"The runs, summary.csv, runs.csv and comparison.html are in {result.study_dir}{reused and '.'}{reused}")
    if failures := result.failures:
        count = f"{len(failures):,} of {len(failures) + len(result.runs):,} runs failed (see runs.csv)"
        show_error(failures[0].error, f"{count}, and the same command tries them again. The first: ")
        raise typer.Exit(1)
