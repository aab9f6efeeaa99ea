"""Columns that sum up each marker's past, by a scale and a mixed model that are learned from training rows."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.core.arrays import Array, Floats
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.errors import InputError
from survtrack.core.history import HISTORY, LANDMARK, Measurements, Past, Pasts, at_baseline
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.core.stored import Stored
from survtrack.core.training import Features
from survtrack.prepare.columns import as_frame, holds_numbers
from survtrack.prepare.mixed_model import MixedModel
from survtrack.prepare.preparer import Preparer

_LONG_TAIL = 1.0
_SINCE_VISIT = "time since last visit"


class HistoryPreparer(Preparer):
    """Prepares a landmark table. `history` says how much of each marker's past the model sees.

    With `baseline` or `last`, that is one value. With `all`, it is the last value, its age, the change since the first,
    and the level and slope by a mixed model. A positive marker with a long tail is summed up on the log scale.
    A marker is the source of all its columns, so that explanations take them together.
    """

    history: Literal["all", "last", "baseline"] = "all"

    stored = Stored("markers_", "measured_", "log_floors_", "mixed_models_", "aged_")

    def fit(self, X: Any, y: object = None, groups: Array | None = None) -> Self:
        frame = as_frame(X)
        self.markers_: list[str] = [name for name in frame if at_baseline(name) in frame]
        self.measured_: list[str] = pd.Index(self.markers_)[holds_numbers(frame[self.markers_])].tolist()
        self._learn(_pasts(frame, once_a_subject=True))
        self.aged_: list[str] = self._with_own_ages(frame) if self.history == "all" else []
        derived, sources = self._derived(frame)
        super().fit(pd.concat([frame.drop(columns=self._hidden()), derived], axis=1), groups=groups)
        self.columns_ = frame.columns.tolist()
        self.sources_ = np.array([sources.get(name, name) for name in self.sources_.tolist()], str)
        self.needed_ = list(dict.fromkeys(sources.get(name, name) for name in self.needed_))
        return self

    def transform(self, X: Any) -> Features:
        return super().transform(self._completed(as_frame(X, self.columns_)))

    def _plain_columns(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.columns_, *self.numeric_]) if name != HISTORY]

    def unscaled(self, frame: pd.DataFrame) -> Floats:
        return super().unscaled(self._completed(frame))

    def _completed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table that has been completed has no column of pasts, and one that a user made has no other either."""
        if HISTORY not in frame and not set(self.numeric_).difference(self.omics).difference(frame.columns):
            return frame
        return pd.concat([frame.drop(columns=HISTORY, errors="ignore"), self._derived(frame)[0]], axis=1)

    def _hidden(self) -> list[str]:
        """A number's first value is its last less its change. A category keeps both."""
        if self.history == "baseline":
            return [HISTORY, *self.markers_]
        return [HISTORY, *map(at_baseline, self.markers_ if self.history == "last" else self.measured_)]

    def _learn(self, pasts: Pasts) -> None:
        self.log_floors_: dict[str, float] = {}
        self.mixed_models_: dict[str, MixedModel] = {}
        for name in self.measured_:
            measured = pasts.measured(name)
            if len(np.unique(measured.rows)) < FEWEST_SUBJECTS or not np.ptp(measured.values):
                continue
            if _suits_logs(measured.values):
                # A round figure, which is nobody's own value.
                self.log_floors_[name] = float(10 ** np.floor(np.log10(measured.values.min() / 2)))
            if self.history == "all":
                scaled = self._on_its_scale(name, measured)
                # Every model of a study meets the same rows.
                key = fingerprint("mixed model", scaled.rows, scaled.times, scaled.values, scaled.count)
                self.mixed_models_[name] = memoised(key, partial(MixedModel.fit, scaled))

    def _with_own_ages(self, frame: pd.DataFrame) -> list[str]:
        """The markers that some visits lack. Of those that are always measured together, one stands for all."""
        pasts = _pasts(frame)
        patterns = {fingerprint(pasts.last_time()): ""}
        for name in self.markers_:
            patterns.setdefault(fingerprint(pasts.last_time(name)), name)
        return list(patterns.values())[1:]

    def _derived(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
        """The further columns, and the table's column that each belongs to."""
        pasts = _pasts(frame)
        landmark = frame[LANDMARK].to_numpy(float)
        columns: dict[tuple[str, str], Floats] = {}
        for name, floor in self.log_floors_.items():
            source = at_baseline(name) if self.history == "baseline" else name
            columns[f"log({source})", source] = np.log(np.maximum(frame[source].to_numpy(float), floor))
        if self.history == "all":
            columns[_SINCE_VISIT, LANDMARK] = landmark - pasts.last_time()
        for name in self.aged_:
            columns[f"time since {name}", name] = landmark - pasts.last_time(name)
        for name, model in self.mixed_models_.items():
            measured = self._on_its_scale(name, pasts.measured(name))
            label = f"log({name})" if name in self.log_floors_ else name
            level, slope = model.level_and_slope(measured, landmark)
            columns[f"change in {label}", name] = measured.change()
            columns[f"level of {label}", name] = level
            columns[f"slope of {label}", name] = slope
        derived = pd.DataFrame({name: values for (name, _), values in columns.items()}, frame.index)
        if taken := derived.columns.intersection(frame.columns).tolist():
            raise InputError(f"Column {taken[0]!r} has the name of one that is made from the visits. Rename it.")
        return derived, dict(columns.keys())

    def _on_its_scale(self, name: str, measured: Measurements) -> Measurements:
        if name not in self.log_floors_:
            return measured
        return replace(measured, values=np.log(np.maximum(measured.values, self.log_floors_[name])))


def _pasts(frame: pd.DataFrame, once_a_subject: bool = False) -> Pasts:
    if HISTORY not in frame or not isinstance(frame[HISTORY].iloc[0], Past):
        raise InputError(
            "This model predicts from a subject's visits up to a given time. Use `survtrack predict` with --given, "
            "or the model as MLflow serves it."
        )
    return Pasts.of(frame[HISTORY], once_a_subject)


def _suits_logs(values: Floats) -> bool:
    """Grades and flags, with their few values, have no tail to pull in."""
    if values.min() <= 0 or len(np.unique(values)) < 10:
        return False
    skew = stats.skew(values)
    return bool(skew > _LONG_TAIL and abs(stats.skew(np.log(values))) < skew)
