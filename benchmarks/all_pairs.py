"""Gives every installed agent a short run on every installed task, and prints the scores as a table.

    python benchmarks/all_pairs.py [--generations 2] [--tasks NAME ...] [--agents NAME ...]

A pair may be refused at `init`. Any other failure makes the exit status 1.
"""

import argparse
import math
import sys
import traceback

from nearglue import Controller, NearglueError, PeerError, RemoteError, registry

FAILED = "FAILED"


def outcome(task: str, agent: str, options: argparse.Namespace) -> str:
    with Controller(task, agent, coupling=options.coupling) as controller:
        try:
            if not controller.init().series:
                controller.init(env_settings={"max_steps": options.max_steps})
        except (PeerError, RemoteError):
            raise
        except NearglueError as refusal:
            print(f"{task}, {agent}: {refusal}", file=sys.stderr)
            return "refused"
        for _ in range(options.generations):
            if controller.generation().stop:
                break
        score = controller.score().score
    return f"{score:.4g}" if math.isfinite(score) else FAILED


def cell(task: str, agent: str, options: argparse.Namespace) -> str:
    try:
        return outcome(task, agent, options)
    except Exception:
        print(f"{task}, {agent}:", traceback.format_exc(), file=sys.stderr)
        return FAILED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=registry.names("task"), metavar="NAME")
    parser.add_argument("--agents", nargs="+", default=registry.names("agent"), metavar="NAME")
    parser.add_argument("--generations", type=int, default=2)
    parser.add_argument("--max-steps", type=int, default=200, help="cut episodes here (default: 200)")
    parser.add_argument("--coupling", default="rollout", choices=["rollout", "step", "local"])
    options = parser.parse_args()

    print("| Task |", " | ".join(options.agents), "|")
    print("|---" + "|--:" * len(options.agents) + "|")
    failed = False
    for task in options.tasks:
        cells = [cell(task, agent, options) for agent in options.agents]
        print(f"| {task} |", " | ".join(cells), "|", flush=True)
        failed |= FAILED in cells
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
