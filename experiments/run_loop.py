"""Takes a run from wherever it stands to its result."""

import math
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from nearglue.contract import FALLBACK_STEP_CAP
from nearglue.controller import Controller
from nearglue.experiments.progress_bar import Update, progress_bar
from nearglue.experiments.reports.run_report import write_report
from nearglue.experiments.run_folder import ANIMATION, Budget, Progress, RunFolder, RunRecord
from nearglue.experiments.run_result import RunResult
from nearglue.files import write_atomically
from nearglue.population import Population
from nearglue.series_champion import Prediction

Callback = Callable[[dict[str, float]], object]

_CHECKPOINT_SECONDS = 1.0
_CHECKPOINT_SHARE = 0.02  # of the run's time, at most


def carry_on(
    controller: Controller,
    folder: RunFolder,
    record: RunRecord,
    reached: Progress,
    callback: Callback | None,
    shown: bool,
    notes: Sequence[str] = (),
) -> RunResult:
    with resumable(folder), progress_bar(record.task.rpartition(":")[2], shown) as update:
        update(reached.generation, record.budget.generations, "compiling, if it is new")
        controller.warm_up()
        stop = _search(controller, folder, record.budget, reached, callback, update)
        update(reached.generation, record.budget.generations, "scoring the champion")
        score = controller.score()

    target, warnings = record.budget.target, [*notes]
    if controller.workers and controller.spec.compiled:
        warnings.append("a compiled task uses all cores by itself, so one run of it is quicker without local workers")
    if reached.invalid:
        warnings.append(f"{reached.invalid:,} evaluations had a NaN or infinite fitness; they were ranked last")
    if not math.isfinite(score.score) and not controller.spec.series:
        warnings.append("the champion met a NaN or infinite reward while it was scored")
    if score.capped and controller.spec.rules.max_steps is None:
        warnings.append(
            f"the task declares no step limit, so {score.capped} scored episodes were cut at "
            f"{FALLBACK_STEP_CAP:,} steps; env.max_steps changes that"
        )
    result = RunResult(
        task=record.task,
        agent=record.agent,
        seed=record.seed,
        generations=reached.generation,
        evaluations=int(reached.row["evaluations"]),
        episodes=int(reached.row["episodes"]),
        steps=int(reached.row["steps"]),
        invalid=reached.invalid,
        seconds=reached.seconds,
        score=score.score,
        score_error=score.error,
        score_episodes=score.episodes,
        solved=score.score >= target if score.solved is None and target is not None else score.solved,
        stop=stop,
        warnings=warnings,
        run_dir=folder.path,
    )
    folder.write_result(result.as_json())
    if reason := _film(controller, folder):
        folder.write_result(result.as_json() | {"no_animation": reason})
    write_report(folder)
    return result


def _film(controller: Controller, folder: RunFolder) -> str | None:
    """Keep an animation of the champion, or return why there is none. A fault in drawing must not cost the result."""
    series = controller.spec.series
    try:
        subject = controller.forecast(series.horizon)[0] if series else controller.champion()
        if not isinstance(subject, Population | Prediction):
            return "a plain agent has no network to film"
        write_atomically(folder.path / ANIMATION, controller.film(subject, max_steps=1000, frames=120, seconds=3))
    except Exception as error:
        return " ".join(str(error).split())
    return None


def _search(
    controller: Controller,
    folder: RunFolder,
    budget: Budget,
    reached: Progress,
    callback: Callback | None,
    update: Update,
) -> str:
    """Play generations until there is a reason to stop, and return that reason."""

    def save() -> float:
        """Return when the next checkpoint is due."""
        before = time.perf_counter()
        folder.write_checkpoint(reached, controller.state(), controller.champion_message(), controller.spec)
        after = time.perf_counter()
        return after + max(_CHECKPOINT_SECONDS, (after - before) / _CHECKPOINT_SHARE)

    origin, due = time.perf_counter() - reached.seconds, 0.0
    while not (stop := _reason_to_stop(reached, budget)):
        reached.row, reached.stop = controller.generation(budget.target)
        reached.target = budget.target
        reached.invalid += int(reached.row.get("invalid", 0))
        reached.seconds = time.perf_counter() - origin
        folder.append_history(reached.row)
        update(
            reached.generation, budget.generations, f"best {reached.row['best']:.5g}, mean {reached.row['mean']:.5g}"
        )
        if time.perf_counter() >= due:
            due = save()
        if callback and _is_true(callback(dict(reached.row))):
            stop = reached.stop or "callback"
            break
    save()
    return stop


def _is_true(answer: object) -> bool:
    """NumPy's True counts; whatever a logging call happens to return does not."""
    return isinstance(answer, bool | np.bool_) and bool(answer)


def _reason_to_stop(reached: Progress, budget: Budget) -> str | None:
    if reached.stop and (reached.stop != "target" or reached.target == budget.target):
        return reached.stop
    if reached.generation >= (budget.generations or math.inf):
        return "generations"
    return "seconds" if reached.seconds >= (budget.seconds or math.inf) else None


@contextmanager
def resumable(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Continue with: nearglue resume {shlex.quote(str(folder.path))}") from None
