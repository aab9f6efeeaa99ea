"""The shapes that a transition's baseline hazard may take, with their derivatives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Storable
from survtrack.stats.illness.paths import Stays
from survtrack.stats.matrices import weighted_gram
from survtrack.stats.spline_baseline import SplineBaseline, roughness, spline_knots

# A log hazard is within about 10 of its crude value a priori, which keeps a transition without events finite.
_LEVEL_PENALTY = 0.01
# With fewer events, a Weibull shape is drawn towards 1.
_FEWEST_FOR_SHAPE = 5


class Terms(NamedTuple):
    """A baseline's cumulative hazard over each stay, its log rate at each move, and their gradients as columns.

    `curvature` sums their Hessians, given a factor for each stay and one for each move.
    """

    exposure: Floats
    exposure_slopes: Floats
    log_rate: Floats
    log_rate_slopes: Floats
    curvature: Callable[[Floats, Floats], Floats]


class Shape(Protocol):
    """A family of baselines. With all its parameters at 0, the hazard is constant at the crude rate."""

    penalty: Floats

    def along(self, stays: Stays) -> Callable[[Floats], Terms]: ...

    def baseline(self, parameters: Floats) -> Callable[[Floats], Floats]: ...


@dataclass(frozen=True, eq=False)
class Crude:
    """One transition as it was seen, with onsets at the middle of their gaps: its times, and its rate."""

    times: Floats
    rate: float
    start: float
    stop: float

    @classmethod
    def of_each(cls, y: Outcome, weights: Floats) -> list[Self]:
        end, died = y.deaths
        stop = y.follow_up if y.follow_up > y.origin else y.origin + 1
        well_until = np.where(y.event, y.midpoint, end)
        time_well = weights @ (well_until - y.entries) or stop - y.origin
        time_ill = weights @ (end - well_until) or time_well
        seen = [(y.event, well_until, time_well), (died & ~y.event, end, time_well), (died & y.event, end, time_ill)]
        half_event = weights.mean() / 2
        return [
            cls(times[moved], float((weights @ moved + half_event) / exposure), y.origin, stop)
            for moved, times, exposure in seen
        ]


class SplineShape:
    """A quadratic B-spline hazard, whose parameters are the logs of its coefficients."""

    def __init__(self, crude: Crude) -> None:
        self.knots = spline_knots(crude.times, crude.start, crude.stop)
        self.rate = crude.rate
        self.basis = SplineBaseline.basis(self.knots)
        size = len(self.basis.coefficients)
        self.penalty = roughness(size) + _LEVEL_PENALTY / size**2

    def along(self, stays: Stays) -> Callable[[Floats], Terms]:
        integrals = np.maximum(self.basis(stays.stop) - self.basis(stays.start), 0.0).T.copy()
        heights = self.basis.rate(stays.stop[stays.moved]).T.copy()

        def terms(parameters: Floats) -> Terms:
            coefficients = self.rate * np.exp(parameters)
            rates = coefficients @ heights
            parts = integrals * coefficients[:, None]
            shares = heights * coefficients[:, None] / rates

            def curvature(of_stays: Floats, of_moves: Floats) -> Floats:
                return np.diag(parts @ of_stays + shares @ of_moves) - weighted_gram(shares.T, of_moves)

            return Terms(coefficients @ integrals, parts, np.log(rates), shares, curvature)

        return terms

    def baseline(self, parameters: Floats) -> SplineBaseline:
        return SplineBaseline(self.knots, self.rate * np.exp(parameters))


@dataclass(frozen=True)
class WeibullBaseline(Storable):
    """The cumulative hazard (t / reference)^shape exp(log_level)."""

    shape: float
    reference: float
    log_level: float

    def __call__(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.exp(np.minimum(self.log_level + self.shape * np.log(times / self.reference), 300.0))


class WeibullShape:
    """The parameters are the log hazard at a typical time, and the log shape. Those two are nearly uncorrelated."""

    def __init__(self, crude: Crude) -> None:
        positive = crude.times[crude.times > 0]
        self.reference = float(np.median(positive)) if len(positive) else crude.stop
        self.earliest = positive.min(initial=crude.stop) / 2
        self.log_rate = np.log(crude.rate)
        self.penalty = np.diag([_LEVEL_PENALTY, 1.0]) * (len(np.unique(positive)) < _FEWEST_FOR_SHAPE)

    def along(self, stays: Stays) -> Callable[[Floats], Terms]:
        bounds = np.array([stays.start, stays.stop])
        # At time 0 the hazard is 0 or infinite, so a move then counts as one a little later.
        log_times = np.log(np.where(bounds > 0, bounds, self.earliest) / self.reference)
        signs = np.array([[-1.0], [1.0]]) * (bounds > 0)
        at_moves = log_times[1, stays.moved]

        def terms(parameters: Floats) -> Terms:
            fitted = self.baseline(parameters)
            powers = fitted.shape * log_times
            hazards = signs * np.exp(fitted.log_level + powers)
            exposure = hazards.sum(axis=0)
            by_shape = (hazards * (powers - 1)).sum(axis=0)
            rate_by_shape = fitted.shape * at_moves

            def curvature(of_stays: Floats, of_moves: Floats) -> Floats:
                twice = (hazards * ((powers - 1) ** 2 + powers)).sum(axis=0)
                cross = of_stays @ by_shape
                return np.array([[of_stays @ exposure, cross], [cross, of_stays @ twice + of_moves @ rate_by_shape]])

            log_rate = self.log_rate + parameters[0] + rate_by_shape - at_moves
            rate_slopes = np.array([np.ones(len(at_moves)), rate_by_shape])
            return Terms(exposure, np.array([exposure, by_shape]), log_rate, rate_slopes, curvature)

        return terms

    def baseline(self, parameters: Floats) -> WeibullBaseline:
        level, log_shape = parameters
        log_level = self.log_rate + level + np.log(self.reference) - log_shape
        return WeibullBaseline(float(np.exp(log_shape)), self.reference, float(log_level))


SHAPES: dict[str, Callable[[Crude], Shape]] = {"spline": SplineShape, "weibull": WeibullShape}


def shapes_for(y: Outcome, weights: Floats, name: str = "spline") -> list[Shape]:
    """One for each transition."""
    return [SHAPES[name](crude) for crude in Crude.of_each(y, weights)]
