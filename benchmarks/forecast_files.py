"""The Forecaster beside AutoETS and simple rules on three public series, each from its last ten origins.

python benchmarks/forecast_files.py FOLDER   # with co2.csv, sunspots.csv and seattle-weather.csv
"""

import sys
from pathlib import Path

import numpy as np
from statsforecast.models import AutoETS

from nearglue.agents import Forecaster
from nearglue.experiments.forecasting.backtest import backtests
from nearglue.experiments.tables import read_table
from nearglue.series import without_gaps
from nearglue.series_champion import Prediction

ORIGINS = 10
# The horizon, and the season that AutoETS and the seasonal rule are told.
FILES = {"co2.csv": (52, 52), "sunspots.csv": (11, 11), "seattle-weather.csv": (30, 365)}


def errors(values, calendar, horizon, season):
    forecaster = Forecaster(calendar or None, horizon=horizon).fit(values[:-horizon])
    ours = forecaster.champion_.predict(horizon)
    # A state for each day of the year is more than AutoETS can fit to three years.
    theirs = AutoETS(season_length=season if season < 100 else 7).forecast(
        without_gaps(values[:-horizon, 0])[0], horizon
    )
    test, peer = (
        backtests([""], values, prediction, [[season]])[0]
        for prediction in (ours, Prediction(*[theirs["mean"][:, None]] * 3))
    )
    return test.forecast, peer.forecast, test.last_value, test.drift, test.seasonal, test.coverage


def main():
    print("| Series | Horizon | Forecaster | AutoETS | Last value | Drift | Last season | Inside the 80% interval |")
    print("|---" + "|--:" * 7 + "|")
    for file, (horizon, season) in FILES.items():
        table = read_table(Path(sys.argv[1], file), all_columns=True)
        ends = len(table.values) - horizon * np.arange(ORIGINS)
        for index, name in enumerate(table.names):
            rows = [errors(table.values[:end, [index]], list(table.timeline.seasons), horizon, season) for end in ends]
            *means, inside = np.mean(rows, axis=0)
            print(
                f"| {name} | {horizon} |", " | ".join(f"{mean:.3g}" for mean in means), f"| {inside:.0%} |", flush=True
            )


if __name__ == "__main__":
    main()
