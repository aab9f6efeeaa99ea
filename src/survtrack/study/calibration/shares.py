"""Each subject's chance of having had the event of interest by some time, given what was seen of them.

It is 1 or 0 where that is known. Elsewhere it comes from Cox models on the prediction, so that censoring may depend on
the risk. Without covariates the mean share is the Aalen-Johansen estimate.
"""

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


def competing_shares(subjects: FollowUp, time: float, basis: Basis) -> Floats:
    y = subjects.y
    shares = (y.right <= time).astype(float)
    is_lost = ~y.of_any_cause.event & (y.left < time)
    if is_lost.any():
        model = replace(subjects, y=_cut_at(y, time)).cox(basis)
        curves = model.curves(basis.features(subjects.index[is_lost]), _through(y.left[is_lost], time))
        shares[is_lost] = _still_to_come(curves, y.left[is_lost])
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
    free, spared = (
        along_lines(own, curves.times, last_seen[:, None])[:, 0] for own in (curves.survival, curves.spared)
    )
    return np.clip((spared - curves.spared[:, -1]) / np.maximum(free, _LEAST_CHANCE), 0.0, 1.0)


def _cut_at(y: Outcome, time: float) -> Outcome:
    """With follow-up ended at `time`, and every competing cause as one."""
    is_seen = y.left <= time
    plain = Outcome.right_censored(np.minimum(y.left, time), y.event & is_seen)
    return replace(plain, causes=("of interest", "competing"), competing=(y.had_competing & is_seen).astype(np.int64))
