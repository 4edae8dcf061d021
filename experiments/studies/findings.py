"""A study's tables and plot, and the statistics in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nearglue.experiments.statistics import Estimate as Estimate
from nearglue.experiments.statistics import margins as margins
from nearglue.experiments.studies.protocol import Run


class Published(NamedTuple):
    mean: float
    deviation: float | None = None

    def __str__(self) -> str:
        return f"{self.mean:,g}" + ("" if self.deviation is None else f" ({self.deviation:,g})")


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join([f"**{self.title}**", "", *("| " + " | ".join(map(str, line)) + " |" for line in lines)])


@dataclass
class Findings:
    """`details` takes the place of the lab's runs in the CSV file."""

    tables: list[Table]
    figure: Figure = field(default_factory=Figure)
    details: Table | None = None

    def markdown(self) -> str:
        return "\n\n".join(table.markdown() for table in self.tables) + "\n"


def verdict(ours: Estimate, published: Published, larger_is_better: bool = True) -> str:
    """Within two published standard deviations, or beyond them on one side."""
    if published.deviation is None:
        return ""
    gain = (ours.mean - published.mean) * (1 if larger_is_better else -1)
    return "agrees" if abs(gain) <= 2 * published.deviation else "better" if gain > 0 else "WORSE"


def estimate(runs: Sequence[Run], measure: Callable[[Run], float] | str) -> Estimate:
    return Estimate.of(getattr(run, measure) if isinstance(measure, str) else measure(run) for run in runs)


def solved_count(runs: Sequence[Run]) -> str:
    return f"{sum(bool(run.solved) for run in runs)} of {len(runs)}"


def scores_beside_paper(runs: Sequence[Run], cp: Published, gp: Published) -> list[object]:
    """The cells under `SCORE_HEADER`."""
    ours = estimate(runs, "cp"), estimate(runs, "gp")
    return [ours[0], cp, verdict(ours[0], cp), ours[1], gp, verdict(ours[1], gp)]


SCORE_HEADER = ["CP", "Paper", "CP is", "GP", "Paper", "GP is"]
RESERVOIR_HEADER = ["Units", "Paper", "Density", "Paper", "Radius", "Paper"]


def reservoirs_beside_paper(runs: Sequence[Run], published: Sequence[tuple[float, float]]) -> list[object]:
    """The cells under `RESERVOIR_HEADER`."""
    ours = (Estimate.of(run.champion[f"best_{gene}"] for run in runs) for gene in ("units", "density", "radius"))
    return [cell for mine, theirs in zip(ours, published, strict=True) for cell in (mine, Published(*theirs))]


def panels(count: int, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.5 * columns, 3.8 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def plot_curves(axes: Axes, title: str, runs_by_label: dict[str, list[Run]]) -> None:
    """Each generation's best network on new episodes: the mean over runs, in its 95% band."""
    for label, runs in runs_by_label.items():
        curves = np.array([run.curve for run in runs], np.float64)
        generations, mean, margin = np.arange(1, curves.shape[1] + 1), curves.mean(axis=0), margins(curves)
        axes.plot(generations, mean, label=label)
        axes.fill_between(generations, mean - margin, mean + margin, alpha=0.2)
    axes.set(title=title, xlabel="generation", ylabel="mean return of the generation's best")
    axes.legend()


def plot_spread(axes: Axes, title: str, measure: str, runs_by_label: dict[str, list[Run]]) -> None:
    values = [[getattr(run, measure) for run in runs] for runs in runs_by_label.values()]
    axes.boxplot(values, tick_labels=list(runs_by_label), showmeans=True)
    axes.set(title=title, ylabel=measure.replace("gp", "GP"), yscale="log" if measure == "evaluations" else "linear")
