"""What every model with a linear log hazard ratio shares."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, row_dots
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.equation.equation import Equation, Predictor, Ratio
from survtrack.models.forms import Attribution, LinearForm

COEFFICIENTS = TableSpec("coefficients", ["feature", "is_candidate", "coefficient"], per_subject=False)


class ProportionalHazards(SurvivalModel):
    """S(t | x) = exp(-baseline_(t) exp((x - centre_) scaled_coef_)), on the prepared columns."""

    is_log_linear: ClassVar[bool] = True
    is_plain_regression: ClassVar[bool] = True

    stored = Stored("names_", "is_candidate_", "centre_", "scales_", "baseline_", coef="scaled_coef_")

    @property
    def coef_(self) -> Floats:
        """For each of `names_`, the log hazard ratio for one of the user's units, or for that level."""
        return self.linear_form().coef

    def linear_form(self) -> LinearForm:
        return LinearForm(self.scaled_coef_, self.scales_, self.centre_, self.is_candidate_, self.baseline_)

    def equation(self, columns: Features) -> Equation:
        return Equation.of_columns(columns, self._predictor())

    def _predictor(self) -> Predictor:
        """On the prepared columns. A family that knows its errors adds them."""
        return Predictor(
            ratio=Ratio.HAZARD,
            intercept=-float(self.centre_ @ self.scaled_coef_),
            coefficients=self.scaled_coef_,
            is_stabilised=np.zeros(len(self.names_), bool),
            baseline=self.baseline_,
        )

    def holds_training_rows(self) -> bool:
        return False

    def used_columns(self, names: Array) -> Flags:
        return self.scaled_coef_ != 0

    def records(self) -> Records:
        used = self.used_columns(self.names_)
        return COEFFICIENTS.record(
            feature=self.names_[used], is_candidate=self.is_candidate_[used], coefficient=self.scaled_coef_[used]
        )

    def exact_shap(self, features: Features, background: Floats, times: Floats | None) -> Attribution | None:
        if times is not None:
            return None
        mean = background.mean(axis=0)
        values = (features.values - mean) * self.scaled_coef_
        return Attribution(values[:, :, None], np.array([(mean - self.centre_) @ self.scaled_coef_]))

    def _note_columns(self, data: TrainingSet) -> None:
        """The first step of a family's `_fit`, which then sets the coefficients and the baseline."""
        features = data.features
        self.names_ = features.names
        self.is_candidate_ = features.is_candidate
        self.centre_ = features.values.mean(axis=0)
        self.scales_ = np.ones(len(features.names)) if features.scales is None else features.scales
        self.scaled_coef_: Floats = np.zeros(len(features.names))
        self.baseline_: Callable[[Floats], Floats] = np.zeros_like

    def _risk(self, features: Features) -> Floats:
        return row_dots(features.values - self.centre_, self.scaled_coef_)

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(features, times))

    def _cumulative_hazard(self, features: Features, times: Floats) -> Floats:
        return np.outer(self._ratios(features), self.baseline_(times))

    def _ratios(self, features: Features) -> Floats:
        return np.exp(np.minimum(self._risk(features), 300.0))
