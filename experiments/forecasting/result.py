"""What `forecast` reports, as data, JSON, CSV and a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearglue.arrays import Floats
from nearglue.experiments.forecasting.backtest import Backtest
from nearglue.experiments.forecasting.request import Label
from nearglue.experiments.spreadsheets import as_csv, as_plain_text


@dataclass(frozen=True, eq=False)
class ForecastResult:
    """`forecast`, `lower` and `upper` have a value per time; with several columns, a row of values."""

    time: list[Label]
    columns: list[str]
    forecast: Floats
    lower: Floats
    upper: Floats
    seasons: list[list[float]]
    backtest: list[Backtest]
    notes: list[str]
    run_dir: Path

    def as_json(self) -> dict[str, Any]:
        lists = {name: getattr(self, name).tolist() for name in ("forecast", "lower", "upper")}
        return vars(self) | lists | {"backtest": [one._asdict() for one in self.backtest], "run_dir": str(self.run_dir)}

    def as_csv(self) -> str:
        rows = [["time", "column", "forecast", "lower", "upper"]]
        for index, name in enumerate(self.columns):
            rows += [[time, as_plain_text(name), *numbers] for time, *numbers in self._rows(index)]
        return as_csv(rows)

    def as_text(self) -> str:
        blocks, tests = [], {one.column: one for one in self.backtest}
        for index, name in enumerate(self.columns):
            seasons = " and ".join(f"{season:g}" for season in self.seasons[index])
            title = (name if name.isprintable() else repr(name)) + (f", with a season of {seasons}" if seasons else "")
            rows = [[str(time), *map(_number, numbers)] for time, *numbers in self._rows(index)]
            blocks.append("\n".join([title, *_aligned([["time", "forecast", "lower 80%", "upper 80%"], *rows])]))
            if test := tests.get(name):
                errors = {"this forecaster": test.forecast, "last value": test.last_value, "drift": test.drift}
                errors |= {} if test.seasonal is None else {f"last season ({test.season:g})": test.seasonal}
                title = f"Backtest on the last {test.rows:,} values; {test.coverage:.0%} fell inside the interval"
                rows = [["", "mean absolute error"], *([rule, f"{error:.4g}"] for rule, error in errors.items())]
                blocks.append("\n".join([title, *_aligned(rows)]))
        return "\n\n".join([*blocks, f"forecast.csv and forecast.png are in {self.run_dir}"])

    def _rows(self, column: int) -> Iterator[Any]:
        parts = (
            part.reshape(len(self.time), -1)[:, column].tolist() for part in (self.forecast, self.lower, self.upper)
        )
        return zip(self.time, *parts, strict=True)


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
