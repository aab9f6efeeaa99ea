"""`cox` and `weibull` for illness and death."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat
from scipy.special import ndtr, ndtri

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.causes import TRANSITIONS
from survtrack.core.stored import Stored
from survtrack.core.tables import Records
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.linear import COEFFICIENTS
from survtrack.models.illness.three_hazards import ThreeHazards
from survtrack.stats.illness.baselines import shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from survtrack.stats.stabilised import stabilised_maximum

# Each axis of a wide fit costs three parameters.
_MOST_AXES = 150


class IllnessRegression(ThreeHazards):
    """Proportional hazards for illness, for death without it and for death after it, each with its own coefficients.

    `alpha` and `stabilised_` are as in `Cox`. Arrays of coefficients are (transitions, columns).
    """

    needs_columns: ClassVar[bool] = False

    baseline: Literal["spline", "weibull"] = "spline"
    covariates: bool = True
    alpha: NonNegativeFloat = 0.0

    stored = Stored(
        "names_", "is_candidate_", "centre_", "scales_", "scaled_errors_", "log_likelihood_", "is_stabilised_"
    )

    @property
    def coef_(self) -> Floats:
        """Log hazard ratios for one of the user's units, or for that level."""
        return self.transitions_.coefficients / self.scales_

    @property
    def standard_errors_(self) -> Floats | None:
        """Those of `coef_`, unless the columns were too many for any."""
        return None if self.scaled_errors_ is None else self.scaled_errors_ / self.scales_

    @property
    def stabilised_(self) -> list[str]:
        return self.names_[self.is_stabilised_.any(axis=0)].tolist()

    def used_columns(self, names: Array) -> Flags:
        return np.full(len(names), self.covariates)

    def records(self) -> Records:
        """The coefficients of the illness."""
        return COEFFICIENTS.record(
            feature=self.names_, is_candidate=self.is_candidate_, coefficient=self.transitions_.coefficients[0]
        )

    def _transition_ratios(self) -> pd.DataFrame:
        coef = self.coef_.ravel()
        errors = np.full(len(coef), np.nan) if self.standard_errors_ is None else self.standard_errors_.ravel()
        margin = ndtri(0.975) * errors
        with np.errstate(over="ignore"):
            ratios = {"hazard_ratio": np.exp(coef), "low": np.exp(coef - margin), "high": np.exp(coef + margin)}
        terms = {"transition": np.repeat(TRANSITIONS, len(self.names_)), "feature": np.tile(self.names_, 3)}
        tests = {"p": 2 * ndtr(-np.abs(coef / errors)), "stabilised": self.is_stabilised_.ravel()}
        return pd.DataFrame(terms | {"coefficient": coef, "standard_error": errors} | ratios | tests)

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        features = self._used(data.features)
        self.names_ = features.names
        self.is_candidate_ = features.is_candidate
        self.centre_ = features.values.mean(axis=0)
        self.scales_ = np.ones(len(features.names)) if features.scales is None else features.scales
        shapes = shapes_for(y, data.weights, self.baseline)
        found = stabilised_maximum(
            lambda x: IllnessLikelihood(x, y, data.weights, shapes),
            self._design(data.features),
            self.alpha,
            int(y.event.sum()),
            data.weights.mean(),
            _MOST_AXES,
            predictors=3,
        )
        optimum = found.optimum
        coefficients = found.coefficients.reshape(3, -1)
        variances = np.diag(optimum.covariance)[: coefficients.size]
        self.scaled_errors_ = None if found.is_wide else np.sqrt(variances).reshape(3, -1)
        self.is_stabilised_ = found.penalised.reshape(3, -1)
        self.log_likelihood_ = optimum.log_likelihood
        self._keep(replace(found.likelihood.transitions(optimum.parameters), coefficients=coefficients), y)

    def _used(self, features: Features) -> Features:
        return features if self.covariates else features.select(slice(0))

    def _design(self, features: Features) -> Floats:
        return self._used(features).values - self.centre_
