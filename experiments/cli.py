"""The `nearglue` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from nearglue.experiments.check_command import check
from nearglue.experiments.classic_command import classic
from nearglue.experiments.cli_support import AsJson, Assignments, one_side, parse_settings, plain_failures, show_result
from nearglue.protocol.default_addresses import AGENT_ADDRESS, ENV_ADDRESS

app = typer.Typer(
    help="Evolve small recurrent controllers, and join any learner to any task.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_TASK_HELP = "A name from `nearglue list`, gym:ID, FILE.py:Class or module:Class."
_AGENT_HELP = "A name from `nearglue list`, FILE.py:Class or module:Class."
Generations = Annotated[int | None, typer.Option(help="Stop after this many in all. [default: the task's budget]")]
Seconds = Annotated[float | None, typer.Option(help="Stop after the generation that spends this much search time.")]
Target = Annotated[float | None, typer.Option(help="Stop at this mean return. [default: the task's own, if any]")]
Threads = Annotated[int | None, typer.Option(help="Threads for compiled rollouts. [default: all cores]")]
Bind = Annotated[str, typer.Option(metavar="ADDRESS", help="tcp://127.0.0.1:PORT or ipc://PATH.")]


@app.command()
def run(
    task: Annotated[str | None, typer.Argument(help=_TASK_HELP)] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help=f"{_AGENT_HELP} [default: near]")] = None,
    seed: int = 0,
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new run folder. [default: under runs/]")] = None,
    as_json: AsJson = False,
    coupling: Annotated[str, typer.Option(metavar="rollout|step|local", help="How agent and task meet.")] = "rollout",
    threads: Threads = None,
    env_at: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue env`.")] = None,
    agent_at: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running `nearglue agent`.")] = None,
) -> None:
    """Evolve a controller for a task, score it, and keep the run in a folder."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import runs

        where: dict[str, Any] = {"coupling": coupling, "threads": threads, "env_at": env_at, "agent_at": agent_at}
        budget: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target}
        settings = parse_settings(assignments)
        result = runs.run(task, agent, seed=seed, settings=settings, out=out, progress=True, **budget, **where)
    show_result(result, as_json)


@app.command()
def resume(
    run_dir: Annotated[Path, typer.Argument(metavar="DIR")],
    generations: Generations = None,
    seconds: Seconds = None,
    target: Target = None,
    as_json: AsJson = False,
    threads: Threads = None,
) -> None:
    """Continue a run from its checkpoint."""
    with plain_failures(), redirect_stdout(sys.stderr):
        from nearglue.experiments import runs

        result = runs.resume(
            run_dir, generations=generations, seconds=seconds, target=target, threads=threads, progress=True
        )
    show_result(result, as_json)


@app.command()
def env(
    task: Annotated[str, typer.Argument(help=_TASK_HELP)], bind: Bind = ENV_ADDRESS, assignments: Assignments = None
) -> None:
    """Serve a task until Ctrl-C."""
    with plain_failures():
        from nearglue.serving import serve_env

        serve_env(task, bind, one_side("env", assignments), lambda at: print(f"serving {task} at {at}", flush=True))


@app.command()
def agent(
    name: Annotated[str, typer.Argument(help=_AGENT_HELP)], bind: Bind = AGENT_ADDRESS, assignments: Assignments = None
) -> None:
    """Serve an agent until Ctrl-C."""
    with plain_failures():
        from nearglue.serving import serve_agent

        serve_agent(name, bind, one_side("agent", assignments), lambda at: print(f"serving {name} at {at}", flush=True))


@app.command()
def reproduce(
    study: Annotated[
        str,
        typer.Argument(
            help="mountain-car, poles, job-scheduling, ablation, friedman, xor, records, t-maze, racing, "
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


app.command()(check)
app.command()(classic)


def main() -> None:
    app(prog_name="nearglue")
