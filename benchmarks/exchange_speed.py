"""What the processes and messages cost on a plain Python task. Rounds alternate, and each side keeps its best.

python benchmarks/exchange_speed.py [--task Acrobot-v1] [--rounds 3]
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import msgpack
import zmq

from nearglue import Controller
from nearglue.experiments import run

ROUND_TRIPS = 20_000


def bare_loop_rate(task: str) -> float:
    """Only steps the task, with actions drawn beforehand. Resets are not timed."""
    env = gymnasium.make(task, disable_env_checker=True)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50_000)]
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        actions = list(map(int, actions))
    env.reset(seed=0)
    resetting, began = 0.0, time.perf_counter()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            paused = time.perf_counter()
            env.reset()
            resetting += time.perf_counter() - paused
    return len(actions) / (time.perf_counter() - began - resetting)


def run_rate(task: str, coupling: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = run(f"gym:{task}", seed=100, seconds=4, target=float("inf"), coupling=coupling, out=folder)
    return result.steps / result.seconds


def echo(address: str) -> None:
    socket = zmq.Context().socket(zmq.REP)
    socket.bind(address)
    for _ in range(ROUND_TRIPS + 1):
        socket.send(msgpack.packb(msgpack.unpackb(socket.recv())))


def echo_rate() -> float:
    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context, context.socket(zmq.REQ) as socket:
        server = multiprocessing.get_context("spawn").Process(target=echo, args=(f"ipc://{folder}/echo",))
        server.start()
        socket.connect(f"ipc://{folder}/echo")
        for trip in range(ROUND_TRIPS + 1):
            if trip == 1:
                began = time.perf_counter()
            socket.send(msgpack.packb({"observation": [0.5, 0.25], "reward": -1.0, "terminated": False}))
            msgpack.unpackb(socket.recv())
        seconds = time.perf_counter() - began
        server.join()
    return ROUND_TRIPS / seconds


class Still:
    """A task that costs nothing, like the echo's server."""

    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (2,)), gymnasium.spaces.Discrete(2)

    def reset(self, seed: int | None = None) -> tuple[object, dict[str, object]]:
        return self.observation_space.low, {}

    def step(self, action: int) -> tuple[object, float, bool, bool, dict[str, object]]:
        return self.observation_space.low, -1.0, False, False, {}


class Idle:
    def start(self, observation: object) -> int:
        return 0

    def step(self, reward: float, observation: object) -> int:
        return 0

    def end(self, reward: float) -> None:
        pass


def single_lane_rate() -> float:
    with Controller(Still, Idle) as glue:
        glue.init()
        glue.episode(10)
        began = time.perf_counter()
        return glue.episode(ROUND_TRIPS).steps / (time.perf_counter() - began)


def compare(sides: dict[str, Callable[[], float]], rounds: int) -> None:
    measured = [{name: measure() for name, measure in sides.items()} for _ in range(rounds)]
    best = {name: max(rates[name] for rates in measured) for name in sides}
    for name, rate in best.items():
        print(f"| {name} | {rate:,.0f} | {rate / next(iter(best.values())):.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", action="append", help="a Gymnasium id; may be repeated")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    print("| What | Steps a second | Of the bare rate |\n|---|--:|--:|")
    for task in options.task or ["CartPole-v1", "Acrobot-v1"]:
        runs = {f"`near`, `{coupling}` coupling": partial(run_rate, task, coupling) for coupling in ("rollout", "step")}
        compare({f"{task}: a bare loop of `step`": partial(bare_loop_rate, task)} | runs, options.rounds)
    compare(
        {"A bare pyzmq and msgpack echo": echo_rate, "One lane, with a plain agent": single_lane_rate}, options.rounds
    )


if __name__ == "__main__":
    main()
