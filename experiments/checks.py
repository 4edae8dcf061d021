"""`check`: tries a user's task or agent, and says what is wrong with it."""

import inspect
from copy import deepcopy
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, validate_call

from nearglue import registry
from nearglue.agent_side.loading import LoadedAgent, load_agent
from nearglue.compiled_task import CompiledTask
from nearglue.contract import Episodes, Learner, Seed, StepCap
from nearglue.env_side.loading import LoadedSeries, load_task_or_series
from nearglue.errors import NearglueError, unknown_name
from nearglue.experiments.check_agent import AgentCheck
from nearglue.experiments.check_probes import PROBES
from nearglue.experiments.check_report import CheckReport
from nearglue.experiments.check_task import TaskCheck
from nearglue.series import SeriesLearner
from nearglue.series_task import SeriesTask
from nearglue.settings import Settings, by_side, explained, split_settings

Role = Literal["task", "agent"]


def check(
    target: object,
    *,
    task: object = None,
    settings: Settings | None = None,
    seed: int = 0,
    episodes: int = 10,
    steps: int = 1000,
) -> CheckReport:
    """Try a task or an agent in this process. An agent plays `task`, or else a small trial task.

    `settings` are named as for `run`. A task's episodes are cut at `steps`.
    """
    with explained():
        _check_numbers(seed=seed, episodes=episodes, steps=steps)
    given = by_side(settings or {})
    registry.check_name("task", task)
    report = CheckReport(registry.name_of(target), _role_by_name(target))
    with report.catching(lambda: "when loaded"):
        report.role = report.role or _role_by_code(registry.load("task", target), given)
        if report.role == "task":
            if given["agent"] or task is not None:
                raise NearglueError("it is a task, so it takes neither agent settings nor a task to play")
            loaded = load_task_or_series(target, given["env"])
            if isinstance(loaded, LoadedSeries):  # making it has checked it
                report.tried = "a series of {:,} rows and {} columns".format(*loaded.task.values.shape)
            else:
                TaskCheck(loaded, report, seed, episodes, steps).run()
        else:
            return _check_agent(target, task, given, report, seed, episodes)
    return report


@validate_call
def _check_numbers(seed: Seed, episodes: Annotated[Episodes, Field(ge=2)], steps: StepCap) -> None:
    pass


def _check_agent(
    target: object, task: object, given: dict[str, Settings], blank: CheckReport, seed: int, episodes: int
) -> CheckReport:
    def make() -> LoadedAgent:
        source = registry.load("agent", target)
        is_instance = not inspect.isclass(source) and (
            hasattr(source, "step") or isinstance(source, Learner | SeriesLearner)
        )
        return load_agent(deepcopy(source) if is_instance else target, given["agent"])

    make()  # a fault here has nothing to do with any task
    tasks: dict[str, Any] = PROBES if task is None else {registry.name_of(task): task}
    reports = []
    for name, candidate in tasks.items():
        reports.append(report := replace(blank, faults=[], notes=[]))
        trial = AgentCheck(make, candidate, given["env"], seed, episodes)
        trial.run(report)
        report.tried = f"{report.tried or 'a run'} on {name}"
        if trial.began:
            return report
    if task is None:
        reports[0].notes.append(f"it fits none of the {len(tasks)} trial tasks; --task names the one that it is for")
    return reports[0]


def _role_by_name(target: object) -> Role | None:
    if isinstance(target, str) and target.startswith(registry.GYM_PREFIX):
        return "task"
    if not isinstance(target, str) or ":" in target:
        return None
    roles: tuple[Role, Role] = "task", "agent"
    known = {name: role for role in roles for name in registry.names(role)}
    if target not in known:
        registry.check_spelling("task", target)
        raise unknown_name("task or agent", target, known)
    return known[target]


def _role_by_code(source: Any, given: dict[str, Settings]) -> Role:
    if callable(source) and not inspect.isclass(source) and not hasattr(source, "step"):
        return "agent" if given["agent"] else "task" if given["env"] else _role_of_product(source)
    return _role_by_methods(source)


def _role_of_product(factory: Any) -> Role:
    product = factory(**split_settings("env", factory, {}, ())[0])
    if hasattr(product, "close"):  # a simulator may allow only one instance
        product.close()
    return _role_by_methods(product)


def _role_by_methods(source: Any) -> Role:
    kind = source if inspect.isclass(source) else type(source)
    if issubclass(kind, CompiledTask | SeriesTask) or (hasattr(source, "reset") and not hasattr(source, "end")):
        return "task"
    if issubclass(kind, Learner | SeriesLearner) or hasattr(source, "start") or hasattr(source, "end"):
        return "agent"
    raise NearglueError("it is neither a task, which has reset and step, nor an agent, which has start, step and end")
