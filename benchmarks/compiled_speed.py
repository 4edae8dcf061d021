"""Steps a second on mountain car, beside the two yardsticks. Rounds alternate, and each side keeps its best.

python benchmarks/compiled_speed.py [--yardstick ../shared/yardstick/mountain_car.py] [--rounds 3]
    [--device cuda] [--networks 100] [--agents near-ps near-td-l neat]

The yardstick is not part of the repository. Without it, only nearglue's own searches are timed.
"""

import argparse
import os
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
from nearglue.engine.devices import rollout_engine
from nearglue.environments.mountain_cars import mountain_car
from nearglue.experiments import run
from nearglue.jobs import Job

SEEDS = range(100, 103)


def yardstick_rate(kind: str, options: argparse.Namespace) -> float:
    command = [sys.executable, options.yardstick, kind, str(options.networks)]
    environment = os.environ | {"JAX_PLATFORMS": options.device}
    return float(subprocess.run(command, check=True, capture_output=True, env=environment).stdout.split()[-1])


def engine_rate(options: argparse.Namespace) -> float:
    """The general engine on the yardstick's own networks and starts. Its third input is a constant 1."""
    with patch.object(sys, "argv", ["", "", str(options.networks)]):
        w_in, w, w_out, starts = runpy.run_path(str(options.yardstick))["workload"]()
    task = replace(mountain_car(), observation_space=spaces.Box(-2, 2, (3,)), observe=lambda s, _: (s[0], s[1], 1.0))
    weights = pack_networks(np.full(len(w), w.shape[1]), w_in, w, w_out, noise=0.0)
    population = Population("esn", weights, np.array([[-1.2, 0.5], [-0.07, 0.07], [-1, 1]]))
    job = Job(population, np.zeros((len(w), len(starts)), np.uint32), 2500, False, starts, pooled=True)
    engine, seconds = rollout_engine(task, options.device, None), []
    steps = engine.play(job).steps.sum()
    for _ in range(7):
        began = time.perf_counter()
        engine.play(job)
        seconds.append(time.perf_counter() - began)
    return steps / min(seconds)


def search_rate(agent: str, options: argparse.Namespace) -> float:
    """Whole searches in three processes: breeding, messages, the history and checkpoints included."""
    with tempfile.TemporaryDirectory() as folder:
        search = partial(run, "mountain-car", agent, settings={"agent.population": options.networks})
        results = [search(seed=seed, out=Path(folder, str(seed)), device=options.device) for seed in SEEDS]
    return sum(result.steps for result in results) / sum(result.seconds for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--yardstick", type=Path, default=Path(__file__).parents[2] / "shared/yardstick/mountain_car.py"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--networks", type=int, default=100)
    parser.add_argument("--agents", nargs="*", default=["near-ps", "near-td-l", "neat"])
    options = parser.parse_args()

    sides: dict[str, Callable[[], float]] = {}
    if options.yardstick.exists():
        sides["JAX, evaluation alone"] = partial(yardstick_rate, "jax", options)
        if options.device == "cpu":
            sides["Hand-specialised Numba kernel"] = partial(yardstick_rate, "numba", options)
        sides["Rollout engine, same workload"] = partial(engine_rate, options)
    sides |= {f"Whole `{agent}` search": partial(search_rate, agent, options) for agent in options.agents}
    rounds = [{name: measure() for name, measure in sides.items()} for _ in range(options.rounds)]
    best = {name: max(rates[name] for rates in rounds) for name in sides}

    print("| What | Million steps a second | Times JAX |\n|---|--:|--:|")
    for name, rate in best.items():
        print(f"| {name} | {rate / 1e6:,.0f} | {rate / best.get('JAX, evaluation alone', np.nan):.1f} |")


if __name__ == "__main__":
    main()
