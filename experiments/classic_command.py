"""The `nearglue classic` command."""

import signal
import sys
from typing import Annotated

import typer

from nearglue.experiments.cli_support import Assignments, parse_settings, plain_failures

_PORT_HELP = "0 picks a free one. [default: RLGLUE_PORT, or 4096]"
_REMOTE_HELP = "Allow a --host beyond loopback. RL-Glue has no authentication: whoever reaches it can join."


def classic(
    port: Annotated[int | None, typer.Option(metavar="N", help=_PORT_HELP)] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The interface to listen on.")] = "127.0.0.1",
    allow_remote: Annotated[bool, typer.Option("--allow-remote", help=_REMOTE_HELP)] = False,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Our task, in place of an environment.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Our agent, in place of a classic one.")] = None,
    seed: Annotated[int, typer.Option(help="For --task and --agent.")] = 0,
    assignments: Assignments = None,
) -> None:
    """Serve one classic RL-Glue 3 experiment, in place of rl_glue."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the programs are told to exit
    with plain_failures():
        from nearglue.classic.server import serve_classic

        def announce(address: str) -> None:
            print(f"serving classic RL-Glue at {address}", flush=True)

        settings = parse_settings(assignments)
        serve_classic(
            port,
            host=host,
            allow_remote=allow_remote,
            task=task,
            agent=agent,
            settings=settings,
            seed=seed,
            ready=announce,
        )
