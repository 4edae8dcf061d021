"""What the commands share: settings from the command line, and how results and failures are shown."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearglue.errors import NearglueError, RemoteError
from nearglue.experiments.interrupts import sure_interrupts

if TYPE_CHECKING:
    from nearglue.experiments.run_result import RunResult

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SIDE.KEY=VALUE", help="A setting, such as agent.population=50. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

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
        settings[name.strip()] = _parse_value(text.strip())
    return settings


def one_side(side: str, assignments: list[str] | None) -> dict[str, Any]:
    """A server's own settings. Naming the side is optional."""
    return {name.removeprefix(f"{side}."): value for name, value in parse_settings(assignments).items()}


def _parse_value(text: str) -> Any:
    """JSON, with Python's spellings too; anything else is a string."""
    words = {"true": True, "false": False, "null": None, "None": None, "True": True, "False": False}
    if text in words:
        return words[text]
    for parse in int, float, json.loads:
        try:
            return parse(text)
        except (ValueError, RecursionError):
            continue
    return text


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
        if isinstance(error, RemoteError) and error.traceback:
            print(error.traceback, file=sys.stderr)
        print("error:", *map(str.strip, str(error).splitlines()), file=sys.stderr)
        raise typer.Exit(1) from None


def score_text(score: float, error: float, episodes: int) -> str:
    if episodes > 1:
        return f"{score:.6g} +/- {error:.2g} (mean return of {episodes:,} fresh episodes)"
    return f"{score:.6g}" + ("" if episodes else " (NRMSE on the validation part; lower is better)")


def show_result(result: "RunResult", as_json: bool) -> None:
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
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
