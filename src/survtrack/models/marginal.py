"""The model that every other must beat."""

from typing import ClassVar

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.curve import SurvivalCurve
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.binned_outcome import has_smooth_marginal
from survtrack.models.base import SurvivalModel
from survtrack.stats.illness.no_covariates import NO_COLUMNS, without_covariates
from survtrack.stats.incidence import aalen_johansen
from survtrack.stats.kaplan_meier import kaplan_meier
from survtrack.stats.spline_likelihood import MarginalHazard

_POINTS = 101


class KaplanMeier(SurvivalModel):
    """No covariates: Kaplan-Meier, Aalen-Johansen, or with intervals or delayed entry a spline hazard."""

    needs_columns: ClassVar[bool] = False
    learns_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    stored = Stored(optional=["curve_", "incidence_", "transitions_"])

    def holds_training_rows(self) -> bool:
        return False

    def used_whole_budget(self) -> bool:
        return False

    def used_columns(self, names: Array) -> Flags:
        return np.zeros(len(names), bool)

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        if y.end is not None:
            self.transitions_ = without_covariates(y, data.weights).transitions
            return
        if y.competing is not None:
            self._fit_causes(data)
            return
        self.curve_ = _smooth_curve(y, data.weights) if has_smooth_marginal(y) else kaplan_meier(y, data.weights)

    def _fit_causes(self, data: TrainingSet) -> None:
        y = data.outcome
        if has_smooth_marginal(y):
            self._fit_each_cause(data)
        else:
            self.incidence_ = aalen_johansen(y, data.weights)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        each = (
            self.transitions_.incidences(NO_COLUMNS, times)
            if self.is_illness_death_
            else self.incidence_.of_each(times)
        )
        return np.tile(each, (len(features), 1, 1))

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        return np.tile(self.transitions_.cumulative_hazard(2, NO_COLUMNS, times), (len(features), 1))

    def _risk(self, features: Features) -> Floats:
        return np.zeros(len(features))

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.tile(self.curve_.survival(times), (len(features), 1))

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return np.tile(self.curve_.rmst(taus), (len(features), 1))


def _smooth_curve(y: Outcome, weights: Floats) -> SurvivalCurve:
    """Cox's spline baseline, with no columns."""
    hazard = MarginalHazard.fit(y, weights / weights.mean()).baseline
    # Points follow the knots, which lie where the events do.
    knots = np.unique(hazard.knots)
    times = np.interp(np.linspace(0, len(knots) - 1, _POINTS), np.arange(len(knots)), knots)
    return SurvivalCurve(times[:-1], times[1:], np.exp(-hazard(times[1:])))
