"""Plays the same networks on the GPU and on the CPU, for each compiled task and each kind of policy.

    python benchmarks/gpu_agreement.py [--networks 32] [--episodes 16] [--max-steps 200] [TASK,POLICY ...]

An episode agrees if its fitness is the same to 0.1%. A chaotic episode magnifies any rounding, so as a control the CPU
plays again with its input ranges off by a rounding error. The gap is that between the mean fitnesses, over their mean
size. The exit status is 1 if a pair fails, or is past either tolerance.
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

LARGEST_GAP, MOST_BELOW_THE_CONTROL = 0.05, 0.15
GROWING = {"p_add_unit": 0.5}
POLICIES = {
    "near": ("near", {}),
    "esn": ("near-ps", GROWING),
    "esn+sarsa": ("near-td-l", GROWING),
    "graph": ("neat", GROWING),
    "graph+q": ("neat-q", GROWING),
    "fourier": ("fourier", {"order": 1}),
    "tiles": ("tile-coding", {"tiles": 2}),
    "random": ("random", {}),
    **{rule: ("hyperneat", {"plasticity": rule}) for rule in ("none", "hebb", "abc", "cppn", "history")},
    "printed": ("hyperneat", {"plasticity": "history", "history_form": "printed"}),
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
    nudged = replace(job, population=replace(population, input_ranges=population.input_ranges * (1 + 2e-7)))
    plays = ("cpu", job), ("cpu", nudged), ("cuda", job)
    try:
        cpu, control, gpu = (rollout_engine(loaded.task, device, 1).play(one).fitness for device, one in plays)
    except Exception:
        print(pair, traceback.format_exc(), file=sys.stderr)
        return "FAILED", False
    gap = abs(np.mean(gpu - cpu)) / max(np.abs(cpu).mean(), 1e-9)
    share, expected = (np.isclose(fitness, cpu, 1e-3, 1e-4).mean() for fitness in (gpu, control))
    agrees = gap <= LARGEST_GAP and share >= expected - MOST_BELOW_THE_CONTROL
    return f"{share:.1%} | {expected:.1%} | {gap:.3%}", bool(agrees)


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
    print("| Task | Policy | Episodes that agree | In the control | Gap |\n|---|---|--:|--:|--:|")
    agreed = True
    with ProcessPoolExecutor(options.processes) as pool:
        for pair, (cell, agrees) in zip(pairs, pool.map(partial(compare, options=options), pairs), strict=True):
            print("|", " | ".join(pair), "|", cell, "|", flush=True)
            agreed &= agrees
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
