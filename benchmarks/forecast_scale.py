"""Time and peak memory of `nearglue forecast` and of the Forecaster, on series of 100 to a million rows."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from nearglue.agents import Forecaster


def hourly(rows):
    steps, noise = np.arange(rows), np.random.default_rng(0).standard_normal((2, rows))
    values = 10 * np.sin(steps * np.pi / 12) + 3 * (steps // 24 % 7 > 4) + noise[0] + 0.1 * noise[1].cumsum()
    return pd.Series(values.round(3), pd.date_range("1900-01-01", periods=rows, freq="h", name="time"), name="load")


def command(series):
    """Seconds, and the peak of the largest of its three processes in MB."""
    with tempfile.TemporaryDirectory() as folder:
        series.to_csv(Path(folder, "load.csv"))
        arguments = [Path(sys.executable).with_name("nearglue"), "forecast", "load.csv", "--horizon", "48"]
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return time.perf_counter() - began, usage.ru_maxrss / 1024


def main():
    Forecaster().fit(hourly(100))  # compiling is not counted
    print("| Rows | Forecaster, s | Command, s | Command, MB |\n|--:|--:|--:|--:|")
    for rows in 100, 10_000, 100_000, 1_000_000:
        series, began = hourly(rows), time.perf_counter()
        Forecaster(horizon=48).fit(series).predict(48)
        print("| {:,} | {:.2f} | {:.1f} | {:.0f} |".format(rows, time.perf_counter() - began, *command(series)))


if __name__ == "__main__":
    main()
