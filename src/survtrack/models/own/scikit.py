"""Any scikit-survival estimator or pipeline, as a model."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, suggestion
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.adapter import AdaptedModel
from survtrack.models.own.identity import is_plain

_ROWS_AT_ONCE = 1000


class ScikitModel(AdaptedModel):
    """A scikit-survival estimator.

    Its parameters are this model's. It reads the prepared columns, as a data frame. If it gives no curves, or rows
    have weights, curves come from its scores in inner folds.
    """

    takes_intervals: ClassVar[bool] = False
    takes_entry: ClassVar[bool] = False
    is_slow: ClassVar[bool] = True
    holds_foreign_objects: ClassVar[bool] = True

    estimator: Any

    stored = Stored("estimator_", optional=["risk_centre_", "risk_scale_", "adapter_"])
    adapter_ = None  # type: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        theirs = {name: value for name, value in self.estimator.get_params().items() if is_plain(value)}
        return theirs | {"adapter_folds": self.adapter_folds, "random_state": self.random_state}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            self.assign(name, value)
        return self

    def assign(self, name: str, value: Any) -> None:
        if name not in self.get_params():
            raise InputError(f"There is no parameter {name!r}. {suggestion(name, list(self.get_params()))}")
        if name in self.stored_parameters():
            super().assign(name, value)
        else:
            self.estimator.set_params(**{name: value})

    def check_params(self) -> None:
        """The estimator checks its own as it is fitted."""
        self.checked("adapter_folds", self.adapter_folds)
        self.checked("random_state", self.random_state)

    def __sklearn_clone__(self) -> Self:
        estimator = clone(self.estimator)
        return type(self)(estimator=estimator, adapter_folds=self.adapter_folds, random_state=self.random_state)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"ScikitModel({self.estimator!r})"

    def _fit(self, data: TrainingSet) -> None:
        self.adapter_ = None
        # Boosting takes weights, but leaves them out of its baseline hazard.
        if np.ptp(data.weights) or not self._fits_own_curves(data):
            super()._fit(data)

    def _fits_own_curves(self, data: TrainingSet) -> bool:
        if not hasattr(self.estimator, "predict_survival_function"):
            return False
        self._fit_scorer(data)
        try:
            self.estimator_.predict_survival_function(_frame(data.features[:1]))
        # It may have the method and still refuse, as boosting does unless its loss is Cox's.
        except AttributeError, ValueError:
            return False
        return True

    def _fit_scorer(self, data: TrainingSet) -> None:
        estimator = clone(self.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, self.random_state))
        y = np.empty(len(data), [("event", bool), ("time", float)])
        y["event"] = data.outcome.event
        y["time"] = data.outcome.left
        estimator.fit(_frame(data.features), y, **_weighting(estimator, data.weights))
        self.estimator_ = estimator

    def _risk(self, features: Features) -> Floats:
        if not len(features):
            return np.empty(0)
        predicted = np.asarray(self.estimator_.predict(_frame(features)), float).reshape(len(features))
        # This is how scikit-survival marks an estimator that predicts a time.
        is_risk = getattr(_last_step(self.estimator_)[1], "_predict_risk_score", True)
        return predicted if is_risk else -predicted

    def _survival(self, features: Features, times: Floats) -> Floats:
        if self.adapter_ is not None:
            return super()._survival(features, times)
        survival = np.empty((len(features), len(times)))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            curves = self.estimator_.predict_survival_function(_frame(features[start : start + _ROWS_AT_ONCE]))
            for row, curve in enumerate(curves, start):
                # Called as a function, a curve would refuse late times, and give its first step for early ones.
                levels = np.append(1.0, curve.a * curve.y + curve.b)
                survival[row] = levels[np.searchsorted(curve.x, times, side="right")]
        return np.clip(survival, 0.0, 1.0)


def _frame(features: Features) -> pd.DataFrame:
    return pd.DataFrame(features.values, columns=features.names.tolist(), copy=True)


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of its parameters, and the step that predicts."""
    from sklearn.pipeline import Pipeline

    if not isinstance(estimator, Pipeline):
        return "", getattr(estimator, "best_estimator_", estimator)
    name, step = estimator.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _weighting(estimator: Any, weights: Floats) -> dict[str, Floats]:
    if np.ptp(weights) == 0:
        return {}
    prefix, last = _last_step(estimator)
    if not has_fit_parameter(last, "sample_weight"):
        raise InputError(f"{type(last).__name__} does not take weights. Use a model that does, or leave them out.")
    return {f"{prefix}sample_weight": weights}
