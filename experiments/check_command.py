"""The `nearglue check` command."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from nearglue.experiments.cli_support import Assignments, parse_settings, plain_failures


def check(
    target: Annotated[str, typer.Argument(metavar="TASK|AGENT", help="A name, gym:ID, FILE.py:Class or module:Class.")],
    task: Annotated[str | None, typer.Option(help="The task for an agent. [default: a small trial task]")] = None,
    assignments: Assignments = None,
    seed: int = 0,
    episodes: Annotated[int, typer.Option(help="How many episodes to play.")] = 10,
    steps: Annotated[int, typer.Option(help="Cut a checked task's episodes at this step.")] = 1000,
) -> None:
    """Try a task or an agent, and say what is wrong with it. A fault makes the exit status 1."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import checks

        settings = parse_settings(assignments)
        report = checks.check(target, task=task, settings=settings, seed=seed, episodes=episodes, steps=steps)
    print(report)
    raise typer.Exit(0 if report.ok else 1)
