"""Steps a second on mountain car, beside the two yardsticks. Rounds alternate, and each side keeps its best.

python benchmarks/compiled_speed.py [--yardstick ../shared/yardstick/mountain_car.py] [--rounds 3]

The yardstick is not part of the repository. Without it, only nearglue's own searches are timed.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from gymnasium import spaces

from nearglue import Population
from nearglue.agents.esn import pack_networks
from nearglue.engine.rollout import RolloutEngine
from nearglue.environments.mountain_cars import mountain_car
from nearglue.experiments import run
from nearglue.jobs import Job

SEEDS = range(100, 103)


def yardstick_rate(path: Path, kind: str) -> float:
    output = subprocess.run([sys.executable, path, kind], check=True, capture_output=True, text=True).stdout
    return float(output.split()[-1])


def engine_rate(path: Path) -> float:
    """The general engine on the yardstick's own networks and starts. Its third input is a constant 1."""
    with patch.object(sys, "argv", [str(path)]):
        w_in, w, w_out, starts = runpy.run_path(str(path))["workload"]()
    task = replace(mountain_car(), observation_space=spaces.Box(-2, 2, (3,)), observe=lambda s, _: (s[0], s[1], 1.0))
    weights = pack_networks(np.full(len(w), w.shape[1]), w_in, w, w_out, noise=0.0)
    population = Population("esn", weights, np.array([[-1.2, 0.5], [-0.07, 0.07], [-1, 1]]))
    job = Job(population, np.zeros((len(w), len(starts)), np.uint32), 2500, False, starts)
    engine, seconds = RolloutEngine(task), []
    steps = engine.play(job).steps.sum()
    for _ in range(7):
        began = time.perf_counter()
        engine.play(job)
        seconds.append(time.perf_counter() - began)
    return steps / min(seconds)


def search_rate(agent: str) -> float:
    """Whole searches in three processes: breeding, messages, the history and checkpoints included."""
    with tempfile.TemporaryDirectory() as folder:
        results = [run("mountain-car", agent, seed=seed, out=Path(folder, str(seed))) for seed in SEEDS]
    return sum(result.steps for result in results) / sum(result.seconds for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--yardstick", type=Path, default=Path(__file__).parents[2] / "shared/yardstick/mountain_car.py"
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    sides: dict[str, Callable[[], float]] = {}
    if options.yardstick.exists():
        sides["JAX, evaluation alone"] = partial(yardstick_rate, options.yardstick, "jax")
        sides["Hand-specialised Numba kernel"] = partial(yardstick_rate, options.yardstick, "numba")
        sides["Rollout engine, same workload"] = partial(engine_rate, options.yardstick)
    sides |= {f"Whole `{agent}` search": partial(search_rate, agent) for agent in ("near-ps", "near-td-l", "neat")}
    rounds = [{name: measure() for name, measure in sides.items()} for _ in range(options.rounds)]
    best = {name: max(rates[name] for rates in rounds) for name in sides}

    print("| What | Million steps a second | Times JAX |\n|---|--:|--:|")
    for name, rate in best.items():
        print(f"| {name} | {rate / 1e6:.0f} | {rate / best.get('JAX, evaluation alone', np.nan):.1f} |")


if __name__ == "__main__":
    main()
