"""How a slow task's generations scale over real Dask workers.

python benchmarks/cluster_speed.py [--sleepers 32]
"""

import argparse
import time
from unittest import mock

import gymnasium
import numpy as np
import psutil

from nearglue import Controller, Rules
from nearglue.cluster import spreading

BUSY_ROUNDS, SLEEP_SECONDS, GENERATIONS = 10_000, 0.02, 2
IDLE_SECONDS = 5


class Slow(gymnasium.Env):
    """Episodes last from 5 to 45 steps. A step computes, or sleeps."""

    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float64), gymnasium.spaces.Discrete(2)
    rules = Rules(max_steps=45, input_ranges=[(-1, 1)])

    def __init__(self, sleeps=False):
        self.sleeps = sleeps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.number = self.np_random.integers(5, 46), self.np_random.uniform(-1, 1, 1)
        return self.number, {}

    def step(self, action):
        if self.sleeps:
            time.sleep(SLEEP_SECONDS)
        else:
            sum(each * each for each in range(BUSY_ROUNDS))
        reward, self.number = float(action == (self.number[0] > 0)), self.np_random.uniform(-1, 1, 1)
        self.left -= 1
        return self.number, reward, self.left == 0, False, {}


def timed_generations(controller):
    """The last row of the history, and the seconds that the generations took."""
    began = time.perf_counter()
    rows = [controller.generation().row for _ in range(GENERATIONS)]
    return rows[-1], time.perf_counter() - began


def cpu_seconds(processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def computing():
    rates, rows = {}, []
    for workers in None, 1, 2:
        with Controller(Slow, "near-ps", workers=workers) as controller:
            controller.init(agent_settings={"population": 50})
            controller.warm_up()
            row, seconds = timed_generations(controller)
        rates[workers] = row["steps"] / seconds
        rows.append(row)
        print(f"computing, {workers or 'no'} workers: {rates[workers]:,.0f} steps a second", flush=True)
    assert rows[0] == rows[1] == rows[2]
    print(f"two workers: {rates[2] / rates[1]:.2f} times one, and {rates[2] / rates[None]:.2f} times no cluster")


def sleeping(workers):
    """The local coupling puts the cluster's client in this process, where its pieces can be counted."""
    with Controller(Slow, "near-ps", workers=workers, coupling="local") as controller:
        controller.init(env_settings={"sleeps": True}, agent_settings={"population": 3 * workers})
        controller.warm_up()
        (scheduler,) = (child for child in psutil.Process().children() if "cluster" in child.cmdline())
        processes = scheduler, psutil.Process()
        start = cpu_seconds(processes)
        time.sleep(IDLE_SECONDS)
        rested = cpu_seconds(processes)
        with mock.patch.object(spreading, "join", wraps=spreading.join) as join:
            row, seconds = timed_generations(controller)
        idle_share = (rested - start) / IDLE_SECONDS
        spent = cpu_seconds(processes) - rested - idle_share * seconds
    pieces, work = sum(len(call.args[1]) for call in join.call_args_list), row["steps"] * SLEEP_SECONDS
    efficiency, length, (at_scheduler, at_client) = work / seconds / workers, work / pieces, spent / pieces
    print(f"sleeping, {workers} workers: {work:.0f} s of steps in {seconds:.1f} s, {efficiency:.0%} efficient")
    print(f"{pieces} pieces of {length:.2f} s on average; the idle scheduler takes {idle_share[0]:.0%} of a core")
    print(f"CPU time a piece: {1000 * at_scheduler:.1f} ms in the scheduler, {1000 * at_client:.1f} ms in the run")
    print(f"such pieces would fill one scheduler's core at about {length / at_scheduler:,.0f} workers")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sleepers", type=int, default=32, help="workers for the sleeping task; 300 MB each")
    sleepers = parser.parse_args().sleepers
    computing()
    sleeping(sleepers)
