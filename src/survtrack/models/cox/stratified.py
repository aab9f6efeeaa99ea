"""Cox regression with a baseline hazard for each stratum."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from survtrack.core.arrays import Floats, row_dots
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Stored
from survtrack.core.times.horizons import risk_times
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.partial_likelihood import PartialLikelihood, StepBaseline
from survtrack.models.equation.equation import Equation, Predictor, Ratio
from survtrack.models.equation.uncertainty import HazardErrors, has_plain_errors
from survtrack.stats.stabilised import stabilised_maximum


class StratifiedLikelihood:
    """The sum of the partial likelihoods of the strata that have an event."""

    def __init__(self, x: Floats, y: Outcome, weights: Floats, strata: np.ndarray) -> None:
        members = {int(stratum): strata == stratum for stratum in np.unique(strata[y.event])}
        self.parts = {stratum: PartialLikelihood(x[rows], y[rows], weights[rows]) for stratum, rows in members.items()}
        self.start = np.zeros(x.shape[1])

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(ridge)

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        values, gradients, informations = zip(*(part(parameters) for part in self.parts.values()), strict=True)
        return sum(values), np.sum(gradients, axis=0), np.sum(informations, axis=0)


class StratifiedCox(SurvivalModel):
    """The last `n_strata` columns say which stratum a subject is in.

    One whose stratum is unknown has each one's share there, and so gets their mean baseline. Hazard ratios do not
    rank subjects of different strata, so the risk is the log of the mean cumulative hazard over the event times.
    """

    takes_intervals: ClassVar[bool] = False

    n_strata: PositiveInt = 1
    alpha: NonNegativeFloat = 0.0

    stored = Stored("scaled_coef_", "is_stabilised_", "covariance_", "baselines_", "uncertainties_", "risk_times_")

    def holds_training_rows(self) -> bool:
        return False

    def equation(self, columns: Features) -> Equation:
        predictor = Predictor(
            ratio=Ratio.HAZARD,
            intercept=0.0,
            coefficients=self.scaled_coef_,
            is_stabilised=self.is_stabilised_,
            covariance=self.covariance_,
            baseline=self._baselines,
            errors=None if self.covariance_ is None else self._errors,
        )
        return Equation.of_columns(columns, predictor)

    def _fit(self, data: TrainingSet) -> None:
        x, shares = self._split(data.features)
        y = data.outcome
        strata = shares.argmax(axis=1)
        self.scaled_coef_ = np.zeros(x.shape[1])
        self.is_stabilised_ = np.zeros(x.shape[1], bool)
        self.covariance_: Floats | None = np.zeros((0, 0)) if has_plain_errors(data) else None
        if x.shape[1]:
            found = stabilised_maximum(
                lambda columns: StratifiedLikelihood(columns, y, data.weights, strata),
                x,
                self.alpha,
                int(y.event.sum()),
                data.weights.mean(),
            )
            self.scaled_coef_ = found.coefficients
            self.is_stabilised_ = found.penalised
            self.covariance_ = None if found.is_wide or self.covariance_ is None else found.optimum.covariance
        parts = StratifiedLikelihood(x, y, data.weights, strata).parts
        self.baselines_ = [StepBaseline(np.empty(0), np.empty(0)) for _ in range(self.n_strata)]
        self.uncertainties_ = {}
        for stratum, part in parts.items():
            self.baselines_[stratum] = part.baseline(self.scaled_coef_)
            if self.covariance_ is not None:
                self.uncertainties_[stratum] = part.uncertainty(self.scaled_coef_)
        self.risk_times_ = risk_times(y)

    def _split(self, features: Features) -> tuple[Floats, Floats]:
        return features.values[:, : -self.n_strata], features.values[:, -self.n_strata :]

    def _baselines(self, times: Floats) -> Floats:
        return np.array([baseline(times) for baseline in self.baselines_])

    def _ratios(self, x: Floats) -> Floats:
        return np.exp(np.minimum(row_dots(x, self.scaled_coef_), 300.0))

    def _cumulative_hazard(self, features: Features, times: Floats) -> Floats:
        x, shares = self._split(features)
        return self._ratios(x)[:, None] * (shares @ self._baselines(times))

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(features, times))

    def _risk(self, features: Features) -> Floats:
        hazards = self._cumulative_hazard(features, self.risk_times_).mean(axis=1)
        return np.log(np.maximum(hazards, np.finfo(float).tiny))

    def _errors(self, features: Features, times: Floats) -> HazardErrors:
        assert self.covariance_ is not None
        x, shares = self._split(features)
        gradients = np.zeros((len(x), len(times), x.shape[1]))
        variances = np.zeros((len(x), len(times)))
        for stratum, uncertainty in self.uncertainties_.items():
            ratios = self._ratios(x) * shares[:, stratum]
            own = uncertainty.errors(x, ratios, self.baselines_[stratum](times), self.covariance_)
            gradients += own.gradients
            variances += own.variances
        return HazardErrors(self._cumulative_hazard(features, times), gradients, self.covariance_, variances)
