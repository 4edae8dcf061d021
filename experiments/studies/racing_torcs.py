"""The second paper's experiment in the game itself, at a size that the game's speed allows."""

from dataclasses import replace

import numpy as np

from nearglue.experiments.studies.findings import Findings, Table, panels
from nearglue.experiments.studies.lab import Lab
from nearglue.experiments.studies.racing_circuit import (
    DRIVERS,
    OPPONENTS,
    RULES,
    Circuit,
    Evolved,
    adapting,
    evolution_table,
    race_table,
)

GAME, SIMULATOR, RACES = "torcs", "racing", 20
CAMERA_POPULATION, CAMERA_GENERATIONS = 10, 3
_CONTROL_RACES = 2  # the game has no chance in it, so a driver that does not adapt only repeats itself


def study(lab: Lab) -> Findings:
    races, alone = lab.runs or RACES, Circuit(lab, GAME, {"sensor": "ranges"})
    evolved = alone.evolve("alone", 100, finishers=DRIVERS)
    traffic, results = replace(alone, settings=alone.settings | {"opponents": OPPONENTS}), {}
    for rule in RULES:
        count = min(races, _CONTROL_RACES) if rule == "none" else races
        results[rule] = traffic.race(rule, evolved.genomes, 1, count, **adapting(rule, races))

    figure, (panel,) = panels(1)
    rows = []
    for rule, raced in results.items():
        points = np.array(raced.points[0])
        figures = points[0], points[-1], points.mean(), points.min(), points.max()
        rows.append([rule, len(points), *(f"{value:.1f}" for value in figures)])
        panel.plot(np.arange(len(points)) + 1, points, label=rule, marker=".")
    panel.set(title="TORCS", xlabel="race", ylabel="points (100 for 70 s)", ylim=(0, None))
    panel.legend()
    searches = {"TORCS, range finders": evolved} | _with_camera(lab, min(CAMERA_GENERATIONS, races))
    header = ["Rule", "Races", "First", "Last", "Mean", "Worst", "Best"]
    tables = [evolution_table("Alone", searches), Table("The best driver in TORCS, from last place", header, rows)]
    return Findings(tables, figure, race_table({"unselected": results}))


def _with_camera(lab: Lab, generations: int) -> dict[str, Evolved]:
    """The game draws slowly, so its search begins with the simulator's drivers."""
    trained = Circuit(lab, SIMULATOR, {}).evolve("simulated camera", 100, finishers=DRIVERS)
    moved = Circuit(lab, GAME, {}).evolve(
        "camera", generations, finishers=1, founders=trained.genomes, population=CAMERA_POPULATION
    )
    return {"Simulator, camera": trained, "TORCS, camera, from the simulator's drivers": moved}
