"""The `nearglue` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from nearglue.errors import NearglueError
from nearglue.experiments.champion_commands import export, replay, report
from nearglue.experiments.check_command import check
from nearglue.experiments.classic_command import classic
from nearglue.experiments.cli_support import AsJson, Assignments, one_side, parse_settings, plain_failures, show_result
from nearglue.experiments.forecast_command import forecast, show_forecast
from nearglue.experiments.keys_command import keys
from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS

app = typer.Typer(
    help="Evolve small recurrent controllers and forecasters, and join any learner to any task.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_TASK_HELP = "A name from `nearglue list`, gym:ID, FILE.py:Class or module:Class."
_AGENT_HELP = "A name from `nearglue list`, FILE.py:Class, module:Class, or a run folder for its champion."
Generations = Annotated[int | None, typer.Option(help="Stop after this many in all. [default: the task's budget]")]
Seconds = Annotated[float | None, typer.Option(help="Stop after the generation that spends this much search time.")]
Target = Annotated[float | None, typer.Option(help="Stop at this mean return. [default: the task's own, if any]")]
Threads = Annotated[int | None, typer.Option(help="Threads for compiled rollouts. [default: all cores]")]
OnDevice = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where compiled rollouts run.")]
Bind = Annotated[
    str, typer.Option(metavar="ADDRESS", help="tcp://127.0.0.1:PORT or ipc://PATH; with --keys, any host.")
]
EnvAt = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue env`.")]
AgentAt = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue agent`.")]
KeyFolder = Annotated[
    Path | None, typer.Option("--keys", metavar="DIR", envvar="NEARGLUE_KEYS", help="A folder from `nearglue keys`.")
]
Allow = Annotated[list[str] | None, typer.Option(metavar="KEY", help="Let peers give this setting any text.")]


@app.command()
def run(
    task: Annotated[str | None, typer.Argument(help=_TASK_HELP)] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help=f"{_AGENT_HELP} [default: near]")] = None,
    seed: int = 0,
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    assignments: Assignments = None,
    start_from: Annotated[Path | None, typer.Option(metavar="DIR", help="Take over this run's networks.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new run folder. [default: under runs/]")] = None,
    as_json: AsJson = False,
    coupling: Annotated[str, typer.Option(metavar="rollout|step|local", help="How agent and task meet.")] = "rollout",
    threads: Threads = None,
    device: OnDevice = "cpu",
    env_at: EnvAt = None,
    agent_at: AgentAt = None,
    keys: KeyFolder = None,
) -> None:
    """Evolve a controller or a forecaster for a task, score it, and keep the run in a folder."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import runs

        where: dict[str, Any] = {"coupling": coupling, "threads": threads, "env_at": env_at, "agent_at": agent_at}
        where["device"] = device
        budget: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target}
        settings = parse_settings(assignments)
        result = runs.run(
            task,
            agent,
            seed=seed,
            settings=settings,
            start_from=start_from,
            out=out,
            keys=keys,
            progress=True,
            **budget,
            **where,
        )
    show_result(result, as_json)


@app.command()
def resume(
    run_dir: Annotated[Path, typer.Argument(metavar="DIR")],
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    as_json: AsJson = False,
    threads: Threads = None,
    device: OnDevice = "cpu",
    task: Annotated[str | None, typer.Option(metavar="FILE.py:Class", help="The run's task, if it has moved.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="FILE.py:Class", help="Its agent, if that has moved.")] = None,
    env_at: EnvAt = None,
    agent_at: AgentAt = None,
    keys: KeyFolder = None,
) -> None:
    """Continue a run from its checkpoint."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import runs
        from nearglue.experiments.forecasting.forecasts import is_forecast, resume_forecast

        budget: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target}
        given: dict[str, Any] = {"agent": agent, "agent_at": agent_at, "keys": keys, "threads": threads} | budget
        if not is_forecast(run_dir):
            given["device"] = device
            show = partial(show_result, runs.resume(run_dir, task=task, env_at=env_at, progress=True, **given))
        elif task or env_at:
            raise NearglueError("a forecast keeps its series in its folder, so it takes neither --task nor --env-at")
        elif device != "cpu":
            raise NearglueError("a forecast runs on the CPU alone, so it takes no --device")
        else:
            show = partial(show_forecast, resume_forecast(run_dir, progress=True, **given))
    show(as_json)


@app.command()
def env(
    task: Annotated[str, typer.Argument(help=_TASK_HELP)],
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
    name: Annotated[str, typer.Argument(help=_AGENT_HELP)],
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
) -> None:
    """Rerun one of the NEAR paper's studies, and set its figures beside the published ones."""
    with plain_failures():
        from nearglue.experiments import reproduction

        print(reproduction.reproduce(study, runs=runs, out=out, workers=workers, progress=True))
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
