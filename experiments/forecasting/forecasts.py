"""A forecast is two runs: one on all the rows, and in its folder a backtest that holds the last rows back."""

import json
import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nearglue.controller import Controller, Coupling
from nearglue.errors import NearglueError
from nearglue.experiments import runs
from nearglue.experiments.files import write_json
from nearglue.experiments.forecasting.backtest import backtests
from nearglue.experiments.forecasting.request import Forecast
from nearglue.experiments.forecasting.result import ForecastResult
from nearglue.experiments.reports.run_report import write_report
from nearglue.experiments.resumption import Hardware, Peers, resuming
from nearglue.experiments.run_folder import FORMAT, Budget, RunFolder
from nearglue.experiments.run_loop import Callback, resumable
from nearglue.files import read_packed, write_atomically, write_packed
from nearglue.protocol.keys import Keys
from nearglue.series import SeriesRules
from nearglue.series_champion import Prediction
from nearglue.settings import Settings, by_side, explained

REQUEST, BACKTEST = "series.msgpack.gz", "backtest"


def forecast(
    file: str | os.PathLike[str],
    horizon: int,
    columns: str | Sequence[str] = (),
    *,
    seasons: Sequence[float] = (),
    agent: object = None,
    seed: int = 0,
    settings: Settings | None = None,
    out: str | os.PathLike[str] | None = None,
    coupling: Coupling = "rollout",
    threads: int | None = None,
    progress: bool = False,
    **reading: Any,
) -> ForecastResult:
    """Continue a file's series by `horizon` steps. `reading` holds the options of `read_table`."""
    from nearglue.experiments.tables import read_table

    with explained():
        rules = SeriesRules(horizon=horizon, seasons=list(seasons))
    given = by_side(settings or {})
    if given["env"]:
        raise NearglueError(f"a forecast has no setting env.{next(iter(given['env']))}: only its agent has settings")
    if out is not None:
        RunFolder(out).refuse_if_used()
    table = read_table(Path(file), [columns] if isinstance(columns, str) else columns, **reading)
    request = Forecast.of(Path(file), table, rules.horizon, rules.seasons)

    def keep_request(folder: RunFolder) -> None:
        write_packed(folder.path / REQUEST, {"format": FORMAT, "request": vars(request)})

    options = [
        ("horizon", rules.horizon),
        *(("column", name) for name in table.names),
        *(("season", one) for one in seasons),
    ]
    options += [(name, value) for name, value in reading.items() if value and name != "all_columns"]
    options += [
        ("agent", agent or "near"),
        ("seed", seed),
        *(("set", f"{name}={json.dumps(value)}") for name, value in (settings or {}).items()),
    ]
    command = shlex.join(
        ["nearglue", "forecast", str(file), *(f"--{name.replace('_', '-')}={value}" for name, value in options)]
    )
    plan = runs.Plan(seed, given, Budget(), threads, runs.directory_for(agent), command=command)
    with Controller(request, agent, coupling=coupling) as controller:
        folder = RunFolder(runs.begin(controller, plan, out, None, progress, keep_request).run_dir)
        with folder.locked(), resumable(folder):
            return _finish(controller, request, folder, plan, progress)


def is_forecast(run_dir: str | os.PathLike[str]) -> bool:
    return (RunFolder(run_dir).path / REQUEST).is_file()


def read_request(folder: RunFolder) -> Forecast:
    saved = read_packed(folder.path / REQUEST)
    with folder.reading(REQUEST, saved):
        return Forecast(**saved["request"])


def resume_forecast(
    run_dir: str | os.PathLike[str],
    *,
    agent: object = None,
    agent_at: str | None = None,
    keys: Keys | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
    progress: bool = False,
    **budget: Any,
) -> ForecastResult:
    """Finish a forecast that was interrupted. It needs only the folder; the arguments are those of `resume`."""
    folder = RunFolder(run_dir)
    request = read_request(folder)
    limits, peers = runs.with_limits(Budget(), **budget), Peers(request, agent, agent_at=agent_at, keys=keys)
    with resuming(folder, limits, peers, Hardware(threads), callback, progress) as (controller, _), resumable(folder):
        record = folder.read_record()
        sides = {"env": {}, "agent": record.agent_settings}
        plan = runs.Plan(record.seed, sides, record.budget, threads, record.directory)
        return _finish(controller, request, folder, plan, progress)


def _finish(
    controller: Controller, request: Forecast, folder: RunFolder, plan: runs.Plan, progress: bool
) -> ForecastResult:
    """With the controller at the end of the main run: make the backtest, and write the results."""
    from nearglue.experiments.forecasting.plot import draw

    prediction, seasons = controller.forecast(len(request.future))
    tested, tests, notes = None, [], list(request.notes)
    if request.held_back:
        shutil.rmtree(folder.path / BACKTEST, ignore_errors=True)  # one that was interrupted
        holding_back = plan._replace(settings=plan.settings | {"env": {"backtest": True}})
        runs.begin(controller, holding_back, folder.path / BACKTEST, None, progress)
        tested, found = controller.forecast(request.held_back)
        tests = backtests(request.names, request.values, tested, [own or request.seasons[:1] for own in found])
    else:
        notes.append("The series is too short for a backtest.")
    shaped = Prediction(*(part[:, 0] for part in prediction)) if len(request.names) == 1 else prediction
    result = ForecastResult(request.future, request.names, *shaped, seasons, tests, notes, folder.path)
    write_atomically(folder.path / "forecast.csv", result.as_csv().encode())
    write_json(
        folder.path / "forecast.json", {name: value for name, value in result.as_json().items() if name != "run_dir"}
    )
    write_atomically(folder.path / "forecast.png", draw(request, prediction, tested))
    write_report(folder)
    return result
