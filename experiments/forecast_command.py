"""`nearglue forecast`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearglue.errors import NearglueError
from nearglue.experiments.cli_support import AsJson, Assignments, parse_settings, plain_failures

if TYPE_CHECKING:
    from nearglue.experiments.forecasting.result import ForecastResult


def _text(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def forecast(
    file: Annotated[Path, typer.Argument(help="A CSV or other delimited text, or a workbook.")],
    horizon: Annotated[int, typer.Option(help="How many steps to forecast.")],
    column: Annotated[list[str] | None, _text("NAME", "A column to forecast. May be repeated.")] = None,
    all_columns: Annotated[bool, typer.Option("--all-columns", help="Forecast every column of numbers.")] = False,
    season: Annotated[list[float] | None, _text("STEPS", "A season's length, or 1 for none. [default: found]")] = None,
    time_column: Annotated[str | None, _text("NAME", "The column of times, or none. [default: found]")] = None,
    date_order: Annotated[str | None, _text("dmy|mdy", "For dates that read both ways.")] = None,
    decimal: Annotated[str | None, _text("point|comma", "For numbers that read both ways.")] = None,
    sheet: Annotated[str | None, _text("NAME", "A workbook's sheet. [default: the longest]")] = None,
    encoding: Annotated[str | None, _text("NAME", "The text's encoding. [default: found]")] = None,
    agent: Annotated[str | None, _text("NAME", "The learner. [default: near]")] = None,
    seed: int = 0,
    assignments: Assignments = None,
    out: Annotated[Path | None, _text("DIR", "A new run folder. [default: under runs/]")] = None,
    threads: Annotated[int | None, typer.Option(help="[default: all cores]")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the forecast as CSV.")] = False,
) -> None:
    """Forecast a file's series, with 80% intervals, a backtest and a plot."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments.forecasting import forecasts

        if as_json and as_csv:
            raise NearglueError("give --json or --csv, not both")
        result = forecasts.forecast(
            file,
            horizon,
            column or (),
            seasons=season or (),
            agent=agent,
            seed=seed,
            settings=parse_settings(assignments),
            out=out,
            threads=threads,
            progress=True,
            all_columns=all_columns,
            time_column=time_column,
            date_order=date_order,
            decimal=decimal,
            sheet=sheet,
            encoding=encoding,
        )
    show_forecast(result, as_json, as_csv)


def show_forecast(result: "ForecastResult", as_json: bool, as_csv: bool = False) -> None:
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    print(json.dumps(result.as_json()) if as_json else result.as_csv().rstrip() if as_csv else result.as_text())
