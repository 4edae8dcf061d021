"""`resume`: a run goes on from its checkpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from nearglue.cluster.location import Scheduler
from nearglue.contract import Device
from nearglue.controller import Controller
from nearglue.errors import NearglueError
from nearglue.experiments.run_folder import Budget, Progress, RunFolder, RunRecord
from nearglue.experiments.run_loop import Callback, carry_on
from nearglue.experiments.run_result import RunResult
from nearglue.experiments.runs import directory_for, peer, same_name, usable_directory, versions, with_limits
from nearglue.protocol.connection import Message
from nearglue.protocol.keys import Keys


class Peers(NamedTuple):
    """What a resume is given in place of the run's own task and agent, or their addresses."""

    task: object = None
    agent: object = None
    env_at: str | None = None
    agent_at: str | None = None
    keys: Keys | None = None


class Hardware(NamedTuple):
    """Each resume may choose these anew. The device is by default the run's own, since another rounds differently."""

    threads: int | None = None
    device: Device | None = None
    workers: int | None = None
    scheduler: Scheduler | None = None


def resume(
    run_dir: str | os.PathLike[str],
    *,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    threads: int | None = None,
    device: Device | None = None,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    task: object = None,
    agent: object = None,
    env_at: str | None = None,
    agent_at: str | None = None,
    keys: Keys | None = None,
    callback: Callback | None = None,
    progress: bool = False,
) -> RunResult:
    """Continue a run from its checkpoint, exactly as if it had not stopped. Budgets are totals.

    Give `task` or `agent` again if the run had a Python object in place of a name, or if a file has moved;
    and `env_at` or `agent_at` if a server is now at another address. No folder records `keys`.
    """
    limits = with_limits(Budget(), generations, seconds, target)
    peers, hardware = Peers(task, agent, env_at, agent_at, keys), Hardware(threads, device, workers, scheduler)
    with resuming(RunFolder(run_dir), limits, peers, hardware, callback, progress) as (_, result):
        return result


@contextmanager
def resuming(
    folder: RunFolder, limits: Budget, peers: Peers, hardware: Hardware, callback: Callback | None, progress: bool
) -> Iterator[tuple[Controller, RunResult]]:
    """Carry out `resume`, and yield while the folder is still locked and the servers still run."""
    folder.read_record()
    with folder.locked():
        saved = folder.read_record()
        record = replace(saved, budget=with_limits(saved.budget, **asdict(limits)))
        reached, state = folder.read_checkpoint()
        if limits.generations is not None and limits.generations < reached.generation:
            raise NearglueError(
                f"the run has had {reached.generation} generations; the budget is a total, so give more"
            )
        record = replace(record, directory=directory_for(peers.task, peers.agent) or saved.directory)
        with _controller(record, peers, hardware) as controller:
            record = replace(
                record,
                task=same_name("task", controller.env_hello["name"], saved.task),
                agent=same_name("agent", controller.agent_hello["name"], saved.agent),
                env_at=controller.env_at,
                agent_at=controller.agent_at,
                device=hardware.device or saved.device,
            )
            yield controller, go_on(controller, folder, record, reached, state, hardware.threads, callback, progress)


def go_on(
    controller: Controller,
    folder: RunFolder,
    record: RunRecord,
    reached: Progress,
    state: Message | None,
    threads: int | None,
    callback: Callback | None = None,
    progress: bool = False,
) -> RunResult:
    """Resume a locked folder, on servers that are already there."""
    controller.init(record.seed, record.env_settings, record.agent_settings, threads, record.device)
    if state is not None:
        controller.restore(state)
    folder.rewind(reached.generation)
    folder.write_record(record)
    notes = folder.losses + _version_changes(record.versions)
    return carry_on(controller, folder, record, reached, callback, progress, notes)


def _controller(record: RunRecord, peers: Peers, hardware: Hardware) -> Controller:
    task, env_at = peer("task", peers.task, peers.env_at, record.task, record.env_at)
    agent, agent_at = peer("agent", peers.agent, peers.agent_at, record.agent, record.agent_at)
    coupling: Any = record.coupling
    return Controller(
        task,
        agent,
        env_at=env_at,
        agent_at=agent_at,
        coupling=coupling,
        directory=usable_directory(record),
        keys=peers.keys,
        workers=hardware.workers,
        scheduler=hardware.scheduler,
    )


def _version_changes(recorded: dict[str, str]) -> list[str]:
    changed = [f"{name} {recorded[name]}" for name, now in versions().items() if recorded.get(name, now) != now]
    return [f"the run began with {', '.join(changed)}; other versions may continue it differently"] if changed else []
