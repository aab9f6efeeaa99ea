"""The absolute risk that was observed at each predicted risk, where another event competes.

Each subject counts as 1 if the event came by the time in question, and as 0 if it did not or no longer can. Where that
is unknown, a Cox model for each cause gives its chance. These shares are then regressed on the prediction. Without
covariates their mean is the Aalen-Johansen estimate. One Cox model would not do: with the competing event censored it
overstates the risk, and the hazards of an absolute risk are seldom proportional.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import exp1

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.metrics.curves import along_lines
from survtrack.stats.stabilised import Stabilised, stabilised_maximum
from survtrack.study.calibration.observed_risk import Basis, FollowUp, cloglog, from_cloglog

_POINTS = 40
_LEAST_CHANCE = 1e-12
_WIDEST_INDEX = 30.0


@dataclass(frozen=True, eq=False)
class AbsoluteRisk:
    """`coefficients` are those of the basis and then the intercept. `slope` is NaN where the data cannot fix it."""

    basis: Basis
    centre: Floats
    coefficients: Floats
    slope: float

    @classmethod
    def fit(cls, follow_up: FollowUp, time: float, basis: Basis) -> Self:
        shares = _shares_by(follow_up, time, basis)
        columns = basis.features(follow_up.index).values
        centre = columns.mean(axis=0)
        line = _regression((columns - centre)[:, :1], shares, follow_up.weights)
        slope = np.nan if basis.scale is None or line.penalised.any() else line.coefficients[0] / basis.scale
        curve = line if basis.knots is None else _regression(columns - centre, shares, follow_up.weights)
        return cls(basis, centre, curve.optimum.parameters, float(slope))

    def at(self, index: Floats) -> Floats:
        columns = self.basis.features(index).values - self.centre
        return from_cloglog(columns @ self.coefficients[:-1] + self.coefficients[-1])


class _Shares:
    """A quasi-likelihood whose gradient is X'w (share - risk), so that the mean risk is the mean share."""

    def __init__(self, shares: Floats, weights: Floats, columns: Floats) -> None:
        self.design = np.column_stack((columns, np.ones(len(shares))))
        self.shares = shares
        self.weights = weights
        self.start = np.append(np.zeros(columns.shape[1]), cloglog(np.average(shares, weights=weights)))

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        index = self.design @ parameters
        bounded = np.clip(index, -_WIDEST_INDEX, _WIDEST_INDEX)
        hazard = np.exp(bounded)
        area_under_risk = np.maximum(index, bounded) + exp1(hazard)
        value = self.weights @ (self.shares * index - area_under_risk)
        gradient = self.design.T @ (self.weights * (self.shares + np.expm1(-hazard)))
        information = (self.design.T * (self.weights * np.exp(bounded - hazard))) @ self.design
        return float(value), gradient, information

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(np.append(ridge, 0.0))


def _regression(columns: Floats, shares: Floats, weights: Floats) -> Stabilised[_Shares]:
    return stabilised_maximum(partial(_Shares, shares, weights), columns, 0.0, len(shares), weights.mean())


def _shares_by(follow_up: FollowUp, time: float, basis: Basis) -> Floats:
    """Each subject's chance of having had the event of interest by `time`, given what was seen of them."""
    y = follow_up.y
    if y.end is not None:
        return 1 - follow_up.cox(basis).spared(basis.features(follow_up.index), np.array([time]))[:, 0]
    shares = (y.right <= time).astype(float)
    is_unknown = ~y.of_any_cause.event & (y.left < time)
    if not is_unknown.any():
        return shares
    model = replace(follow_up, y=_cut_at(y, time)).cox(basis)
    features = basis.features(follow_up.index[is_unknown])
    last_seen = y.left[is_unknown, None]
    times = np.unique([*np.quantile(last_seen, np.linspace(0, 1, _POINTS), method="inverted_cdf"), time])
    curves = model.curves(features, times)
    free, spared = (along_lines(own, times, last_seen)[:, 0] for own in (curves.survival, curves.spared))
    shares[is_unknown] = np.clip((spared - curves.spared[:, -1]) / np.maximum(free, _LEAST_CHANCE), 0.0, 1.0)
    return shares


def _cut_at(y: Outcome, time: float) -> Outcome:
    """With follow-up ended at `time`, and every competing cause as one."""
    cause = np.where(y.left <= time, y.event + 2 * y.had_competing, 0)
    plain = Outcome.right_censored(np.minimum(y.left, time), cause == 1)
    return replace(plain, causes=("of interest", "competing"), competing=(cause == 2).astype(np.int64))
