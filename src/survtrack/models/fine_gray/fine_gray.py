"""A regression on the absolute risk of the event of interest."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar, cast

import numpy as np
from pydantic import NonNegativeFloat

from survtrack.core.arrays import Array, Flags, Floats, row_dots
from survtrack.core.causes import FEWEST_EVENTS_FOR_COLUMNS
from survtrack.core.outcome import Outcome
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.linear import ProportionalHazards
from survtrack.models.cox.partial_likelihood import StepBaseline
from survtrack.models.equation.equation import Predictor, Ratio
from survtrack.models.equation.uncertainty import HazardErrors, StepUncertainty, has_plain_errors
from survtrack.models.fine_gray.likelihood import LingeringSets, Scan, SubdistributionLikelihood
from survtrack.models.fine_gray.other_causes import competing_incidences
from survtrack.models.fine_gray.sandwich import score_variance
from survtrack.stats.kaplan_meier import RiskTable, risk_table
from survtrack.stats.stabilised import Stabilised, stabilised_maximum

_KNOTS_PER_STEP = 4
_LARGEST_LOG_RATIO = 300.0


class FineGray(ProportionalHazards):
    """Fine-Gray: proportional subdistribution hazards for the event of interest.

    `coef_` holds log subdistribution hazard ratios, which say how a column moves the absolute risk. Their sandwich
    errors allow for the estimated censoring weights, and for `groups`. `alpha` and `stabilised_` are as for `cox`.
    Each competing cause gets a cause-specific Cox model, whose risks are held within what the event leaves.
    """

    learns_causes: ClassVar[bool] = True
    takes_intervals: ClassVar[bool] = False
    takes_entry: ClassVar[bool] = False
    search_space: ClassVar[Mapping[str, Dimension]] = {"alpha": [0.0, 1.0, 10.0, 100.0, 1000.0]}

    alpha: NonNegativeFloat = 0.0

    stored = Stored(
        "log_likelihood_",
        "stabilised_",
        "standard_errors_",
        "competing_coef_",
        "competing_baselines_",
        optional=["covariance_", "uncertainty_"],
    )
    covariance_ = cast(Floats | None, None)
    uncertainty_ = cast(StepUncertainty | None, None)

    def used_columns(self, names: Array) -> Flags:
        return (self.scaled_coef_ != 0) | self.competing_coef_.any(axis=0)

    def _fit(self, data: TrainingSet) -> None:
        self._note_columns(data)
        order = np.argsort(data.outcome.left)
        x = data.features.values.take(order, axis=0)
        x -= self.centre_
        y = replace(data.outcome, index=None)[order]
        weights = data.weights[order]
        exits = risk_table(y.of_any_cause, weights)

        found, scan = self._maximum(x, y, weights, exits)
        self.scaled_coef_ = found.coefficients
        self.baseline_ = found.likelihood.baseline(scan)
        self.log_likelihood_ = found.optimum.log_likelihood
        self.stabilised_ = self.names_[found.penalised].tolist()
        self.standard_errors_: Floats | None = None
        self.covariance_ = self.uncertainty_ = None
        if not found.is_wide:
            groups = None if data.groups is None else data.groups[order]
            middle = score_variance(found.likelihood, scan, exits, ~y.of_any_cause.event, groups)
            bread = found.optimum.covariance
            covariance = bread @ middle @ bread
            self.standard_errors_ = np.sqrt(np.maximum(np.diag(covariance), 0.0)) / self.scales_
            if has_plain_errors(data):
                self.covariance_ = covariance
                self.uncertainty_ = found.likelihood.uncertainty(scan)

        places = range(1, len(y.causes or ()))
        others = [self._competing_cause(x, y.of_cause(place), weights, exits) for place in places]
        self.competing_coef_ = np.reshape([coefficients for coefficients, _ in others], (len(others), x.shape[1]))
        self.competing_baselines_ = [baseline for _, baseline in others]

    def _predictor(self) -> Predictor:
        return replace(
            super()._predictor(),
            ratio=Ratio.SUBDISTRIBUTION if self.causes_ else Ratio.HAZARD,
            is_stabilised=np.isin(self.names_, self.stabilised_),
            covariance=self.covariance_,
            errors=None if self.covariance_ is None else self._errors,
        )

    def _errors(self, features: Features, times: Floats) -> HazardErrors:
        assert self.covariance_ is not None
        assert self.uncertainty_ is not None
        x = features.values - self.centre_
        return self.uncertainty_.errors(x, self._ratios(features), self.baseline_(times), self.covariance_)

    def _maximum(
        self, x: Floats, y: Outcome, weights: Floats, exits: RiskTable
    ) -> tuple[Stabilised[SubdistributionLikelihood], Scan]:
        likelihood_of = partial(SubdistributionLikelihood, sets=LingeringSets.of(y, weights, exits))
        found = stabilised_maximum(likelihood_of, x, self.alpha, int(y.event.sum()), weights.mean())
        return found, found.likelihood.scan(found.optimum.parameters)

    def _competing_cause(self, x: Floats, y: Outcome, weights: Floats, exits: RiskTable) -> tuple[Floats, StepBaseline]:
        if y.event.sum() < FEWEST_EVENTS_FOR_COLUMNS:
            no_effects = np.zeros(x.shape[1])
            likelihood = SubdistributionLikelihood(x, LingeringSets.of(y, weights, exits))
            return no_effects, likelihood.baseline(likelihood.scan(no_effects))
        found, scan = self._maximum(x, y, weights, exits)
        return found.coefficients, found.likelihood.baseline(scan)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        # An event may fall on time 0, so the first step starts before it.
        steps = np.unique([-1.0, *self.knots_[::_KNOTS_PER_STEP], self.follow_up_])
        of_interest = -np.expm1(-self._cumulative_hazard(features, np.append(steps, times)))
        centred = features.values - self.centre_
        linear = np.column_stack([row_dots(centred, coefficients) for coefficients in self.competing_coef_])
        others = competing_incidences(
            np.ascontiguousarray(of_interest[:, : len(steps)]),
            np.exp(np.minimum(linear, _LARGEST_LOG_RATIO)),
            np.array([baseline(steps) for baseline in self.competing_baselines_]),
            np.array([baseline(times) for baseline in self.competing_baselines_]),
            np.searchsorted(steps, times, side="right") - 1,
        )
        return np.concatenate((of_interest[:, None, len(steps) :], others), axis=1)
