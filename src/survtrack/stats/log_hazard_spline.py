"""Royston and Parmar's model: the log cumulative hazard is a natural cubic spline in log time, plus x coef."""

import numpy as np
from scipy import interpolate

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable, Stored


class LogSplineBaseline(Storable):
    """A cumulative hazard whose log takes the values `levels` at the log times `knots`."""

    stored = Stored("knots", "levels")

    def __init__(self, knots: Floats, levels: Floats) -> None:
        self.knots = knots
        self.levels = levels

    def __call__(self, times: Floats) -> Floats:
        return np.exp(np.minimum(_basis(self.knots, times)[0] @ self.levels, 300.0)) * (times > 0)

    def is_rising(self) -> bool:
        """Nothing in the model's form keeps the hazard above zero between events."""
        slope = interpolate.CubicSpline(self.knots, self.levels, bc_type="natural").derivative()
        turns = slope.derivative().roots(extrapolate=False)
        return bool(slope(np.append(self.knots, turns[np.isfinite(turns)])).min() > 0)


def log_knots(y: Outcome, inner: int) -> Floats:
    """At the first and last log event times, and at even quantiles between."""
    knots = np.unique(np.quantile(np.log(_event_times(y)), np.linspace(0, 1, inner + 2)))
    return knots if len(knots) > 1 else knots + np.array([-1.0, 1.0])


class LogSplineLikelihood:
    """A subject adds H(entry) - H(left), and then log h for an exact event, or log(1 - exp(H(left) - H(right))).

    The parameters are the coefficients, then the spline's levels.
    """

    def __init__(self, x: Floats, y: Outcome, weights: Floats, knots: Floats) -> None:
        self.knots = knots
        self.weights = weights
        self.is_exact = y.exact & y.event
        self.is_interval = y.event & ~y.exact
        left = y.left.copy()
        left[self.is_exact] = _event_times(y)[self.is_exact[y.event]]
        self.left = _Hazards(x, knots, left)
        self.entry = None if y.entry is None else _Hazards(x, knots, y.entry)
        self.right = _Hazards(x[self.is_interval], knots, y.right[self.is_interval])
        self.slopes = np.pad(_basis(knots, left[self.is_exact])[1], ((0, 0), (x.shape[1], 0)))
        self.log_times = np.log(left[self.is_exact])
        exposure = weights @ (np.maximum(y.midpoint, left) - y.entries)
        self.start = np.append(np.zeros(x.shape[1]), knots + np.log(weights[y.event].sum() / exposure))

    def penalty(self, ridge: Floats) -> Floats:
        return np.diag(np.append(ridge, np.zeros(len(self.knots))))

    def baseline(self, parameters: Floats) -> LogSplineBaseline:
        return LogSplineBaseline(self.knots, parameters[-len(self.knots) :])

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        parts = [_sum_of_hazards(self.left.design, -self.weights * self.left(parameters))]
        if self.entry:
            parts.append(_sum_of_hazards(self.entry.design, self.weights * self.entry(parameters)))
        parts += [self._exact_events(parameters), self._intervals(parameters)]
        values, gradients, informations = zip(*parts, strict=True)
        return float(sum(values)), np.sum(gradients, axis=0), np.sum(informations, axis=0)

    def _exact_events(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """log h = log H + log(the spline's slope) - log t."""
        weights = self.weights[self.is_exact]
        design = self.left.design[self.is_exact]
        slope = self.slopes @ parameters
        value = float(weights @ (design @ parameters + np.log(slope) - self.log_times))
        return value, weights @ design + (weights / slope) @ self.slopes, _gram(self.slopes, weights / slope**2)

    def _intervals(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        weights = self.weights[self.is_interval]
        left_design = self.left.design[self.is_interval]
        left = self.left(parameters)[self.is_interval]
        right = self.right(parameters)
        odds = 1 / np.expm1(right - left)
        change = right[:, None] * self.right.design - left[:, None] * left_design
        bending = _gram(self.right.design, weights * odds * right) - _gram(left_design, weights * odds * left)
        information = _gram(change, weights * odds * (1 + odds)) - bending
        return float(weights @ np.log(-np.expm1(left - right))), (weights * odds) @ change, information


class _Hazards:
    """Each subject's cumulative hazard at a time of its own. Its log is linear in the parameters."""

    def __init__(self, x: Floats, knots: Floats, times: Floats) -> None:
        self.design = np.column_stack((x, _basis(knots, times)[0]))
        self.has_begun = times > 0

    def __call__(self, parameters: Floats) -> Floats:
        return np.exp(self.design @ parameters) * self.has_begun


def _sum_of_hazards(design: Floats, terms: Floats) -> tuple[float, Floats, Floats]:
    return terms.sum(), terms @ design, -_gram(design, terms)


def _gram(design: Floats, weights: Floats) -> Floats:
    """Weights may be negative."""
    return design.T @ (design * weights[:, None])


def _basis(knots: Floats, times: Floats) -> tuple[Floats, Floats]:
    """For each knot, the spline that is 1 there and 0 at the others, and its slope. Outside them it is straight."""
    spline = interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    logs = np.log(np.where(times > 0, times, np.exp(knots[0])))
    within = np.clip(logs, knots[0], knots[-1])
    slopes = spline(within, 1)
    return spline(within) + (logs - within)[:, None] * slopes, slopes


def _event_times(y: Outcome) -> Floats:
    """An event at time zero has no log time, so it is put halfway to the first time that is seen."""
    times = y.midpoint
    earliest = times[times > 0].min(initial=np.inf)
    return np.maximum(times[y.event], earliest / 2 if np.isfinite(earliest) else 1.0)
