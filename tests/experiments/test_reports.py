"""The pages, in a real browser."""

import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from playwright.sync_api import sync_playwright
from run_tools import SMALL, history_text
from scipy import stats

from nearglue import NearglueError, Policy
from nearglue.experiments import forecast, report, run
from nearglue.experiments.reports import charts

from plain_networks import drifted, plain_spec, raw_outputs, started
from processes import ROOT, nearglue
from user_code import Signs

HOSTILE = "</title></pre><script>document.title='x'</script><img src=x id=injected>\"'"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")) and os.environ.get("CI") != "true":
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def opened(browser):
    """Opens a copy that has no neighbours, offline, and fails on any request or complaint."""
    context, faults = browser.new_context(offline=True, viewport={"width": 400, "height": 800}), []

    def open_page(path):
        page, copy = context.new_page(), Path(shutil.copy(path, "alone.html")).absolute().as_uri()
        page.on("request", lambda request: request.url == copy or faults.append(request.url[:80]))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(copy)
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        return page

    yield open_page
    context.close()
    assert faults == []


def test_a_runs_page_shows_it_all_and_its_command_repeats_it(opened):
    result = run("mountain-car", "near-ps", seed=3, settings=SMALL, callback=lambda row: row["generation"] == 7)
    page = opened(result.run_dir / "report.html")
    assert page.locator("#score").inner_text().startswith(f"{result.score:.6g} ±")
    assert {"Fitness", "Species", "Network size", "Settings"} <= set(page.locator("h2").all_inner_texts())
    assert page.locator("polyline").first.evaluate("line => line.points.length") == 7
    assert page.locator("img").evaluate("image => image.naturalWidth") == 640
    assert [page.locator(f"#network circle.{role}").count() for role in ("sensor", "output")] == [2, 3]
    assert page.locator("tr", has_text="agent.population").inner_text().split() == ["agent.population", "12"]

    again = json.loads(nearglue(*shlex.split(page.locator("#command").inner_text())[1:], "--json").stdout)
    assert (again["score"], history_text(again["run_dir"])) == (result.score, history_text(result.run_dir))


def test_a_comparison_groups_seeds_and_gives_their_interval(opened):
    def one(seed, size):
        return run(Signs, "near-ps", seed=seed, settings={"agent.population": size}, generations=2, coupling="local")

    results = [one(seed, size) for size in (2, 5) for seed in (0, 1, 2)]
    assert nearglue("report", *(result.run_dir for result in results), results[0].run_dir).stdout == "comparison.html\n"
    page, scores = opened("comparison.html"), [result.score for result in results[:3]]
    margin = stats.t.ppf(0.975, 2) * stats.sem(scores)
    first, second = (row.split("\t") for row in page.locator(".groups tr").all_inner_texts()[1:])
    assert first[:3] == ["near-ps agent.population=2", "3", f"{np.mean(scores):.2f} ± {margin:.2f}"]
    assert second[:2] == ["near-ps agent.population=5", "3"]
    assert page.locator("polygon").count() == 2


def test_users_text_stays_text(opened):
    class Failing(Signs):
        render_mode = "rgb_array"

        def __init__(self, label=""):
            super().__init__()

        def render(self):
            raise RuntimeError(HOSTILE)

    Failing.__name__ = HOSTILE
    folders = [
        run(Failing, "random", settings={"env.label": label}, generations=1, coupling="local").run_dir
        for label in (HOSTILE, "")
    ]
    pd.DataFrame({"year": range(1990, 2020), HOSTILE: np.arange(30) % 4}).to_csv("series.csv", index=False)
    forecasted = forecast("series.csv", 3, coupling="local").run_dir / "report.html"
    for path in folders[0] / "report.html", report(*folders), forecasted:
        page = opened(path)
        assert HOSTILE in page.locator("h1").inner_text()
        assert page.locator("script, #injected").count() == 0
    assert f"--column={HOSTILE}" in shlex.split(page.locator("#command").inner_text())
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0


def test_a_format_1_folder_gets_a_page_also_when_unfinished():
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/format-1", "run"))
    assert "--set agent.population=12" in report(folder).read_text()
    (folder / "result.json").unlink()
    with (folder / "history.csv").open("a") as history:
        history.write("99,12")
    assert "unfinished" in report(folder, out="page.html").read_text()
    with pytest.raises(NearglueError, match=r"must end in \.html"):
        report(folder, out=folder / "run.json")


@given(arrays(np.float64, st.integers(0, 20)), st.booleans())
def test_any_history_is_drawn_inside_its_chart(values, logarithmic):
    chart = charts.chart("", "", [charts.Curve("", np.arange(1.0, len(values) + 1), values)], logarithmic)
    if chart:
        x, y = np.array([point.split(",") for point in chart.lines[0].points.split()], float).T
        assert ((x >= charts.LEFT) & (x <= charts.RIGHT) & (y >= charts.TOP) & (y <= charts.BOTTOM)).all()
        assert 2 <= len(chart.y_ticks) <= 8
    else:
        assert not ((np.abs(values) < 1e300) & (values > 0)).any()


@pytest.mark.parametrize("agent", ["near", "near-ps", "neat", "hyperneat"])
def test_the_drawn_links_are_the_ones_that_act(agent):
    spec = plain_spec(inputs=3, actions=raw_outputs(2))
    network = drifted(started(agent, spec, population=6), 8).ask().member(1)
    sensors, hidden, links = network.policy_kind.wiring(network.weights[0], 3, 2)
    assert 0 <= links[:, :2].min() <= links[:, :2].max() < len(sensors) + hidden + 2
    assert links[:, 1].min() >= len(sensors)
    assert set(links[:, 2]) <= {*network.weights[0], 0.99, -0.99}
    if agent.startswith("near"):  # on its first step an echo state network is two layers
        matrix, seen = (
            np.zeros((len(sensors) + hidden + 2,) * 2),
            np.array([0.3, -0.2, 0.5, 0, 0, 0, 1])[: len(sensors)],
        )
        matrix[links[:, 1].astype(int), links[:, 0].astype(int)] = links[:, 2]
        state = np.tanh(matrix[len(sensors) : -2, : len(sensors)] @ seen)
        np.testing.assert_allclose(Policy(network, spec).act(seen[:3]), matrix[-2:, :-2] @ np.append(seen, state))
