"""The paper's protocol for one run."""

import time
from dataclasses import dataclass

from nearglue.controller import Controller

TEST_EPISODES = 1000


@dataclass(frozen=True)
class Run:
    """`cp` is the best mean that a generation's best network reached on new episodes, and `gp` that network's
    mean on as many more. `curve` has that mean for each generation, and `champion` its row of the history.
    """

    seed: int
    cp: float
    gp: float
    solved: bool | None
    generations: int
    evaluations: int
    steps: int
    seconds: float
    champion: dict[str, float]
    curve: list[float]


def paper_run(controller: Controller, generations: int | None) -> Run:
    rules, rows = controller.spec.rules, []
    controller.warm_up()
    began = time.perf_counter()
    for _ in range(generations or controller.generations):
        row, stop = controller.generation()
        rows.append(row)
        if stop:
            break
    seconds, score = time.perf_counter() - began, controller.score(1 if rules.fixed_start else TEST_EPISODES)
    last = rows[-1]
    cp = last.get("champion", last["best"])
    return Run(
        seed=controller.spec.seed,
        cp=cp,
        gp=score.score,
        solved=score.solved,
        generations=len(rows),
        evaluations=int(last["evaluations"]),
        steps=int(last["steps"]),
        seconds=seconds,
        champion=last if score.solved else next((row for row in rows if row.get("challenger") == cp), last),
        curve=[] if rules.final_tests else [row.get("challenger", row["best"]) for row in rows],
    )
