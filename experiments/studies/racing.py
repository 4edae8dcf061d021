"""The second paper's experiment: drivers evolve alone, and then adapt in traffic under each rule (its Figure 2)."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from nearglue.arrays import Floats
from nearglue.experiments.studies.findings import Estimate, Findings, Table, margins, panels
from nearglue.experiments.studies.lab import Lab
from nearglue.experiments.studies.racing_circuit import (
    DRIVERS,
    OPPONENTS,
    RULES,
    Circuit,
    Genomes,
    Raced,
    adapting,
    evolution_table,
    race_table,
)

TASK, RACES = "racing", 1500
CAMERA = {"width": 8, "height": 4}
TRAFFIC_POPULATION, TRAFFIC_GENERATIONS, TRAFFIC_RACES = 50, 40, 5
_POINTS_PER_CURVE = 60


def study(lab: Lab) -> Findings:
    races, alone = lab.runs or RACES, Circuit(lab, TASK, CAMERA)
    evolved = alone.evolve("alone", 300, finishers=DRIVERS)
    traffic, results = replace(alone, settings=CAMERA | {"opponents": OPPONENTS}), dict[str, dict[str, Raced]]()
    for rule in RULES:
        selected = _evolved_in_traffic(traffic, evolved.genomes, rule, min(TRAFFIC_GENERATIONS, races))
        for origin, genomes in {"unselected": evolved.genomes, "evolved in traffic": selected}.items():
            raced = traffic.race(f"{rule}, {origin}", genomes, DRIVERS, races, **adapting(rule, races))
            results.setdefault(origin, {})[rule] = raced

    sizes = "a camera of {width}x{height} and 9 status values, each linked to the 4 controls".format(**CAMERA)
    tables = [evolution_table(f"Alone, with {sizes}", {"hyperneat": evolved})]
    figure, axes = panels(len(results))
    for (origin, by_rule), panel in zip(results.items(), axes, strict=True):
        tables.append(_ranking(f"{races:,} races from last place, rule outputs {origin}", by_rule))
        _plot(panel, f"rule outputs {origin}", by_rule)
    return Findings(tables, figure, race_table(results))


def _evolved_in_traffic(traffic: Circuit, founders: Genomes, rule: str, generations: int) -> Genomes:
    """A few races at a higher rate stand for the whole series. The control evolves for as long."""
    settings = adapting(rule, TRAFFIC_RACES)
    settings.update(founders=founders, population=TRAFFIC_POPULATION)
    return traffic.evolve(f"evolving {rule}", generations, TRAFFIC_RACES, **settings).genomes


def _ranking(title: str, by_rule: dict[str, Raced]) -> Table:
    """Best first. Intervals are over the drivers."""
    tenths = {rule: _in_parts(raced, 10) for rule, raced in by_rule.items()}
    rows = []
    for rule in sorted(by_rule, key=lambda rule: -tenths[rule][:, -1].mean()):
        first, last = tenths[rule][:, 0], tenths[rule][:, -1]
        estimates = [Estimate.of(values) for values in (first, last, last - first)]
        rows.append([rule, *estimates, f"{1e6 * by_rule[rule].seconds / by_rule[rule].frames:.1f}"])
    return Table(title, ["Rule", "First tenth", "Last tenth", "Gain", "µs a frame"], rows)


def _plot(axes: Axes, title: str, by_rule: dict[str, Raced]) -> None:
    for rule, raced in by_rule.items():
        curves = _in_parts(raced, _POINTS_PER_CURVE)
        ends = np.linspace(0, len(raced.points[0]), curves.shape[1] + 1)[1:]
        mean, margin = curves.mean(axis=0), margins(curves)
        axes.plot(ends, mean, label=rule)
        axes.fill_between(ends, mean - margin, mean + margin, alpha=0.15)
    axes.set(title=title, xlabel="race", ylabel="points (100 for 70 s)", ylim=(0, None))
    axes.legend()


def _in_parts(raced: Raced, parts: int) -> Floats:
    """Each driver's mean over consecutive races."""
    points = np.array(raced.points)
    return np.stack([part.mean(axis=1) for part in np.array_split(points, min(parts, points.shape[1]), axis=1)], axis=1)
