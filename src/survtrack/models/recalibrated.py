"""A fitted model, updated to another population."""

from typing import ClassVar, Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.cox import Cox
from survtrack.models.wrapper import Wrapper

_STEPS = 32
# A forest can predict no risk at all, whose logarithm would decide the fit.
_LEAST_HAZARD = 1e-5
_LEAST_SURVIVAL = 1e-12
_LEAST_SPREAD = 1e-6


class Recalibrated(Wrapper):
    """A Cox model on the logarithm of the cumulative hazard that `original_` predicts by `time_`.

    That is a new baseline, and one factor for all effects. Where events compete, each cause has such an index, and
    each cause's hazard is fitted to them all.
    """

    needs_columns: ClassVar[bool] = False
    learns_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    stored = Stored("original_", "time_", "varies_", "update_")

    @classmethod
    def of(cls, original: SurvivalModel, time: float, data: TrainingSet) -> Self:
        """`data` has the columns that the fitted `original` takes."""
        model = cls()
        model.original_ = original
        model.time_ = time
        return model.fit_prepared(data)

    def used_columns(self, names: Array) -> Flags:
        return self.original_.used_columns(names)

    def holds_training_rows(self) -> bool:
        return self.original_.holds_training_rows() or self.update_.holds_training_rows()

    def _fit(self, data: TrainingSet) -> None:
        self.original_: SurvivalModel
        self.time_: float
        logs = self._log_hazards(data.features)
        self.varies_ = logs.std(axis=0) > _LEAST_SPREAD
        indices = Features.numbered(logs[:, self.varies_])
        self.update_ = Cox().fit_prepared(TrainingSet(indices, data.outcome, data.weights, data.groups)).in_effect()

    def _handed_on(self, features: Features) -> Features:
        return Features.numbered(self._log_hazards(features)[:, self.varies_])

    def _log_hazards(self, features: Features) -> Floats:
        """(subjects, causes)."""
        if self.causes_:
            hazards = _cause_specific(self.original_.incidences(features, np.linspace(0, self.time_, _STEPS + 1)[1:]))
        else:
            hazards = self.original_.cumulative_hazard(features, np.array([self.time_]))
        return np.log(np.maximum(hazards, _LEAST_HAZARD))

    def _wrapped(self) -> SurvivalModel:
        return self.update_


def _cause_specific(incidences: Floats) -> Floats:
    """Each cause's cumulative hazard by the last time. A step's hazard is shared out as its events are."""
    survival = np.maximum(1 - incidences.sum(axis=1, keepdims=True), _LEAST_SURVIVAL)
    of_any_cause = np.diff(-np.log(survival), prepend=0.0)
    gains = np.diff(incidences, prepend=0.0)
    total = gains.sum(axis=1, keepdims=True)
    shares = np.divide(gains, total, out=np.zeros_like(gains), where=total > 0)
    return (shares * of_any_cause).sum(axis=2)
