"""What the commands share: settings from the command line, and how results and failures are shown."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearglue.errors import NearglueError, RemoteError
from nearglue.experiments.interrupts import sure_interrupts
from nearglue.experiments.setting_text import parse_value

if TYPE_CHECKING:
    from nearglue.experiments.run_result import RunResult

TASK_HELP = "A name from `nearglue list`, gym:ID, FILE.py:Class or module:Class."
AGENT_HELP = "A name from `nearglue list`, FILE.py:Class, module:Class, or a run folder for its champion."
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SIDE.KEY=VALUE", help="A setting, such as agent.population=50. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
KeyFolder = Annotated[
    Path | None, typer.Option("--keys", metavar="DIR", envvar="NEARGLUE_KEYS", help="A folder from `nearglue keys`.")
]
OnDevice = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where compiled rollouts run.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Spread the work over a local Dask cluster of N.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]

_STOPS = {
    "solved": "the task's final test was passed",
    "target": "the target was reached",
    "converged": "the search found nothing better",
    "generations": "the generations were spent",
    "seconds": "the time was spent",
    "callback": "the callback asked for it",
}


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    settings = {}
    for assignment in assignments or []:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise NearglueError(f"--set needs SIDE.KEY=VALUE, as in agent.population=50, not {assignment!r}")
        settings[name.strip()] = parse_value(text.strip())
    return settings


def one_side(side: str, assignments: list[str] | None) -> dict[str, Any]:
    """A server's own settings. Naming the side is optional."""
    return {name.removeprefix(f"{side}."): value for name, value in parse_settings(assignments).items()}


@contextmanager
def plain_failures() -> Iterator[None]:
    """One line for a fault that we can explain; the user's own traceback for one in their code."""
    try:
        with sure_interrupts():
            yield
    except KeyboardInterrupt as interrupt:
        print(f"Interrupted. {interrupt}".strip(), file=sys.stderr)
        raise typer.Exit(130) from None
    except (NearglueError, OSError) as error:
        show_error(error)
        raise typer.Exit(1) from None


def show_error(error: Exception, lead: str = "") -> None:
    if isinstance(error, RemoteError) and error.traceback:
        print(error.traceback, file=sys.stderr)
    print("error:", *map(str.strip, f"{lead}{error}".splitlines()), file=sys.stderr)


def show_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def score_text(score: float, error: float, episodes: int) -> str:
    if episodes > 1:
        return f"{score:.6g} +/- {error:.2g} (mean return of {episodes:,} fresh episodes)"
    return f"{score:.6g}" + ("" if episodes else " (NRMSE on the validation part; lower is better)")


def show_result(result: "RunResult", as_json: bool) -> None:
    show_warnings(result.warnings)
    if as_json:
        print(json.dumps(result.as_json()))
        return
    counts = f"{result.generations:,} generations, {result.evaluations:,} evaluations, {result.steps:,} steps"
    lines = {
        "task": result.task,
        "agent": f"{result.agent}, seed {result.seed}",
        "search": f"{counts} in {result.seconds:.1f} s",
        "stopped": _STOPS.get(result.stop, result.stop),
        "score": score_text(result.score, result.score_error, result.score_episodes),
        "solved": {True: "yes", False: "no", None: None}[result.solved],
        "folder": result.run_dir,
        "report": result.run_dir / "report.html",
    }
    print("\n".join(f"{name:<8}{value}" for name, value in lines.items() if value))
