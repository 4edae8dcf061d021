"""`run`: a whole search, recorded in a run folder."""

import os
import platform
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from nearglue import registry
from nearglue.cluster.location import Scheduler
from nearglue.contract import Device
from nearglue.controller import Controller, Coupling
from nearglue.errors import NearglueError
from nearglue.experiments.legacy import Legacy
from nearglue.experiments.presets import preset
from nearglue.experiments.run_folder import Budget, Progress, RunFolder, RunRecord, agent_or_champion
from nearglue.experiments.run_loop import Callback, carry_on
from nearglue.experiments.run_result import RunResult
from nearglue.protocol.encoding import as_received
from nearglue.protocol.keys import Keys
from nearglue.settings import Settings, by_side, explained


def run(
    task: object = None,
    agent: object = None,
    *,
    seed: int = 0,
    settings: Settings | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    start_from: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    coupling: Coupling = "rollout",
    threads: int | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    env_at: str | None = None,
    agent_at: str | None = None,
    keys: Keys | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> RunResult:
    """Search until the task is solved or the budget is spent, then score the champion.

    `settings` are named as on the command line: {"agent.population": 50, "env.variant": "paper"}.
    `callback` gets each row of the history, and stops the run by returning True.
    `start_from` is the folder of a run on a task with the same spaces, whose agent and networks this one takes over.
    The episodes are spread over a local Dask cluster of `workers`, or over the cluster of a `scheduler`.
    """
    budget = with_limits(Budget(), generations, seconds, target)
    if out is not None:
        RunFolder(out).refuse_if_used()
    plan, agent = make_plan(task, agent, agent_at, seed, settings, budget, start_from, threads, device)
    with Controller(
        task,
        agent,
        env_at=env_at,
        agent_at=agent_at,
        coupling=coupling,
        keys=keys,
        workers=workers,
        scheduler=scheduler,
    ) as controller:
        return begin(controller, plan, out, callback, progress)


class Plan(NamedTuple):
    """`settings` has those of each side. `names` are the task's and the agent's, where their servers have copies."""

    seed: int
    settings: dict[str, Settings]
    budget: Budget
    threads: int | None
    directory: str | None
    legacy: Legacy | None = None
    command: str | None = None
    device: Device = "cpu"
    names: tuple[str, str] | None = None


def make_plan(
    task: object,
    agent: object,
    agent_at: str | None,
    seed: int,
    settings: Settings | None,
    budget: Budget,
    start_from: str | os.PathLike[str] | None,
    threads: int | None,
    device: Device,
) -> tuple[Plan, object]:
    """Also returns the agent to start, which a folder may stand for."""
    given = by_side(settings or {})
    legacy = None if start_from is None else Legacy.read(RunFolder(start_from))
    if legacy:
        agent = peer("agent", agent, agent_at, legacy.record.agent, legacy.record.agent_at)[0]
        given["agent"] = legacy.settings | given["agent"]
    plan = Plan(seed, given, budget, threads, directory_for(task, agent), legacy, device=device)
    return plan, agent_or_champion(agent)


def begin(
    controller: Controller,
    plan: Plan,
    out: str | os.PathLike[str] | None,
    callback: Callback | None,
    progress: bool,
    furnish: Callable[[RunFolder], None] = lambda folder: None,
) -> RunResult:
    """A run on servers that are already there. `furnish` adds files to the new folder before the search."""
    record = prepare(controller, plan)
    folder = RunFolder.named_after(record.task, record.agent) if out is None else RunFolder(out)
    with folder.locked():
        folder.refuse_if_used()
        furnish(folder)
        if plan.legacy:  # or a resume before the first checkpoint would start afresh
            folder.write_checkpoint(Progress(), controller.state(), controller.champion_message(), controller.spec)
        folder.write_record(record)
        return carry_on(controller, folder, record, Progress(), callback, progress)


def prepare(controller: Controller, plan: Plan) -> RunRecord:
    """Begin the experiment on the servers, and write nothing yet."""
    (task, agent), given = plan.names or (controller.env_hello["name"], controller.agent_hello["name"]), plan.settings
    served_env, served = (hello.get("settings") or {} for hello in (controller.env_hello, controller.agent_hello))
    for_agent = preset(task, agent) | served | given["agent"]
    spec = controller.init(plan.seed, given["env"], for_agent, plan.threads, plan.device)
    if spec.series and plan.budget.target is not None:
        raise NearglueError("a series task takes no target: its score is known only after the search")
    if plan.legacy:
        same_name("agent", agent, plan.legacy.record.agent)
        plan.legacy.hand_to(controller)
    return RunRecord(
        task=task,
        agent=agent,
        seed=spec.seed,
        budget=with_limits(Budget(generations=controller.generations, target=spec.rules.target), **asdict(plan.budget)),
        env_settings=controller.env_settings,
        agent_settings=controller.agent_settings,
        coupling=controller.coupling,
        device=plan.device,
        env_at=controller.env_at,
        agent_at=controller.agent_at,
        directory=plan.directory,
        start_from=plan.legacy and plan.legacy.path,
        given=as_received({"env": served_env | given["env"], "agent": served | given["agent"]}),
        command=plan.command,
        versions=versions(),
    )


def with_limits(
    base: Budget, generations: int | None = None, seconds: float | None = None, target: float | None = None
) -> Budget:
    changes: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target}
    with explained():
        return replace(base, **{name: value for name, value in changes.items() if value is not None})


def directory_for(*targets: object) -> str | None:
    """The user's own code may import its neighbours or open relative paths, so a resume goes back there."""
    own_code = any(target is not None and (not isinstance(target, str) or ":" in target) for target in targets)
    return str(Path.cwd()) if own_code else None


def usable_directory(record: RunRecord) -> str | None:
    return record.directory if record.directory and Path(record.directory).is_dir() else None


def peer(role: str, given: object, given_at: str | None, name: str, address: str | None) -> tuple[object, str | None]:
    """What to start, or where to connect. A name that a remote server reported is never imported."""
    if given is not None or given_at is not None:
        return given, given_at
    if address is None and name.startswith("<"):
        raise NearglueError(f"this run's {role} was the Python object {name}: pass it as resume(..., {role}=...)")
    return None if address else name, address


def same_name(role: registry.Role, found: str, recorded: str) -> str:
    """Return the name to record. A file may have moved, and a Python object has no name to go by."""
    nameless = "<" in (found[:1], recorded[:1]) and recorded not in registry.names(role)
    if not nameless and found.rpartition(":")[2] != recorded.rpartition(":")[2]:
        raise NearglueError(f"the run's {role} is {recorded}, so it cannot continue with {found}")
    return found


def versions() -> dict[str, str]:
    packages = "nearglue", "numpy", "numba", "gymnasium"
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
