"""The model that every other must beat."""

from typing import ClassVar

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.stats.npmle import marginal_curve


class KaplanMeier(SurvivalModel):
    """No covariates: Kaplan-Meier, or the NPMLE for interval data."""

    needs_columns: ClassVar[bool] = False

    stored = Stored("curve_")

    def holds_training_rows(self) -> bool:
        return False

    def used_whole_budget(self) -> bool:
        return False

    def used_columns(self, names: Array) -> Flags:
        return np.zeros(len(names), bool)

    def _fit(self, data: TrainingSet) -> None:
        self.curve_ = marginal_curve(data.outcome, data.weights)

    def _risk(self, features: Features) -> Floats:
        return np.zeros(len(features))

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.tile(self.curve_.survival(times), (len(features), 1))

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return np.tile(self.curve_.rmst(taus), (len(features), 1))
