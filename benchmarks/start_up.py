"""Seconds until the first generation has ended, with a cold and a warm cache, and each process's peak memory.

python benchmarks/start_up.py [TASK] [--agent NAME]
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

NEARGLUE = Path(sys.executable).with_name("nearglue")


def peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def watch(task: str, agent: str, cache: str) -> tuple[float, float, float]:
    """Seconds until the first row of the history and until the end, and the largest peak of any process."""
    with tempfile.TemporaryDirectory() as folder:
        command = NEARGLUE, "run", task, "--agent", agent, "--out", folder
        began, first, peak = time.perf_counter(), None, 0.0
        process = psutil.Popen(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            if first is None and Path(folder, "history.csv").exists():
                first = time.perf_counter() - began
            with contextlib.suppress(psutil.Error, OSError, IndexError):  # a process has just ended
                peak = max(peak, *map(peak_megabytes, [process, *process.children()]))
            time.sleep(0.05)
        if process.returncode or first is None:
            sys.exit("the run failed")
        return first, time.perf_counter() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", nargs="?", default="mountain-car")
    parser.add_argument("--agent", action="append", help="may be repeated")
    options = parser.parse_args()

    print(
        "| Agent | Cache | First generation done, s | Whole command, s | Largest process, MB |\n|---|---|--:|--:|--:|"
    )
    for agent in options.agent or ["near", "near-ps"]:
        with tempfile.TemporaryDirectory() as cache:
            for state in "cold", "warm":
                first, whole, peak = watch(options.task, agent, cache)
                print(f"| `{agent}` | {state} | {first:.1f} | {whole:.1f} | {peak:.0f} |", flush=True)
    began = time.perf_counter()
    subprocess.run([NEARGLUE, "--help"], check=True, stdout=subprocess.DEVNULL)
    print(f"\n`nearglue --help` takes {time.perf_counter() - began:.2f} s.")


if __name__ == "__main__":
    main()
