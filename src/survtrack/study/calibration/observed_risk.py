"""The risk that was observed at each predicted risk (Austin, Harrell and van Klaveren 2020).

Follow-up is censored at the time in question, and a Cox model is fitted to a restricted cubic spline of
log(-log(1 - predicted risk)).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.cox import Cox

_KNOT_QUANTILES = (0.1, 0.5, 0.9)
_EVENTS_FOR_SPLINE = 30
_EVENTS_FOR_LINE = 3
_RISK_FOR_ZERO = 1e-4
_EDGE = 1e-12
_LEAST_SPREAD = 1e-6


def cloglog(risk: Floats) -> Floats:
    """log(-log(1 - risk)). For a Cox model's risk, that is its prognostic index plus a constant."""
    return np.log(-np.log1p(-np.clip(risk, _EDGE, 1 - _EDGE)))


def from_cloglog(index: Floats) -> Floats:
    # An overflow is a risk of 1.
    with np.errstate(over="ignore"):
        return -np.expm1(-np.exp(index))


def risk_index(predicted: Floats) -> Floats:
    """`cloglog`, but a risk of exactly 0, as a forest can give, is not put so far out that it decides the fit."""
    lowest = predicted.min(where=predicted > 0, initial=_RISK_FOR_ZERO)
    return cloglog(np.maximum(predicted, lowest))


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


@dataclass(frozen=True, eq=False)
class Basis:
    """The Cox model's columns: none if the index is constant, else the index, and a cubic term if there are knots."""

    scale: float | None
    knots: Floats | None = None

    @classmethod
    def of(cls, index: Floats, weights: Floats, events: int) -> Self:
        """As flexible as the number of events, and of distinct predictions, allows."""
        scale = float(index.std())
        if scale < _LEAST_SPREAD or events < _EVENTS_FOR_LINE:
            return cls(None)
        knots = weighted_quantiles(index, weights, np.array(_KNOT_QUANTILES))
        if events < _EVENTS_FOR_SPLINE or np.diff(knots).min() < _LEAST_SPREAD:
            return cls(scale)
        return cls(scale, knots)

    @property
    def linear(self) -> Self:
        return replace(self, knots=None)

    def features(self, index: Floats) -> Features:
        if self.scale is None:
            return Features.numbered(np.empty((len(index), 0)))
        columns = [index] if self.knots is None else [index, _restricted_cubic(index, self.knots)]
        return Features.numbered(np.column_stack(columns) / self.scale)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Subjects' outcomes and weights, and the `risk_index` of what was predicted for them."""

    index: Floats
    y: Outcome
    weights: Floats

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.index[rows], self.y[rows], self.weights[rows])

    def cox(self, basis: Basis) -> Cox:
        if not self.y.event.any():
            raise UndefinedScoreError("no event is observed by then")
        return Cox().fit_prepared(TrainingSet(basis.features(self.index), self.y, self.weights))

    def seen_by(self, time: float, basis: Basis) -> Floats:
        """How much of each subject's seen event came by `time`."""
        y = self.y
        shares = (y.right <= time).astype(float)
        spans = y.event & (y.left < time) & (y.right > time)
        if spans.any():
            shares[spans] = _chance_by(self.cox(basis), basis.features(self.index[spans]), y[spans], time)
        return shares

    def censored_at(self, time: float, basis: Basis) -> Self:
        """An event whose interval spans `time` becomes two rows that share its weight: an event, and a survivor.

        Censoring it at its last visit would lose the event, and so understate the risk.
        """
        y = self.y
        share_by_then = self.seen_by(time, basis)
        events = replace(y, right=np.minimum(y.right, time))
        last_seen = np.where(y.event, time, np.minimum(y.left, time))
        survivors = replace(y, left=last_seen, right=np.full(len(y), np.inf))
        shares = np.append(share_by_then, 1 - share_by_then)
        both = type(self)(np.tile(self.index, 2), events.followed_by(survivors), np.tile(self.weights, 2) * shares)
        return both[shares > 0]


@dataclass(frozen=True, eq=False)
class ObservedRisk:
    """`slope` is the coefficient of the index alone, or NaN where the data cannot fix it."""

    time: float
    basis: Basis
    model: Cox
    slope: float

    @classmethod
    def fit(cls, follow_up: FollowUp, time: float, basis: Basis) -> Self:
        censored = follow_up.censored_at(time, basis)
        line = censored.cox(basis.linear)
        slope = np.nan if basis.scale is None or line.stabilised_ else line.coef_[0] / basis.scale
        return cls(time, basis, line if basis.knots is None else censored.cox(basis), float(slope))

    def at(self, index: Floats) -> Floats:
        return 1 - self.model.survival(self.basis.features(index), np.array([self.time]))[:, 0]


def _restricted_cubic(x: Floats, knots: Floats) -> Floats:
    """Harrell's term for three knots, which is linear beyond the outer two."""
    first, middle, last = knots
    cubes = np.maximum(x[:, None] - knots, 0.0) ** 3
    factors = np.array([last - middle, first - last, middle - first]) / (last - middle)
    return cubes @ factors / (last - first) ** 2


def _chance_by(model: Cox, features: Features, y: Outcome, time: float) -> Floats:
    """That each event came by `time`, given its interval, under a model of the whole follow-up."""
    if model.substitute_ is None:
        ratios = np.exp(model.predict(features))
        at_left, at_time, at_right = (ratios * model.baseline_(at) for at in (y.left, np.array([time]), y.right))
    else:
        # With no columns, everyone has the same curve.
        curve = model.survival(features[:1], np.concatenate((y.left, [time], y.right)))[0]
        at_left, at_time, at_right = np.split(-np.log(np.maximum(curve, _EDGE)), [len(y), len(y) + 1])
    by_then = -np.expm1(at_left - at_time)
    within = -np.expm1(at_left - at_right)
    return np.clip(by_then / np.maximum(within, _EDGE), 0.0, 1.0)
