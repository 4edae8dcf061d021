"""Decides whether a candidate has solved the task, and what it scores. All of it is played in float64."""

import math
from collections.abc import Callable

import numpy as np

from nearglue.agent_side.tally import mean_by_network
from nearglue.arrays import Flags, Floats
from nearglue.contract import TaskSpec
from nearglue.jobs import Outcome, check_job_size
from nearglue.protocol.connection import Message
from nearglue.seeds import Purpose, Seeds, episode_seeds

Candidate = Callable[[Seeds, int, Floats | None], Outcome]

_MARGIN = 3  # standard errors above the target, so that the independent score reaches it too


class Judge:
    def __init__(self, spec: TaskSpec, compiled: bool) -> None:
        self._seed, self._rules = spec.seed, spec.rules
        self._episodes = 1 if spec.rules.fixed_start else 10_000 if compiled else 100

    def passes_tests(self, candidate: Candidate, generation: int) -> bool:
        for test in self._rules.final_tests:
            starts = None if test.starts is None else np.array(test.starts)
            seeds = episode_seeds(self._seed, Purpose.VALIDATION, generation, (1, 1 if starts is None else len(starts)))
            returns = candidate(seeds, test.max_steps, starts).returns.reshape(-1, test.together).sum(axis=1)
            if (np.isfinite(returns) & (returns >= test.min_return)).sum() < test.passes:
                return False
        return True

    def reaches(self, candidate: Candidate, seen: float, target: float | None, generation: int) -> bool:
        """`seen` is the mean return so far. Only one that is at the target is worth new episodes."""
        if target is None or not seen >= target:
            return False
        seeds = episode_seeds(self._seed, Purpose.VALIDATION, generation, (1, self._episodes))
        return confirms(
            lambda part: candidate(seeds[:, part], self._rules.step_cap, None).returns[0], self._episodes, target
        )

    def looks_able(self, outcome: Outcome) -> Flags:
        """For each episode: did it last until the cap, or return what the first final test asks?"""
        first = self._rules.final_tests[0]
        return ~outcome.terminated | (outcome.returns >= first.min_return / first.together)

    def score(self, candidate: Candidate, episodes: int | None) -> Message:
        check_job_size(episodes or self._episodes)
        seeds = episode_seeds(self._seed, Purpose.SCORE, 0, (1, episodes or self._episodes))
        outcome = candidate(seeds, self._rules.step_cap, None)
        mean, error = _mean_and_error(outcome.returns[0])
        capped = ~outcome.terminated & (outcome.steps >= self._rules.step_cap)
        return {"score": mean, "error": error, "episodes": outcome.returns.size, "capped": int(capped.sum())}


def confirms(play: Callable[[slice], Floats], episodes: int, target: float) -> bool:
    """Is the mean return surely at the target? `play` returns those of some of at most `episodes` episodes.

    A clear case ends after a quarter or a half of them. Early looks need a wider margin (O'Brien and Fleming's
    boundary), so that together they are hardly easier to pass by luck than the last alone.
    """
    returns = np.zeros(0)
    for count in sorted({math.ceil(episodes / share) for share in (4, 2, 1)}):
        returns = np.append(returns, play(slice(len(returns), count)))
        mean, error = _mean_and_error(returns)
        if not mean >= target:
            return False
        if mean - _MARGIN * math.sqrt(episodes / count) * error >= target:
            return True
    return False


def _mean_and_error(returns: Floats) -> tuple[float, float]:
    mean, count = float(mean_by_network(returns[None])[0]), len(returns)
    if count == 1 or math.isnan(mean):
        return mean, 0.0
    return mean, float(returns.std(ddof=1) / math.sqrt(count))
