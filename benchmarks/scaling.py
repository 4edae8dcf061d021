"""How a search's cost grows with threads, networks and episodes: `near-ps` on mountain car.

    python benchmarks/scaling.py [--rounds 3]

Rounds alternate, and each case keeps its best.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from nearglue import Controller, Population
from nearglue.agents.near import NearPS
from nearglue.cores import usable_cores
from nearglue.engine.rollout import RolloutEngine
from nearglue.environments.mountain_cars import mountain_car
from nearglue.experiments import run
from nearglue.experiments.presets import preset
from nearglue.jobs import Job

SEED, GENERATIONS = 7002, 30


def evolved_networks() -> Population:
    learner, random = NearPS(**preset("mountain-car", "near-ps")), np.random.default_rng(SEED)
    with Controller("mountain-car", "random", coupling="local") as controller:
        learner.init(controller.init(SEED))
    for _ in range(GENERATIONS):
        learner.tell(random.random(len(learner.ask())))
    return learner.ask()


def rollout_rate(population: Population, threads: int) -> float:
    seeds = np.random.default_rng(SEED).integers(2**31, size=(len(population), 100), dtype=np.uint32)
    engine, job, rates = RolloutEngine(mountain_car(), threads), Job(population, seeds, 2499, False), []
    for _ in range(5):
        began = time.perf_counter()
        rates.append(engine.play(job).steps.sum() / (time.perf_counter() - began))
    return max(rates)


def search_rate(threads: int | None, **settings: int) -> float:
    given = {f"agent.{name}": value for name, value in settings.items()}
    with tempfile.TemporaryDirectory() as out:
        result = run(
            "mountain-car", "near-ps", seed=SEED, generations=GENERATIONS, settings=given, threads=threads, out=out
        )
    return result.steps / result.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, networks, cores = parser.parse_args().rounds, evolved_networks(), usable_cores()
    cases: dict[str, Callable[[], float]] = {}
    for threads in sorted({1, 2, cores}):
        cases[f"Rollouts alone, threads: {threads}"] = partial(rollout_rate, networks, threads)
        cases[f"Whole search, threads: {threads}"] = partial(search_rate, threads)
    cases[f"1,000 networks, threads: {cores}"] = partial(search_rate, cores, population=1000)
    cases[f"1,000 episodes, threads: {cores}"] = partial(search_rate, cores, episodes=1000)
    rates = np.max([[measure() for measure in cases.values()] for _ in range(rounds)], axis=0)
    print("| What | Million steps a second |\n|---|--:|")
    for name, rate in zip(cases, rates, strict=True):
        print(f"| {name} | {rate / 1e6:,.0f} |")


if __name__ == "__main__":
    main()
