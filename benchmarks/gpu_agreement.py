"""Plays the same networks on the GPU and on the CPU, for each compiled task and each kind of policy.

    python benchmarks/gpu_agreement.py [--networks 32] [--episodes 16] [--max-steps 200] [TASK,POLICY ...]

A cell has the share of episodes whose fitness agrees to 0.1%, and the gap between the mean fitnesses, as a share of
their mean size. The exit status is 1 if a pair fails, or its gap is past the tolerance.
"""

import argparse
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from nearglue import CompiledTask, NearglueError, Population, registry
from nearglue.agent_side.loading import init_learner, load_agent
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.devices import rollout_engine
from nearglue.env_side.loading import LoadedTask, load_task, load_task_or_series
from nearglue.jobs import Job

TOLERANCE = 0.02
GROWING = {"p_add_unit": 0.5}
POLICIES = {
    "sensing-esn": ("near", {}),
    "esn": ("near-ps", GROWING),
    "esn+sarsa": ("near-td-l", GROWING),
    "graph": ("neat", GROWING),
    "graph+q": ("neat-q", GROWING),
    "fourier": ("fourier", {"order": 1}),
    "tiles": ("tile-coding", {"tiles": 2}),
    "random": ("random", {}),
    **{rule: ("hyperneat", {"plasticity": rule}) for rule in ("none", "hebb", "abc", "cppn", "history")},
}


def some_networks(loaded: LoadedTask, policy: str, count: int) -> Population:
    """Those that grow are bred at random for a while, so that they differ in size."""
    learner, random = load_agent(*POLICIES[policy]).agent, np.random.default_rng(0)
    init_learner(learner, loaded.spec, CompiledLanes(loaded.task))
    for _ in range(12 if POLICIES[policy][1] is GROWING else 1):
        learner.tell(random.random(len(learner.ask())))
    population = learner.ask()
    return replace(population, weights=population.weights[np.arange(count) % len(population)])


def compare(pair: tuple[str, str], options: argparse.Namespace) -> tuple[str, bool]:
    loaded = load_task(pair[0], {})
    try:
        population = some_networks(loaded, pair[1], options.networks)
    except NearglueError:
        return "does not fit", True
    seeds = np.random.default_rng(1).integers(2**31, size=(options.networks, options.episodes), dtype=np.uint32)
    job = Job(population, seeds, min(options.max_steps, loaded.spec.rules.step_cap), False)
    try:
        cpu, gpu = (rollout_engine(loaded.task, device, 1).play(job).fitness for device in ("cpu", "cuda"))
    except Exception:
        print(pair, traceback.format_exc(), file=sys.stderr)
        return "FAILED", False
    gap = abs(np.mean(gpu - cpu)) / max(np.abs(cpu).mean(), 1e-9)
    return f"{np.isclose(gpu, cpu, 1e-3, 1e-4).mean():.1%}, {gap:.3%}", bool(gap <= TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="*", type=lambda text: tuple(text.split(",")), metavar="TASK,POLICY")
    for name, default in {"networks": 32, "episodes": 16, "max-steps": 200, "processes": None}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    names = [name for name in registry.names("task") if name != "torcs"]
    pairs = options.pairs or list(
        product([name for name in names if isinstance(load_task_or_series(name, {}).task, CompiledTask)], POLICIES)
    )
    print("| Task | Policy | Episodes that agree, gap |\n|---|---|--:|")
    agreed = True
    with ProcessPoolExecutor(options.processes) as pool:
        for pair, (cell, agrees) in zip(pairs, pool.map(partial(compare, options=options), pairs), strict=True):
            print("|", " | ".join(pair), "|", cell, "|", flush=True)
            agreed &= agrees
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
