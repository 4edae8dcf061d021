"""`run` and `resume`: a whole search, recorded in a run folder."""

import os
import platform
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from nearglue.controller import Controller, Coupling
from nearglue.errors import NearglueError
from nearglue.experiments.presets import preset
from nearglue.experiments.run_folder import Budget, Progress, RunFolder, RunRecord
from nearglue.experiments.run_loop import Callback, carry_on
from nearglue.experiments.run_result import RunResult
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
    out: str | os.PathLike[str] | None = None,
    coupling: Coupling = "rollout",
    threads: int | None = None,
    env_at: str | None = None,
    agent_at: str | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> RunResult:
    """Search until the task is solved or the budget is spent, then score the champion.

    `settings` are named as on the command line: {"agent.population": 50, "env.variant": "paper"}.
    `callback` gets each row of the history, and stops the run by returning True.
    """
    given, budget = by_side(settings or {}), _budget(Budget(), generations, seconds, target)
    if out is not None:
        RunFolder(out).refuse_if_used()
    with Controller(task, agent, env_at=env_at, agent_at=agent_at, coupling=coupling) as controller:
        task_name, agent_name = str(controller.env_hello["name"]), str(controller.agent_hello["name"])
        agent_settings = preset(task_name, agent_name) | controller.agent_hello.get("settings", {}) | given["agent"]
        rules = controller.init(seed, given["env"], agent_settings, threads).rules
        record = RunRecord(
            task=task_name,
            agent=agent_name,
            seed=seed,
            budget=_budget(Budget(generations=rules.generations, target=rules.target), **asdict(budget)),
            env_settings=controller.env_settings,
            agent_settings=controller.agent_settings,
            coupling=coupling,
            env_at=env_at,
            agent_at=agent_at,
            versions=_versions(),
        )
        folder = RunFolder.named_after(task_name, agent_name) if out is None else RunFolder(out)
        with folder.locked():
            folder.refuse_if_used()
            folder.write_record(record)
            return carry_on(controller, folder, record, Progress(), callback, progress)


def resume(
    run_dir: str | os.PathLike[str],
    *,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    threads: int | None = None,
    task: object = None,
    agent: object = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> RunResult:
    """Continue a run from its checkpoint, exactly as if it had not stopped. Budgets are totals.

    Give `task` or `agent` again if the run had a Python object in place of a name, or if a file has moved.
    """
    folder = RunFolder(run_dir)
    folder.read_record()
    with folder.locked():
        saved = folder.read_record()
        record = replace(saved, budget=_budget(saved.budget, generations, seconds, target))
        reached, state = folder.read_checkpoint()
        if generations is not None and generations < reached.generation:
            raise NearglueError(
                f"the run has had {reached.generation} generations; the budget is a total, so give more"
            )
        if reached.stop == "target" and record.budget.target != saved.budget.target:
            reached.stop = None
        task, env_at = _peer("task", task, record.task, record.env_at)
        agent, agent_at = _peer("agent", agent, record.agent, record.agent_at)
        coupling: Any = record.coupling
        with Controller(task, agent, env_at=env_at, agent_at=agent_at, coupling=coupling) as controller:
            _check_served(env_at, controller.env_hello["name"], record.task)
            _check_served(agent_at, controller.agent_hello["name"], record.agent)
            controller.init(record.seed, record.env_settings, record.agent_settings, threads)
            if state is not None:
                controller.restore(state)
            folder.write_record(record)
            folder.rewind(reached.generation)
            return carry_on(controller, folder, record, reached, callback, progress)


def _budget(base: Budget, generations: int | None, seconds: float | None, target: float | None) -> Budget:
    changes: dict[str, Any] = {"generations": generations, "seconds": seconds, "target": target}
    with explained():
        return replace(base, **{name: value for name, value in changes.items() if value is not None})


def _peer(role: str, given: object, name: str, address: str | None) -> tuple[object, str | None]:
    """What to start, or where to connect. A name that a remote server reported is never imported."""
    if given is not None:
        return given, None
    if address is None and name.startswith("<"):
        raise NearglueError(f"this run's {role} was the Python object {name}: pass it as resume(..., {role}=...)")
    return None if address else name, address


def _check_served(address: str | None, served: str, recorded: str) -> None:
    if address and served != recorded:
        raise NearglueError(f"the run used {recorded}, but {address} now serves {served}")


def _versions() -> dict[str, str]:
    packages = "nearglue", "numpy", "numba", "gymnasium"
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
