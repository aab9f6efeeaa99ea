"""The absolute risk that was observed at each predicted risk, where hazards are not proportional.

Each subject's share of an event by the time in question is regressed on the prediction. Where causes compete, one
Cox model would not do: with the others censored it overstates the risk, and absolute risks are seldom proportional.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import exp1

from survtrack.core.arrays import Floats
from survtrack.stats.stabilised import Stabilised, stabilised_maximum
from survtrack.study.calibration.observed_risk import Basis, FollowUp, cloglog, from_cloglog

_WIDEST_INDEX = 30.0


@dataclass(frozen=True, eq=False)
class AbsoluteRisk:
    """`coefficients` are those of the basis and then the intercept. `slope` is NaN where the data cannot fix it."""

    basis: Basis
    centre: Floats
    coefficients: Floats
    slope: float

    @classmethod
    def fit(cls, follow_up: FollowUp, shares: Floats, basis: Basis) -> Self:
        columns = basis.features(follow_up.index).values
        centre = columns.mean(axis=0)
        line = _regression((columns - centre)[:, :1], shares, follow_up.weights)
        slope = np.nan if basis.scale is None or line.penalised.any() else line.coefficients[0] / basis.scale
        curve = line if basis.knots is None else _regression(columns - centre, shares, follow_up.weights)
        return cls(basis, centre, curve.optimum.parameters, float(slope))

    def at(self, index: Floats) -> Floats:
        columns = self.basis.features(index).values - self.centre
        return from_cloglog(columns @ self.coefficients[:-1] + self.coefficients[-1])


class _QuasiLikelihood:
    """Its gradient is X'w (share - risk), so that the mean risk is the mean share."""

    def __init__(self, shares: Floats, weights: Floats, columns: Floats) -> None:
        self.design = np.column_stack((columns, np.ones(len(shares))))
        self.shares = shares
        self.weights = weights
        self.start = np.append(np.zeros(columns.shape[1]), cloglog(np.average(shares, weights=weights, keepdims=True)))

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


def _regression(columns: Floats, shares: Floats, weights: Floats) -> Stabilised[_QuasiLikelihood]:
    return stabilised_maximum(partial(_QuasiLikelihood, shares, weights), columns, 0.0, len(shares), weights.mean())
