"""Cox regression for every censoring type."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import NonNegativeFloat

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.models.equation.equation import Predictor
from survtrack.models.equation.uncertainty import HazardErrors, StepUncertainty, has_plain_errors, spline_errors
from survtrack.models.illness.regression import IllnessRegression
from survtrack.stats.spline_baseline import SplineBaseline
from survtrack.stats.spline_likelihood import SplineLikelihood
from survtrack.stats.stabilised import stabilised_maximum


class Cox(ProportionalHazards):
    """Proportional hazards: Efron's ties, or a spline baseline for interval data.

    The penalty is alpha |coef|^2 / 2 on the scaled columns. A coefficient that the data cannot fix, its column
    being collinear or separating, gets a weak penalty and is named in `stabilised_`. With no fewer columns
    than events, all are penalised so that the log hazard ratio has a prior variance of 1.

    For illness and death, each transition has its own spline and coefficients: see `transition_ratios`.
    """

    takes_illness_death: ClassVar[bool] = True
    search_space: ClassVar[Mapping[str, Dimension]] = {"alpha": [0.0, 1.0, 10.0, 100.0, 1000.0]}

    alpha: NonNegativeFloat = 0.0

    stored = Stored(
        "log_likelihood_", "stabilised_", optional=["covariance_", "uncertainty_"], standard_errors="scaled_errors_"
    )
    covariance_ = cast(Floats | None, None)
    uncertainty_ = cast(StepUncertainty | None, None)

    @property
    def coef_(self) -> Floats:
        if self.is_illness_death_:
            raise AttributeError("Each transition has its own coefficients. Call transition_ratios().")
        return super().coef_

    @property
    def standard_errors_(self) -> Floats | None:
        """Those of `coef_`, unless the columns were too many for any."""
        return None if self.scaled_errors_ is None else self.scaled_errors_ / self.scales_

    def _fit(self, data: TrainingSet) -> None:
        if self.is_illness_death_:
            self.substitute_ = IllnessRegression(alpha=self.alpha).fit_prepared(data)
            return
        self._note_columns(data)
        x = data.features.values - self.centre_
        family: Any = SplineLikelihood if data.outcome.has_intervals else PartialLikelihood
        events = int(data.outcome.event.sum())
        weight = data.weights.mean()
        found = stabilised_maximum(lambda x: family(x, data.outcome, data.weights), x, self.alpha, events, weight)
        self.scaled_coef_ = found.coefficients
        optimum = found.optimum
        self.scaled_errors_ = None if found.is_wide else np.sqrt(np.diag(optimum.covariance)[: x.shape[1]])
        self.log_likelihood_ = optimum.log_likelihood
        self.baseline_ = found.likelihood.baseline(optimum.parameters)
        self.stabilised_ = data.features.names[found.penalised].tolist()
        self.covariance_ = optimum.covariance if has_plain_errors(data) and not found.is_wide else None
        has_steps = self.covariance_ is not None and not data.outcome.has_intervals
        self.uncertainty_ = found.likelihood.uncertainty(optimum.parameters) if has_steps else None

    def _predictor(self) -> Predictor:
        predictor = replace(super()._predictor(), is_stabilised=np.isin(self.names_, self.stabilised_))
        if self.covariance_ is None:
            return predictor
        size = len(self.names_)
        return replace(predictor, covariance=self.covariance_[:size, :size], errors=self._errors)

    def _errors(self, features: Features, times: Floats) -> HazardErrors:
        assert self.covariance_ is not None
        x = features.values - self.centre_
        ratios = self._ratios(features)
        if self.uncertainty_ is None:
            return spline_errors(x, ratios, cast(SplineBaseline, self.baseline_), times, self.covariance_)
        return self.uncertainty_.errors(x, ratios, self.baseline_(times), self.covariance_)
