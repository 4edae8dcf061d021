"""`Forecaster`: a series learner for arrays and pandas data, in the manner of scikit-learn."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import validate_call

from nearglue.agent_side.loading import load_agent
from nearglue.agent_side.series_search import SeriesSearch
from nearglue.arrays import Floats
from nearglue.contract import Seed, Threads
from nearglue.errors import NearglueError, unknown_name
from nearglue.files import read_packed, write_packed
from nearglue.series import SeriesLearner, SeriesRules, checked_series
from nearglue.series_champion import Prediction, SeriesChampion
from nearglue.settings import Settings, explained

if TYPE_CHECKING:
    from nearglue.agents.series.frames import Frame

FORMAT = 1
_USUAL_HORIZON = 24


class ForecasterError(NearglueError, ValueError):
    """scikit-learn's users catch a ValueError."""


@dataclass(eq=False)
class Forecaster:
    """Evolves a forecaster for each column of a series.

    `season` is a length in steps, a list of them, 1 for none, or None to find it. `horizon` is how far ahead the
    search tests its networks; `predict` may ask for any. `settings` are the agent's, as in {"max_units": 64}.
    """

    season: float | list[float] | None = None
    seed: int = 0
    horizon: int | None = None
    agent: str = "near"
    settings: Settings | None = None
    threads: int | None = None

    def fit(self, y: Any) -> Self:
        """`y` has shape [times] or [times, columns], oldest first, with NaN for gaps."""
        with _as_value_errors(), explained():
            seed, threads = _checked_numbers(seed=self.seed, threads=self.threads)
            learner = load_agent(self.agent, self.settings or {}).agent
            if not isinstance(learner, SeriesLearner):
                raise NearglueError(f"the agent {self.agent} only controls; near forecasts too")
            frame, values = _taken_apart(y)
            calendar = list(frame.timeline.seasons) if frame else []
            rules = SeriesRules(
                horizon=min(len(values) // 4, _USUAL_HORIZON) if self.horizon is None else self.horizon,
                seasons=calendar if self.season is None else np.ravel(self.season).tolist(),
            )
            with closing(SeriesSearch(learner, values, rules, seed, threads)) as search:
                for _ in range(search.generations):
                    if search.generation()["stop"]:
                        break
                champion = search.champion
        assert champion
        return self._adopt(champion, frame, np.ndim(y) == 1)

    def predict(self, horizon: int) -> Any:
        """The next values, shaped and typed like `y`. pandas data gets the future times as its index."""
        return self._dressed(self._predicted(horizon).forecast)

    def predict_interval(self, horizon: int) -> tuple[Any, Any]:
        """The lower and upper ends of 80% intervals."""
        _, lower, upper = self._predicted(horizon)
        return self._dressed(lower), self._dressed(upper)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which holds numbers and text but no code."""
        self._check_fitted()
        fitted = {"champion": self.champion_.to_message(), "frame": self._frame and self._frame.state()}
        parameters = self.get_params() | {"season": np.asarray(self.season).tolist()}
        write_packed(Path(path), {"format": FORMAT, "parameters": parameters, "flat": self._flat} | fitted)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with _as_value_errors():
            saved = read_packed(Path(path))
            try:
                if saved["format"] > FORMAT:
                    raise NearglueError(f"{path} has format {saved['format']}; upgrade nearglue to read it")
                frame = saved["frame"] and _frame_class().restored(saved["frame"])
                champion = SeriesChampion.from_message(saved["champion"])
                return cls(**saved["parameters"])._adopt(champion, frame, saved["flat"])
            except (LookupError, TypeError, ValueError) as error:
                raise NearglueError(f"{path} is no saved Forecaster, or is damaged: {error!r}") from None

    def get_params(self, deep: bool = True) -> Settings:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - self.get_params().keys():
            raise ForecasterError(str(unknown_name("parameter", name, self.get_params())))
        vars(self).update(parameters)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn itself calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _adopt(self, champion: SeriesChampion, frame: "Frame | None", flat: bool) -> Self:
        self.champion_, self._frame, self._flat = champion, frame, flat
        seasons = [model.seasons() for model in champion.models]
        self.seasons_ = seasons[0] if flat else seasons
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "champion_"):
            raise ForecasterError("this Forecaster is not fitted yet: call fit first")

    def _predicted(self, horizon: int) -> Prediction:
        self._check_fitted()
        with _as_value_errors():
            return self.champion_.predict(horizon)

    def _dressed(self, values: Floats) -> Any:
        values = values[:, 0] if self._flat else values
        return self._frame.dressed(values) if self._frame else values


def _taken_apart(y: Any) -> tuple["Frame | None", Floats]:
    pandas = sys.modules.get("pandas")  # its import is slow, and data cannot be of its types without it
    if pandas is None or not isinstance(y, pandas.Series | pandas.DataFrame):
        return None, checked_series(y)
    frame, values = _frame_class().taken_apart(y)
    return frame, checked_series(values, None if y.ndim == 1 else frame.names)


def _frame_class() -> type["Frame"]:
    from nearglue.agents.series.frames import Frame

    return Frame


@validate_call
def _checked_numbers(seed: Seed, threads: Threads | None) -> tuple[int, int | None]:
    return seed, threads


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except NearglueError as error:
        raise ForecasterError(str(error)) from None
