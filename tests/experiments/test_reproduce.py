import csv
import math
import sys
from pathlib import Path

import pytest
from run_tools import SMALL, background, error_line

from nearglue import NearglueError
from nearglue.experiments import run
from nearglue.experiments.reproduction import reproduce
from nearglue.experiments.studies.findings import (
    Estimate,
    Findings,
    Published,
    Table,
    estimate,
    panels,
    plot_curves,
    verdict,
)
from nearglue.experiments.studies.friedman import friedman
from nearglue.experiments.studies.lab import Cell

from processes import SUPPORT, nearglue, wait_until


def tiny(lab):
    cells = {str(size): Cell("mountain-car", "near-ps", 3, SMALL | {"agent.population": size}, 40) for size in (6, 12)}
    runs = lab.measure("tiny", cells.values())
    figure, (panel,) = panels(1)
    plot_curves(panel, "tiny", {size: runs[cell] for size, cell in cells.items()})
    rows = [[size, estimate(runs[cell], "gp")] for size, cell in cells.items()]
    return Findings([Table("Sizes", ["Population", "GP"], rows)], figure)


def csv_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def without_times(path):
    return [row | {"seconds": None} for row in csv_rows(path)]


def finished_runs(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).glob("runs/*/[0-9]*.json")}


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("straight")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "distributed", None)  # `workers` needs no Dask here
        return folder, reproduce(tiny, out=folder, workers=2)


def test_a_study_writes_its_runs_a_table_and_a_plot(straight):
    folder, table = straight
    rows = csv_rows(folder / "tiny.csv")
    assert [(row["seed"], row["evaluations"]) for row in rows] == [(s, n) for n in ("240", "480") for s in "012"]
    assert f"| 12 | {Estimate.of(float(row['gp']) for row in rows[3:])} |" in table.splitlines()
    assert (folder / "tiny.md").read_text() == table
    assert (folder / "tiny.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_of_a_study_is_the_run_of_that_seed_and_cp_is_its_best_retrial(straight):
    history = []
    result = run("mountain-car", "near-ps", seed=2, settings=SMALL, generations=40, callback=history.append)
    row = csv_rows(straight[0] / "tiny.csv")[-1]
    assert int(row["steps"]) == result.steps
    assert float(row["cp"]) == max(each["challenger"] for each in history)
    assert float(row["gp"]) == pytest.approx(result.score, abs=4 * math.sqrt(10) * result.score_error)


def test_an_interrupted_study_resumes_without_redoing_finished_runs(straight):
    script = "import runpy, sys; from nearglue.experiments.reproduction import reproduce; "
    script += "reproduce(runpy.run_path(sys.argv[1])['tiny'], workers=1)"

    with background(sys.executable, "-c", script, __file__, PYTHONPATH=str(SUPPORT)) as study:
        wait_until(lambda: finished_runs("reproduction"))
        study.press_ctrl_c()
        assert "the same command continues" in study.finish().stderr
        assert not study.left_behind()
    kept = finished_runs("reproduction")
    assert 1 <= len(kept) < 6
    assert reproduce(tiny) == straight[1]
    assert kept.items() < finished_runs("reproduction").items()
    assert without_times("reproduction/tiny.csv") == without_times(straight[0] / "tiny.csv")


def test_a_failing_cell_stops_the_study_with_its_cause():
    with pytest.raises(NearglueError, match="population"):
        reproduce(lambda lab: lab.measure("wrong", [Cell("mountain-car", "near-ps", 2, {"agent.populaton": 5})]))


def test_the_friedman_test_on_the_papers_ranks():
    ranks, chi_squared, p = friedman([[10, 20]] * 9 + [[-1, -2]])
    assert (ranks, chi_squared) == (pytest.approx([1.1, 1.9]), pytest.approx(6.4))
    assert p == pytest.approx(math.erfc(math.sqrt(6.4 / 2)))
    assert friedman([[1, 2, 3], [3, 2, 1], [5, 5, 5]]) == ([2, 2, 2], 0, 1)


def test_the_confidence_interval_is_students():
    assert Estimate.of([1, 2, 3, 4, 5]) == pytest.approx((3, 2.7764 * math.sqrt(2.5 / 5)), rel=1e-4)
    assert [str(Estimate.of(values)) for values in ([1, 3], [-5000], [-50, -50])] == [
        "2.00 ± 12.71",
        "-5,000",
        "-50.0 ± 0.0",
    ]


def test_a_verdict_allows_two_published_deviations():
    means, published = [Estimate(mean, 0) for mean in (5.9, 6, 14, 14.1)], Published(10, 2)
    assert [verdict(mean, published) for mean in means] == ["WORSE", "agrees", "agrees", "better"]
    assert [verdict(mean, published, False) for mean in means] == ["better", "agrees", "agrees", "WORSE"]


def test_the_command():
    finished = nearglue("reproduce", "xor", "--runs", 2, "--out", "here")
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.startswith(Path("here/xor.md").read_text())
    assert "2 of 2" in finished.stdout
    assert {(row["seed"], row["solved"], row["gp"]) for row in csv_rows("here/xor.csv")} == {
        (seed, "True", "4.0") for seed in "01"
    }


@pytest.mark.parametrize(("arguments", "words"), [(["pole"], "poles"), (["xor", "--runs", 0], "runs must be")])
def test_a_mistake_gets_one_line(arguments, words):
    assert words in error_line(nearglue("reproduce", *arguments))
