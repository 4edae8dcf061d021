import csv
from pathlib import Path

import numpy as np
import pytest

from nearglue.experiments.reproduction import reproduce
from nearglue.experiments.studies import racing, racing_torcs

from processes import SUPPORT

TOY = f"{SUPPORT}/toy_race.py:ToyRace"


@pytest.fixture(autouse=True)
def _on_a_toy(monkeypatch):
    """The real tasks would take a minute to compile under every rule."""
    for study, tasks in {racing: ["TASK"], racing_torcs: ["GAME", "SIMULATOR"]}.items():
        monkeypatch.setattr(study, "RULES", ("none", "hebb"))
        for task in tasks:
            monkeypatch.setattr(study, task, TOY)


def points(study, origin, rule):
    rows = csv.DictReader(Path(f"reproduction/{study}.csv").read_text().splitlines())
    return np.array([float(row["points"]) for row in rows if (row["rule_outputs"], row["rule"]) == (origin, rule)])


def test_the_same_ten_drivers_race_under_each_rule_and_keep_their_weights():
    tables = reproduce("racing", runs=4)
    control, plastic = (points("racing", "unselected", rule).reshape(10, 4) for rule in ("none", "hebb"))
    assert (control == control[:, :1]).all()
    assert 25 < control.min() <= control.max() <= 30
    np.testing.assert_allclose(plastic[:, 0], control[:, 0], atol=0.05)
    assert (np.abs(plastic[:, -1] - control[:, -1]) > np.abs(plastic[:, 0] - control[:, 0])).sum() >= 7
    assert points("racing", "evolved in traffic", "none").mean() > control.mean()
    assert f"| none | {control.mean():.1f} ± " in tables
    assert "camera of 8x4" in tables
    assert Path("reproduction/racing.png").stat().st_size > 10_000

    kept = {path: path.stat().st_mtime_ns for path in Path("reproduction/runs").rglob("*.json")}
    assert reproduce("racing", runs=4) == tables
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_in_the_game_one_driver_races_and_the_control_only_twice():
    tables = reproduce("racing-torcs", runs=3)
    assert [len(points("racing-torcs", "unselected", rule)) for rule in ("none", "hebb")] == [2, 3]
    assert "| TORCS, camera, from the simulator's drivers | 1 | 1 | 10 |" in tables
