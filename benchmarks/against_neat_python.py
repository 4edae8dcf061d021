"""Wall time to solve Gymnasium tasks, for `near` with its defaults and for neat-python, in turns on one core.

python benchmarks/against_neat_python.py [--seeds 10] [--cap 160] [--cpu-time] [TASK ...]

Both give each network 2 episodes, from starts that its generation shares. A candidate at the task's threshold plays
25 more, and if it is still there, it meets the test by which `nearglue run` stops: up to 100 fresh episodes. These
trials and `near`'s random play are timed; start-up and compiling are not.
"""

import argparse
import math
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import gymnasium
import neat
import numpy as np

from nearglue import Controller
from nearglue.agent_side.verdicts import confirms

TASKS = ["CartPole-v1", "LunarLander-v3"]
EPISODES, RETRIAL, VALIDATION = 2, 25, 100

Clock = Callable[[], float]


class StopSearchError(Exception):
    """neat-python's loop has no other way out within a generation."""


def near_seconds(task: str, seed: int, cap: float, clock: Clock) -> float:
    with Controller(f"gym:{task}", coupling="local" if clock is time.process_time else "rollout") as glue:
        glue.init(seed, threads=1)
        glue.warm_up()
        began, stop = clock(), None
        target = glue.init(seed, threads=1).rules.target
        while not stop and clock() - began <= cap:
            row, stop = glue.generation(target)
        seconds, score = clock() - began, glue.score().score
    print(f"{task}, near, seed {seed}: final score {score:.1f}, {row['steps']:,.0f} steps", file=sys.stderr)
    return seconds if stop and seconds <= cap else math.inf


def neat_config(env: gymnasium.Env) -> neat.Config:
    text = Path(__file__).with_name("neat_python.ini").read_text()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.ini")
        path.write_text(text.format(inputs=env.observation_space.shape[0], outputs=env.action_space.n))
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(path))


def episode_return(env: gymnasium.Env, network: neat.nn.FeedForwardNetwork, seed: int) -> float:
    (observation, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        outputs = network.activate(observation.tolist())
        observation, reward, terminated, truncated, _ = env.step(outputs.index(max(outputs)))
        total, ended = total + reward, terminated or truncated
    return total


def neat_python_seconds(task: str, seed: int, cap: float, clock: Clock) -> float:
    env, starts = gymnasium.make(task, disable_env_checker=True), np.random.default_rng(seed)
    config, threshold, solved_at = neat_config(env), env.spec.reward_threshold, math.inf

    def returns(genome: neat.DefaultGenome, seeds: np.ndarray) -> np.ndarray:
        if clock() - began > cap:
            raise StopSearchError
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        return np.array([episode_return(env, network, one) for one in seeds.tolist()])

    def evaluate(genomes: list[tuple[int, neat.DefaultGenome]], _: neat.Config) -> None:
        nonlocal solved_at
        shared = starts.integers(2**32, size=EPISODES)
        for _, genome in genomes:
            genome.fitness = float(returns(genome, shared).mean())
        best = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)
        if best.fitness >= threshold and returns(best, starts.integers(2**32, size=RETRIAL)).mean() >= threshold:
            fresh = starts.integers(2**32, size=VALIDATION)
            if confirms(lambda part: returns(best, fresh[part]), VALIDATION, threshold):
                solved_at = clock() - began
                raise StopSearchError

    random.seed(seed)  # neat-python draws from the global stream
    began = clock()
    with suppress(StopSearchError):
        neat.Population(config).run(evaluate, sys.maxsize)
    return solved_at


def table_row(task: str, seeds: int, cap: float, clock: Clock) -> list[str]:
    times: tuple[list[float], list[float]] = [], []
    for seed in range(seeds):
        times[0].append(near_seconds(task, seed, cap, clock))
        print(f"{task}, near, seed {seed}: {times[0][-1]:.2f} s", file=sys.stderr)
        if times[1].count(math.inf) <= seeds / 2:  # after that, its median is beyond the cap whatever follows
            times[1].append(neat_python_seconds(task, seed, cap, clock))
            print(f"{task}, neat-python, seed {seed}: {times[1][-1]:.2f} s", file=sys.stderr)
    ours, theirs = map(statistics.median, times)
    solved = [f"{sum(map(math.isfinite, own))} of {len(own)}" for own in times]
    if math.isinf(theirs):
        at_least = statistics.median(min(seconds, cap) for seconds in times[1])
        return [task, f"{ours:.3g}", solved[0], f"more than {at_least:.3g}", solved[1], f"under {ours / at_least:.2f}"]
    return [task, f"{ours:.3g}", solved[0], f"{theirs:.3g}", solved[1], f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cap", type=float, default=160, help="seconds after which a run is given up")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; near then runs in this process")
    options = parser.parse_args()

    clock = time.process_time if options.cpu_time else time.perf_counter
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # the servers inherit it
    print("| Task | `near`, median s | Solved | neat-python, median s | Solved | Ratio |")
    print("|---" + "|--:" * 5 + "|")
    for task in options.tasks:
        print("|", " | ".join(table_row(task, options.seeds, options.cap, clock)), "|", flush=True)


if __name__ == "__main__":
    main()
