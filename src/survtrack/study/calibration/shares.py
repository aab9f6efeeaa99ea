"""Each subject's chance of having had the event of interest by some time, given what was seen of them.

It is 1 or 0 where that is known. Elsewhere it comes from Cox models on the prediction, so that censoring may depend on
the risk. Without covariates the mean share is the Aalen-Johansen estimate.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.metrics.curves import Curves, along_lines
from survtrack.stats.illness.baselines import Shape, shapes_for
from survtrack.stats.illness.likelihood import IllnessLikelihood
from survtrack.stats.newton import Optimum
from survtrack.stats.stabilised import stabilised_maximum
from survtrack.study.calibration.observed_risk import Basis, FollowUp

_POINTS = 40
_LEAST_CHANCE = 1e-12
_LONGEST_STEP = 1.0
_EVENTS_FOR_PERIOD = 30


def event_shares(subjects: FollowUp, time: float, basis: Basis) -> Floats:
    y = subjects.y
    shares = subjects.seen_by(time, basis)
    is_lost = ~y.of_any_cause.event & (y.left < time)
    still_free = is_lost.astype(float)
    for start, stop in itertools.pairwise(_periods(y, time)):
        is_unseen = is_lost & (y.left < stop)
        if is_unseen.any():
            last_seen = np.maximum(y.left[is_unseen] - start, 0.0)
            model = _within(subjects, start, stop, basis).cox(basis)
            curves = model.curves(basis.features(subjects.index[is_unseen]), _through(last_seen, stop - start))
            shares[is_unseen] += still_free[is_unseen] * _still_to_come(curves, last_seen)
            still_free[is_unseen] *= curves.survival[:, -1] / _chance_at(curves.survival, curves.times, last_seen)
    return shares


@dataclass(frozen=True, eq=False)
class IllnessShares:
    """The illness-death Cox model of all subjects. A jackknife's refit is one Newton step away from it."""

    basis: Basis
    centre: Floats
    shapes: list[Shape]
    optimum: Optimum
    mean_gradient: Floats
    total_weight: float

    @classmethod
    def of(cls, everyone: FollowUp, basis: Basis) -> Self:
        y = everyone.y
        weights = everyone.weights
        columns = basis.features(everyone.index).values
        centre = columns.mean(axis=0)
        shapes = shapes_for(y, weights)
        found = stabilised_maximum(
            lambda x: IllnessLikelihood(x, y, weights, shapes), columns - centre, 0.0, len(y), 1.0, predictors=3
        )
        gradient = found.likelihood(found.optimum.parameters)[1]
        return cls(basis, centre, shapes, found.optimum, gradient / weights.sum(), weights.sum())

    def by(self, subjects: FollowUp, time: float) -> Floats:
        """An onset may lie before the last news, seen or not, or after it in someone who was then alive and well."""
        y = subjects.y
        x = self.basis.features(subjects.index).values - self.centre
        likelihood = IllnessLikelihood(x, y, subjects.weights, self.shapes)
        parameters = self._refitted(likelihood, subjects.weights.sum())
        shares = (y.right <= time).astype(float)
        until = np.minimum(y.undiagnosed_until, time)
        is_open = (y.left < until) & (shares == 0)
        if is_open.any():
            # The likelihood of the same history with a diagnosis by then, over that of the history itself.
            diagnosed = replace(y[is_open], right=until[is_open])
            part = IllnessLikelihood(x[is_open], diagnosed, subjects.weights[is_open], self.shapes).of_each(parameters)
            shares[is_open] = np.minimum(np.exp(part - likelihood.of_each(parameters)[is_open]), 1.0)
        is_lost = ~y.event & ~y.died_undiagnosed & (until < time)
        if is_lost.any():
            times = _through(until[is_lost], time)
            curves = Curves.of_causes(times, likelihood.transitions(parameters).incidences(x[is_lost], times))
            shares[is_lost] += (1 - shares[is_lost]) * _still_to_come(curves, until[is_lost])
        return shares

    def _refitted(self, likelihood: IllnessLikelihood, weight: float) -> Floats:
        pull = likelihood(self.optimum.parameters)[1] / weight - self.mean_gradient
        step = self.optimum.covariance @ pull * self.total_weight
        return self.optimum.parameters + step / max(np.abs(step).max() / _LONGEST_STEP, 1.0)


def _through(last_seen: Floats, time: float) -> Floats:
    return np.unique([*np.quantile(last_seen, np.linspace(0, 1, _POINTS), method="inverted_cdf"), time])


def _still_to_come(curves: Curves, last_seen: Floats) -> Floats:
    """The chance of the event of interest by the curves' last time, for someone event-free when last seen."""
    free, spared = (_chance_at(own, curves.times, last_seen) for own in (curves.survival, curves.spared))
    return np.clip((spared - curves.spared[:, -1]) / free, 0.0, 1.0)


def _chance_at(chances: Floats, times: Floats, own_times: Floats) -> Floats:
    return np.maximum(along_lines(chances, times, own_times[:, None])[:, 0], _LEAST_CHANCE)


def _periods(y: Outcome, time: float) -> list[float]:
    """Their edges. With enough exact events, the later half get a model of their own, as effects often fade."""
    events = y.left[y.event & (y.left <= time)]
    if y.has_intervals or not len(events):
        return [0.0, time]
    middle = float(np.median(events))
    is_enough = middle > 0 and (events > middle).sum() >= _EVENTS_FOR_PERIOD
    return [0.0, middle, time] if is_enough else [0.0, time]


def _within(subjects: FollowUp, start: float, stop: float, basis: Basis) -> FollowUp:
    """Follow-up in one period, counted from its start, with every competing cause as one."""
    if subjects.y.has_intervals:
        return subjects.censored_at(stop, basis)
    at_risk = subjects[subjects.y.left > start] if start else subjects
    y = at_risk.y
    is_seen = y.left <= stop
    cut = Outcome.right_censored(np.minimum(y.left, stop) - start, y.event & is_seen)
    if y.causes:
        cut = replace(cut, causes=("of interest", "competing"), competing=(y.had_competing & is_seen).astype(np.int64))
    return replace(at_risk, y=cut)
