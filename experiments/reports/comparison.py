"""The page that compares runs. Those that differ only in their seed form a group."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nearglue.arrays import Floats
from nearglue.errors import NearglueError
from nearglue.experiments.reports.charts import Curve, chart
from nearglue.experiments.reports.pages import write_page
from nearglue.experiments.run_folder import RunFolder, RunRecord
from nearglue.experiments.statistics import Estimate, margins


class Run(NamedTuple):
    name: str
    record: RunRecord
    result: dict[str, Any] | None
    history: dict[str, Floats]


def write_comparison(folders: list[RunFolder], path: Path) -> Path:
    by_task: dict[str, dict[str, dict[int, Run]]] = defaultdict(lambda: defaultdict(dict))
    for folder in folders:
        run = Run(folder.path.name, record := folder.read_record(), folder.read_result(), folder.read_history())
        if not run.history:
            raise NearglueError(f"{folder.path} has no generation yet, so there is nothing to compare")
        # A repeated seed is the same run again, and would make the band look narrower than it is.
        by_task[record.task][json.dumps(_traits(record))].setdefault(record.seed, run)
    tasks = [_section(task, [list(group.values()) for group in groups.values()]) for task, groups in by_task.items()]
    repeats = len(folders) - sum(len(task["runs"]) for task in tasks)
    return write_page(path, "comparison", tasks=tasks, repeats=repeats)


def _traits(record: RunRecord) -> dict[str, str]:
    sides = {"env": record.env_settings, "agent": record.agent_settings, "budget": vars(record.budget)}
    traits = {f"{side}.{name}": str(value) for side, own in sides.items() for name, value in sorted(own.items())}
    return {"agent": record.agent, "start_from": str(record.start_from)} | traits


def _section(task: str, groups: list[list[Run]]) -> dict[str, Any]:
    traits, rows, curves = [_traits(group[0].record) for group in groups], [], []
    for own, group in zip(traits, groups, strict=True):
        rivals = [other for other in traits if other["agent"] == own["agent"]]
        telling = [f"{name}={value}" for name, value in own.items() if any(o.get(name) != value for o in rivals)]
        label, results = " ".join([own["agent"], *telling]), [run.result for run in group if run.result]
        figures = [
            [one[name] for one in results if one[name] is not None] for name in ("score", "evaluations", "seconds")
        ]
        solved = [one["solved"] for one in results if one["solved"] is not None]
        estimates = [Estimate.of(values) if values else "" for values in figures]
        rows.append([label, len(group), *estimates, f"{sum(solved)} of {len(solved)}" if solved else ""])
        curves.append(_mean_curve(label, group))
    runs = [run for group in groups for run in group]
    return {"name": task, "rows": rows, "chart": chart("The champion", "evaluations", curves), "runs": runs}


def _mean_curve(label: str, group: list[Run]) -> Curve:
    """A run that has stopped keeps its last value."""
    counts = [run.history["evaluations"] for run in group]
    grid = np.linspace(max(count[0] for count in counts), max(count[-1] for count in counts), 200)
    values = [run.history.get("champion", run.history["best"]) for run in group]
    table = np.array(
        [own[np.searchsorted(count, grid, "right") - 1] for own, count in zip(values, counts, strict=True)]
    )
    return Curve(label, grid, table.mean(axis=0), margins(table) if len(group) > 1 else None)
