"""Proportional hazards on the full interval likelihood, with a spline for the baseline hazard."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.matrices import weighted_gram
from survtrack.stats.newton import newton_maximum
from survtrack.stats.spline_baseline import SplineBaseline, roughness, spline_knots


class SplineLikelihood:
    """A subject adds -A + f(D), where A is its cumulative hazard from entry to `left`.

    For an interval, D is its hazard within it and f(D) = log(1 - exp(-D)). For an exact event, D is the hazard
    rate and f = log. The parameters are the coefficients, then the logs of the spline's.
    """

    def __init__(self, x: Floats, y: Outcome, weights: Floats) -> None:
        self.x = x
        self.weights = weights
        self.event = y.event
        self.exact = y.exact[y.event]
        self.knots = spline_knots(y.midpoint[y.event], y.origin, y.follow_up)
        self.survived, self.within = _exposures(self.knots, y)
        exposure = y.midpoint - (0.0 if y.entry is None else y.entry)
        constant = np.log(weights[y.event].sum() / (weights @ exposure))
        self.start = np.append(np.zeros(x.shape[1]), np.full(self.within.shape[1], constant))

    def penalty(self, ridge: Floats) -> Floats:
        """Neighbouring log hazards differ by about 1 a priori, which keeps stretches without events finite."""
        return block_diag(np.diag(ridge), roughness(self.within.shape[1]))

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        beta, log_hazard = np.split(parameters, [self.x.shape[1]])
        scale = np.exp(self.x @ beta)[:, None] * np.exp(log_hazard)
        survived = self.survived * scale
        within = self.within * scale[self.event]
        d = within.sum(axis=1)
        own = self.weights[self.event]
        value = own @ np.log(np.where(self.exact, d, -np.expm1(-d))) - self.weights @ survived.sum(axis=1)
        slope = 1 / np.where(self.exact, d, np.expm1(d))
        bend = own * slope * (slope + ~self.exact)
        # Each spline term is exponential in the parameters, so one array gives first and second derivatives.
        terms = -self.weights[:, None] * survived
        terms[self.event] += (own * slope)[:, None] * within
        by_row = terms.sum(axis=1)
        by_term = terms.sum(axis=0)
        cross = self.x.T @ terms
        own_x = self.x[self.event]
        curvature = -by_row
        curvature[self.event] += bend * d * d
        cross = own_x.T @ (within * (bend * d)[:, None]) - cross
        of_terms = weighted_gram(within, bend) - np.diag(by_term)
        information = np.block([[weighted_gram(self.x, np.maximum(curvature, 0.0)), cross], [cross.T, of_terms]])
        return value, np.append(by_row @ self.x, by_term), information

    def baseline(self, parameters: Floats) -> SplineBaseline:
        return SplineBaseline(self.knots, np.exp(parameters[self.x.shape[1] :]))


@dataclass(frozen=True, eq=False)
class MarginalHazard:
    """The fitted baseline, with no columns. `covariance` is that of the logs of its coefficients."""

    baseline: SplineBaseline
    covariance: Floats

    @classmethod
    def fit(cls, y: Outcome, weights: Floats) -> Self:
        likelihood = SplineLikelihood(np.empty((len(y), 0)), y, weights)
        optimum = newton_maximum(likelihood, likelihood.start, likelihood.penalty(np.empty(0)))
        return cls(likelihood.baseline(optimum.parameters), optimum.covariance)

    def log_likelihoods(self, y: Outcome) -> Floats:
        survived, within = self._terms(y)
        hazard = within.sum(axis=1)
        logs = -survived.sum(axis=1)
        logs[y.event] += np.log(np.where(y.exact[y.event], hazard, -np.expm1(-hazard)))
        return logs

    def gradients(self, y: Outcome) -> Floats:
        survived, within = self._terms(y)
        hazard = within.sum(axis=1)
        gradients = -survived
        gradients[y.event] += within / np.where(y.exact[y.event], hazard, np.expm1(hazard))[:, None]
        return gradients

    def _terms(self, y: Outcome) -> tuple[Floats, Floats]:
        survived, within = _exposures(self.baseline.knots, y)
        return survived * self.baseline.coefficients, within * self.baseline.coefficients


def _exposures(knots: Floats, y: Outcome) -> tuple[Floats, Floats]:
    """Each B-spline's integral while a subject was event-free, and within each event's interval or at its time."""
    integral = SplineBaseline.basis(knots)
    seen = y[y.event]
    survived = integral(y.left) - (0.0 if y.entry is None else integral(y.entry))
    within = np.where(seen.exact[:, None], integral.rate(seen.left), integral(seen.right) - integral(seen.left))
    return survived, within
