"""The page of one run, made from the files in its folder."""

import base64
import json
import shlex
from pathlib import Path
from typing import Any

from nearglue.experiments.files import read_json
from nearglue.experiments.reports.charts import Chart, Curve, chart
from nearglue.experiments.reports.diagram import MOST_LINKS, diagram
from nearglue.experiments.reports.pages import write_page
from nearglue.experiments.run_folder import ANIMATION, CHAMPION, REPORT, RunFolder, RunRecord
from nearglue.settings import Settings

# Each chart's title, and its curves' columns.
_CHARTS = {
    "Species": {"species": "species"},
    "Network size": {"best_units": "units of the best", "mean_units": "mean units", "best_links": "links of the best"},
}


def write_report(folder: RunFolder, path: Path | None = None) -> Path:
    record, result, history = folder.read_record(), folder.read_result(), folder.read_history()
    forecast = read_json(folder.path / "forecast.json") if (folder.path / "forecast.json").exists() else None
    is_series = bool(len(history.get("episodes", ())) and not history["episodes"].any())

    def drawn(title: str, columns: dict[str, str], logarithmic: bool = False) -> Chart | None:
        curves = [
            Curve(label, history["generation"], history[name]) for name, label in columns.items() if name in history
        ]
        return chart(title, "generation", curves, logarithmic)

    measure = "Error on the training part" if is_series else "Fitness"
    charts = [
        drawn(measure, {"champion": "champion", "best": "best of the generation"}, is_series),
        drawn(f"{measure}, over the population", {"mean": "mean"}, is_series),
    ]
    return write_page(
        path or folder.path / REPORT,
        "run",
        record=record,
        result=result,
        charts=[*filter(None, charts + [drawn(title, columns) for title, columns in _CHARTS.items()])],
        network=None if is_series else _network(folder),
        most_links=MOST_LINKS,
        animation=_embedded(folder.path / ANIMATION),
        forecast=forecast,
        forecast_plot=_embedded(folder.path / "forecast.png"),
        settings=_by_name({"env": record.env_settings, "agent": record.agent_settings}),
        command=repeating_command(record, result),
    )


def repeating_command(record: RunRecord, result: dict[str, Any] | None) -> str | None:
    """None where the run was given a Python object."""
    if record.command or "<" in (record.task[:1], record.agent[:1]):
        return record.command
    words = ["nearglue", "run", record.task, "--agent", record.agent, "--seed", str(record.seed)]
    cut_short = result and result.get("stop") in ("seconds", "callback")  # a clock would stop elsewhere next time
    options = {
        "--generations": result["generations"] if result and cut_short else record.budget.generations,
        "--target": record.budget.target,
        "--start-from": record.start_from,
        "--device": None if record.device == "cpu" else record.device,
    }
    words += [word for option, value in options.items() if value is not None for word in (option, str(value))]
    given = {"env": record.env_settings, "agent": record.agent_settings} if record.given is None else record.given
    settings = _by_name(given)
    try:
        return shlex.join(
            words + [word for name, value in settings.items() for word in ("--set", f"{name}={json.dumps(value)}")]
        )
    except TypeError:  # a value that the command line cannot give
        return None


def _by_name(sides: dict[str, Settings]) -> Settings:
    return {f"{side}.{name}": value for side, own in sides.items() for name, value in own.items()}


def _network(folder: RunFolder) -> dict[str, Any] | None:
    champion = folder.read_champion() if (folder.path / CHAMPION).exists() else None
    if not isinstance(champion, tuple):
        return None
    network, spec = champion
    inputs, outputs, wiring = spec.observations.width, spec.actions.width, network.policy_kind.wiring
    network.checked_memory_size(inputs, outputs)
    picture = diagram(wiring(network.weights[0], inputs, outputs), outputs) if wiring else None
    return {
        "kind": network.kind,
        "inputs": inputs,
        "outputs": outputs,
        "size": network.weights.size,
        "picture": picture,
    }


def _embedded(path: Path) -> str | None:
    return (
        f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}" if path.exists() else None
    )
