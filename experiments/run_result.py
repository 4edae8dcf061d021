"""What a finished run reports."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearglue.experiments.run_folder import load_champion

if TYPE_CHECKING:
    from nearglue.policy import Policy
    from nearglue.series_champion import SeriesChampion


@dataclass(frozen=True)
class RunResult:
    """`docs/runs.md` defines each figure."""

    task: str
    agent: str
    seed: int
    generations: int
    evaluations: int
    episodes: int
    steps: int
    invalid: int
    seconds: float
    score: float
    score_error: float
    score_episodes: int
    solved: bool | None
    stop: str
    warnings: list[str]
    run_dir: Path

    def champion(self) -> "Policy | SeriesChampion":
        return load_champion(self.run_dir)

    def as_json(self) -> dict[str, Any]:
        return json_figures(asdict(self))


def json_figures(figures: dict[str, Any]) -> dict[str, Any]:
    """Paths become text, and numbers that are not finite become null."""
    plain = {name: str(x) if isinstance(x, Path) else x for name, x in figures.items()}
    return {name: None if isinstance(x, float) and not math.isfinite(x) else x for name, x in plain.items()}
