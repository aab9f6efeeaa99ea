"""What every model with a linear log hazard ratio shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from survtrack.core.arrays import Floats, row_dots
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.step import Records


class ProportionalHazards(SurvivalModel):
    """S(t | x) = exp(-baseline_(t) exp((x - centre_) coef_)), on the prepared columns."""

    if TYPE_CHECKING:
        # Not parameters, so hidden from the dataclass that an estimator is.
        coef_: Floats = np.empty(0)
        baseline_: Callable[[Floats], Floats] = np.zeros_like

    def _note_columns(self, data: TrainingSet) -> None:
        self.centre_ = data.features.values.mean(axis=0)
        self.names_, self.is_candidate_ = data.features.names, data.features.is_candidate

    def holds_training_rows(self) -> bool:
        return False

    def records(self) -> Records:
        used = self.coef_ != 0
        return {
            "coefficients": {
                "feature": self.names_[used],
                "is_candidate": self.is_candidate_[used],
                "coefficient": self.coef_[used],
            }
        }

    def _risk(self, features: Features) -> Floats:
        return row_dots(features.values - self.centre_, self.coef_)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.exp(-np.outer(np.exp(np.minimum(self._risk(features), 300.0)), self.baseline_(times)))
