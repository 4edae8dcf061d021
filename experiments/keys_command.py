"""The `nearglue keys` command."""

from pathlib import Path
from typing import Annotated

import typer

from nearglue.experiments.cli_support import plain_failures


def keys(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Make the keys that servers need to listen beyond loopback."""
    with plain_failures():
        from nearglue.protocol.keys import make_keys

        path = make_keys(folder)
    print(f"The keys are in {path}. Copy it to each machine, and give it as --keys to env, agent, run and resume.")
