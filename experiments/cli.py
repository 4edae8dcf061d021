"""The `nearglue` command. Each command imports what it needs, so that `--help` is quick."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from nearglue.experiments.champion_commands import export, replay, report
from nearglue.experiments.check_command import check
from nearglue.experiments.classic_command import classic
from nearglue.experiments.cli_support import (
    AGENT_HELP,
    TASK_HELP,
    Assignments,
    KeyFolder,
    OnDevice,
    Scheduler,
    one_side,
    plain_failures,
)
from nearglue.experiments.forecast_command import forecast
from nearglue.experiments.keys_command import keys
from nearglue.experiments.run_commands import resume, run
from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS

app = typer.Typer(
    help="Evolve small recurrent controllers and forecasters, and join any learner to any task.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Bind = Annotated[
    str, typer.Option(metavar="ADDRESS", help="tcp://127.0.0.1:PORT or ipc://PATH; with --keys, any host.")
]
Allow = Annotated[list[str] | None, typer.Option(metavar="KEY", help="Let peers give this setting any text.")]


app.command()(run)
app.command()(resume)


@app.command()
def env(
    task: Annotated[str, typer.Argument(help=TASK_HELP)],
    bind: Bind = ENV_ADDRESS,
    assignments: Assignments = None,
    keys: KeyFolder = None,
    allow: Allow = None,
) -> None:
    """Serve a task until Ctrl-C."""
    with plain_failures():
        from nearglue.serving import serve_env

        allowed = [key.removeprefix("env.") for key in allow or ()]
        serve_env(task, bind, one_side("env", assignments), partial(_announce, task), keys=keys, allow=allowed)


@app.command()
def agent(
    name: Annotated[str, typer.Argument(help=AGENT_HELP)],
    bind: Bind = AGENT_ADDRESS,
    assignments: Assignments = None,
    keys: KeyFolder = None,
    allow: Allow = None,
    env_at: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Connect to no other environment.")] = None,
) -> None:
    """Serve an agent until Ctrl-C."""
    with plain_failures():
        from nearglue.experiments.run_folder import agent_or_champion
        from nearglue.serving import serve_agent

        settings, allowed = one_side("agent", assignments), [key.removeprefix("agent.") for key in allow or ()]
        serve_agent(
            agent_or_champion(name), bind, settings, partial(_announce, name), keys=keys, allow=allowed, env_at=env_at
        )


def _announce(name: str, address: str) -> None:
    print(f"serving {name} at {address}", flush=True)


@app.command()
def reproduce(
    study: Annotated[
        str,
        typer.Argument(
            help="mountain-car, poles, job-scheduling, ablation, friedman, series, xor, records, t-maze, racing, "
            "racing-torcs or all."
        ),
    ],
    runs: Annotated[int | None, typer.Option(help="Runs for each cell. [default: the paper's]")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Finished runs in it are reused.")] = Path("reproduction"),
    workers: Annotated[int | None, typer.Option(help="Runs at a time. [default: all cores]")] = None,
    scheduler: Scheduler = None,
    device: OnDevice = "cpu",
) -> None:
    """Rerun one of the NEAR paper's studies, and set its figures beside the published ones."""
    with plain_failures():
        from nearglue.experiments import reproduction

        hardware: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "device": device}
        print(reproduction.reproduce(study, runs=runs, out=out, progress=True, **hardware))
    print(f"The tables, a CSV of the runs and a plot are in {out}")


@app.command("list")
def list_names(name: Annotated[str | None, typer.Argument(help="Show this one's settings.")] = None) -> None:
    """List the installed tasks and agents."""
    with plain_failures():
        from nearglue.experiments.listing import catalogue

        entries = catalogue(name)
    width = max(len(entry.name) for entry in entries)
    for entry in entries:
        print(f"{entry.role:<5}  {entry.name:<{width}}  {entry.summary}")
        for key, default in entry.settings.items() if name else ():
            print(f"  {'env' if entry.role == 'task' else 'agent'}.{key}={default}")


app.command()(forecast)
app.command()(report)
app.command()(replay)
app.command()(export)
app.command()(check)
app.command()(classic)
app.command()(keys)


def main() -> None:
    app(prog_name="nearglue")
