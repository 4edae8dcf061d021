"""The Friedman test of NEAR against NEAT on ten tasks: as the paper made it, and with both on upright poles."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nearglue.experiments.studies import job_scheduling, mountain_car, poles
from nearglue.experiments.studies.findings import Findings, Table, estimate, panels, solved_count
from nearglue.experiments.studies.lab import Cell, Lab

AGENTS = "near-ps", "neat"
EVALUATIONS = 200_000  # the budget of near-ps on the poles, given to both
NEAT_POPULATION = 150


def friedman(costs: ArrayLike) -> tuple[list[float], float, float]:
    """The mean ranks, chi-squared and its p-value, from a row per task and a column per method."""
    ranks = stats.rankdata(costs, axis=1)
    tasks, methods = ranks.shape
    mean_ranks = ranks.mean(axis=0)
    chi_squared = 12 * tasks / (methods * (methods + 1)) * ((mean_ranks**2).sum() - methods * (methods + 1) ** 2 / 4)
    return mean_ranks.tolist(), float(chi_squared), float(stats.chi2.sf(chi_squared, methods - 1))


def study(lab: Lab) -> Findings:
    by_return = {
        task: [Cell(task, agent, 30) for agent in AGENTS] for task in (job_scheduling.TASK, *mountain_car.TASKS)
    }
    upright = {
        task: [
            Cell(task, "near-ps", poles.RUNS),
            Cell(task, "neat", poles.RUNS, generations=EVALUATIONS // NEAT_POPULATION),
        ]
        for task in poles.TABLE_5
    }
    hanging = {task: Cell(task, "near-ps", poles.RUNS, poles.PAPER_PHYSICS) for task in poles.TABLE_5}
    pairs = [*by_return.values(), *upright.values()]
    runs = lab.measure("friedman", [*(cell for pair in pairs for cell in pair), *hanging.values()])

    returns = {task: [estimate(runs[cell], "gp") for cell in pair] for task, pair in by_return.items()}
    counts = {task: [estimate(runs[cell], "evaluations") for cell in pair] for task, pair in upright.items()}
    return_costs = [[-one.mean for one in pair] for pair in returns.values()]
    quoted = [[estimate(runs[cell], "evaluations").mean, poles.QUOTED_NEAT[task]] for task, cell in hanging.items()]
    corrected = [[one.mean for one in pair] for pair in counts.values()]
    tests = {
        "As the paper: its pole physics for NEAR, quoted figures for NEAT": friedman(return_costs + quoted),
        "Corrected: both run here, on upright poles": friedman(return_costs + corrected),
    }

    means: list[list[object]] = [[task, "GP", *pair] for task, pair in returns.items()]
    for task, pair in upright.items():
        means.append(
            [task, "evaluations", *(f"{estimate(runs[c], 'evaluations')} ({solved_count(runs[c])})" for c in pair)]
        )
    rows = [["Published", 1.1, 1.9, 6.4, "under 0.025"]]
    rows += [
        [name, *(f"{rank:.2f}" for rank in ranks), f"{chi:.1f}", f"{p:.3f}"] for name, (ranks, chi, p) in tests.items()
    ]
    figure, (panel,) = panels(1)
    ratios = np.array([neat / near for near, neat in return_costs + corrected])
    panel.barh([*returns, *counts], ratios - 1, left=1)
    panel.set(xscale="log", xlabel="NEAT's cost / NEAR's (above 1, NEAR wins)")
    tables = [
        Table("NEAR against NEAT, with upright poles", ["Task", "Measure", *AGENTS], means),
        Table("Friedman test on the ten tasks", ["Comparison", "NEAR's rank", "NEAT's rank", "Chi-squared", "p"], rows),
    ]
    return Findings(tables, figure)
