"""What a study found, as data, a table, JSON and CSV."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nearglue.experiments.exact_json import tagged
from nearglue.experiments.run_result import RunResult, json_figures
from nearglue.experiments.setting_text import value_text
from nearglue.experiments.spreadsheets import as_csv, as_plain_text
from nearglue.experiments.statistics import Estimate
from nearglue.settings import Settings

_MEANS = "score", "evaluations", "steps", "seconds"
_PER_RUN = (
    "seed",
    "score",
    "score_error",
    "solved",
    "stop",
    "generations",
    "evaluations",
    "episodes",
    "steps",
    "seconds",
)


class Failure(NamedTuple):
    seed: int
    error: Exception


@dataclass(frozen=True)
class CellResult:
    """The runs that share their values from the grid, which are `settings`."""

    settings: Settings
    runs: list[RunResult]
    failures: list[Failure]

    def estimate(self, figure: str = "score") -> Estimate:
        """The mean over the finished runs, and its 95% margin."""
        return Estimate.of(getattr(run, figure) for run in self.runs) if self.runs else Estimate(math.nan, math.nan)

    @property
    def solved(self) -> int | None:
        verdicts = [run.solved for run in self.runs if run.solved is not None]
        return sum(verdicts) if verdicts else None

    def summary(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"finished": len(self.runs), "failed": len(self.failures), "solved": self.solved}
        for name in _MEANS:
            figures[name], figures[f"{name}_margin"] = self.estimate(name)
        return json_figures(figures)


@dataclass(frozen=True)
class SweepResult:
    """`reused` runs were already finished in `study_dir`."""

    task: str
    agent: str
    cells: list[CellResult]
    reused: int
    warnings: list[str]
    study_dir: Path

    @property
    def runs(self) -> list[RunResult]:
        return [run for cell in self.cells for run in cell.runs]

    @property
    def failures(self) -> list[Failure]:
        return [failure for cell in self.cells for failure in cell.failures]

    def as_json(self) -> dict[str, Any]:
        cells = [
            {
                "settings": tagged(cell.settings),
                **cell.summary(),
                "runs": [run.as_json() for run in cell.runs],
                "failures": [{"seed": seed, "error": str(error)} for seed, error in cell.failures],
            }
            for cell in self.cells
        ]
        return json_figures(vars(self) | {"cells": cells})

    def table(self) -> str:
        shown = "score", "evaluations", "seconds"
        rows = [[*self.cells[0].settings, "runs", *shown, "solved"]]
        for cell in self.cells:
            count = f"{len(cell.runs)}" + (f" of {len(cell.runs) + len(cell.failures)}" if cell.failures else "")
            means = [str(cell.estimate(name)) if cell.runs else "" for name in shown]
            solved = "" if cell.solved is None else f"{cell.solved} of {len(cell.runs)}"
            rows.append([*map(value_text, cell.settings.values()), count, *means, solved])
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
        return "\n".join("  ".join(row) for row in zip(*padded, strict=True))

    def summary_csv(self) -> str:
        return _csv([cell.settings | cell.summary() for cell in self.cells])

    def runs_csv(self) -> str:
        rows = []
        for cell in self.cells:
            for run in cell.runs:
                everything = run.as_json()
                figures = {name: everything[name] for name in _PER_RUN}
                rows.append(cell.settings | figures | {"folder": f"runs/{run.run_dir.name}", "error": None})
            for seed, error in cell.failures:
                rows.append(
                    cell.settings | dict.fromkeys(_PER_RUN) | {"seed": seed, "folder": None, "error": str(error)}
                )
        return _csv(rows)


def _csv(rows: list[dict[str, Any]]) -> str:
    def written(value: Any) -> object:
        return value if value is None or isinstance(value, int | float) else as_plain_text(value_text(value))

    return as_csv([list(rows[0]), *(map(written, row.values()) for row in rows)])
