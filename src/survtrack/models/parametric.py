"""Parametric models: covariates stretch or shrink time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.errors import InputError
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.times.classes import TimeClasses, class_probabilities
from survtrack.core.times.units import Duration
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.equation.equation import Equation, Predictor, Ratio
from survtrack.models.equation.uncertainty import HazardErrors, has_plain_errors
from survtrack.models.illness.regression import IllnessRegression
from survtrack.stats.parametric.distribution import Distribution
from survtrack.stats.parametric.families import FAMILIES
from survtrack.stats.parametric.fitting import Location, fit_family

_STEP = 1e-6

ESTIMATES = TableSpec("parametric_estimates", ["parameter", "estimate", "low", "high"], per_subject=False)


class ParametricModel(SurvivalModel):
    """A family by censored maximum likelihood, with log scale linear in the columns unless `covariates` is off.

    `alpha` and `stabilised_` are as in `Cox`. With `cuts`, a table of predictions has the class probabilities.
    """

    family: ClassVar[str]
    needs_columns: ClassVar[bool] = False
    is_plain_regression: ClassVar[bool] = True
    search_space: ClassVar[Mapping[str, Dimension]] = {"alpha": [0.0, 1.0, 10.0, 100.0, 1000.0]}

    covariates: bool = True
    alpha: NonNegativeFloat = 0.0
    cuts: tuple[Duration, ...] = ()

    stored = Stored("classes_", "names_", "fit_", "stabilised_", optional=["has_plain_errors_"])
    has_plain_errors_ = False

    def _fit(self, data: TrainingSet) -> None:
        self.classes_ = TimeClasses.of(self.cuts, data.outcome.unit)
        self.names_: list[str] = data.features.names.tolist() if self.covariates else []
        x = self._columns(data.features)
        self.fit_ = fit_family(self.family, data.outcome, x, data.weights, self._location(), self.alpha)
        self.stabilised_ = [name for name, loose in zip(self.names_, self.fit_.penalised, strict=True) if loose]
        self.has_plain_errors_ = has_plain_errors(data)

    def distribution(self, X: Any = None) -> Distribution:
        """Each subject's density, hazard, quantiles and so on. Without `X`, those at the columns' means."""
        if self.causes_:
            raise InputError("With several kinds of event there is no one distribution. Call predict_incidence.")
        return self.fit_.distribution(None if X is None else self._columns(self.prepare(X)))

    def equation(self, columns: Features) -> Equation | None:
        if not self.names_:
            return None
        fit = self.fit_
        covariance = fit.covariance if self.has_plain_errors_ else None
        predictor = Predictor(
            ratio=Ratio.TIME,
            intercept=fit.intercept - float(fit.centre @ fit.coefficients),
            coefficients=fit.coefficients,
            is_stabilised=fit.penalised,
            covariance=None if covariance is None else covariance[:-2, :-2],
            distribution=fit.distribution(),
            errors=None if covariance is None else self._errors,
        )
        return Equation.of_columns(columns, predictor)

    def _errors(self, features: Features, times: Floats) -> HazardErrors:
        fit = self.fit_
        assert fit.covariance is not None
        own = fit.distribution(features.values)
        hazards = own.cumulative_hazard(times)
        wider = replace(own, scale=own.scale * np.exp(_STEP))
        bent = replace(own, shape=FAMILIES[self.family].shape(fit.free_shape + _STEP))
        by_scale, by_shape = ((other.cumulative_hazard(times) - hazards) / _STEP for other in (wider, bent))
        by_columns = by_scale[:, :, None] * (features.values - fit.centre)[:, None, :]
        return HazardErrors(hazards, np.dstack((by_columns, by_scale, by_shape)), fit.covariance, 0 * hazards)

    def holds_training_rows(self) -> bool:
        return False

    def used_columns(self, names: Array) -> Flags:
        return np.full(len(names), self.covariates)

    def records(self) -> Records:
        estimates = self.fit_.estimates(self.names_)
        columns = {name: estimates[name].to_numpy(str if name == "parameter" else float) for name in estimates}
        return ESTIMATES.record(**columns)

    def extra_predictions(self, features: Features) -> dict[str, Floats]:
        if not self.cuts:
            return {}
        return self.classes_.columns(class_probabilities(self._survival(features, self.classes_.edges)))

    def _location(self) -> Location:
        return 0.0

    def _columns(self, features: Features) -> Floats:
        return features.values if self.covariates else np.empty((len(features), 0))

    def _risk(self, features: Features) -> Floats:
        return self.fit_.intercept - self.fit_.log_scale(self._columns(features))

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.distribution(features).survival(times)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return self.distribution(features).rmst(taus)


class Pareto(ParametricModel):
    """The generalised Pareto distribution, with covariates on the scale.

    `location` is a time before which no event happens, or "fit" for the three-parameter form.
    """

    family: ClassVar[str] = "pareto"

    location: Location = 0.0

    def _location(self) -> Location:
        return self.location


class Exponential(ParametricModel):
    """A constant hazard, with covariates on the scale."""

    family: ClassVar[str] = "exponential"


class Weibull(ParametricModel):
    """The Weibull distribution, with covariates on the scale.

    For illness and death, each transition has its own Weibull hazard and coefficients: see `transition_ratios`.
    """

    family: ClassVar[str] = "weibull"
    takes_illness_death: ClassVar[bool] = True

    def _fit(self, data: TrainingSet) -> None:
        if self.is_illness_death_:
            model = IllnessRegression(baseline="weibull", covariates=self.covariates, alpha=self.alpha)
            self.substitute_ = model.fit_prepared(data)
        else:
            super()._fit(data)


class LogNormal(ParametricModel):
    """The log-normal distribution, with covariates on the scale."""

    family: ClassVar[str] = "log_normal"


class LogLogistic(ParametricModel):
    """The log-logistic distribution, with covariates on the scale."""

    family: ClassVar[str] = "log_logistic"
