"""A series learner's generations: one search for each column, side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nearglue.agent_side.tally import Tally
from nearglue.arrays import Floats
from nearglue.blas import one_blas_thread
from nearglue.cores import usable_cores
from nearglue.errors import NearglueError
from nearglue.series import Column, SeriesLearner, SeriesRules, without_gaps
from nearglue.series_champion import SeriesChampion

Message = dict[str, Any]


class SeriesSearch:
    """`validate` scores a forecast of the part that the environment holds back."""

    def __init__(
        self,
        learner: SeriesLearner,
        training: Floats,
        rules: SeriesRules,
        seed: int,
        threads: int | None = None,
        validate: Callable[[Floats], float] = lambda forecast: np.nan,
    ) -> None:
        self._horizon, self._validate, self._tally = rules.horizon, validate, Tally()
        threads = threads or usable_cores()
        self._pool = ThreadPoolExecutor(threads)
        columns = [without_gaps(column) for column in training.T]
        each: Any = self._pool.map if threads > 1 else map
        with one_blas_thread():
            self._searches = [learner.search_series(Column(values, rules, seed, each)) for values, _ in columns]
        self._blanks, self._champions = [blanks for _, blanks in columns], np.full(len(columns), np.nan)
        self.generations = max(search.generations for search in self._searches)
        self.settings: Message = {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def warm_up(self) -> None:
        with one_blas_thread():
            self._searches[0].warm_up()

    def generation(self, target: float | None = None) -> Message:
        """A series has no `target`."""
        active = [index for index, search in enumerate(self._searches) if not search.converged]
        if not active:
            raise NearglueError("the search has converged, so it has no further generation")
        with one_blas_thread():
            trials = [self._searches[index].generation() for index in active]
        self._champions[active] = [trial.champion for trial in trials]
        errors, tally = np.concatenate([trial.errors for trial in trials]), self._tally
        tally.generation += 1
        tally.evaluations += len(errors)
        tally.steps += sum(trial.steps for trial in trials)
        row = tally.history_row(-errors)
        row |= {"best": -row["best"], "mean": -row["mean"], "champion": float(self._champions.mean())}
        row |= {name: max(trial.figures[name] for trial in trials) for name in trials[0].figures}
        return {"row": row, "stop": "converged" if all(search.converged for search in self._searches) else None}

    @property
    def champion(self) -> SeriesChampion | None:
        if not self._tally.generation:
            return None
        with one_blas_thread():
            return SeriesChampion([search.champion() for search in self._searches], self._blanks)

    def forecast(self, horizon: int) -> Message:
        if (champion := self.champion) is None:
            raise NearglueError("there is no champion yet: call generation first")
        return champion.predict(horizon)._asdict() | {"seasons": [model.seasons() for model in champion.models]}

    def score(self) -> Message:
        score = self._validate(self.forecast(self._horizon)["forecast"])
        return {"score": score, "error": 0.0, "episodes": 0, "capped": 0, "solved": None}

    def state(self) -> Message:
        searches = [search.state() for search in self._searches]
        return {"tally": vars(self._tally).copy(), "champions": self._champions.copy(), "columns": searches}

    def restore(self, state: Message) -> None:
        self._tally, self._champions = Tally(**state["tally"]), state["champions"]
        for search, saved in zip(self._searches, state["columns"], strict=True):
            search.restore(saved)
