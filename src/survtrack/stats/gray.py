"""Gray's test of whether groups share one cumulative incidence of the event of interest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.stats.group_scores import GroupTest, coded_groups


def gray_test(y: Any, groups: ArrayLike, strata: ArrayLike | None = None, rho: float = 0.0) -> GroupTest:
    """Compare the risk of the event of interest among two or more groups, where other events compete (Gray, 1988).

    Args:
        y: An `Outcome` with competing risks.
        groups: A label for each subject.
        strata: A label for each subject. Groups are then compared within each stratum.
        rho: Each time is weighted by 1 less the pooled incidence, to this power. Above 0, early differences count more.

    Example:
        >>> outcome = st.Outcome.competing_risks([1, 2, 3, 4, 5, 6], [1, 1, 2, 2, 1, 0])
        >>> gray_test(outcome, list("aaabbb")).observed
        array([2., 1.])
    """
    outcome = as_outcome(y)
    if outcome.entry is not None:
        raise InputError("Gray's test does not take delayed entry. `log_rank` compares the cause-specific hazards.")
    if outcome.has_intervals or outcome.end is not None:
        raise InputError("Gray's test needs exact or right-censored times. `log_rank` takes intervals of one cause.")
    codes, labels = coded_groups(groups, len(outcome))
    layers = np.zeros(len(outcome), int) if strata is None else coded_groups(strata, len(outcome), "strata")[0]
    expected = np.zeros(len(labels))
    scores = np.zeros(len(labels))
    variance = np.zeros((len(labels), len(labels)))
    for layer in np.unique(layers):
        rows = layers == layer
        course = _Course.of(outcome[rows], codes[rows], len(labels))
        weight = course.time_weights(rho)
        own_expected = course.expected()
        expected += own_expected.sum(axis=1)
        scores += (course.events - own_expected) @ weight
        variance += course.variance(weight)
    observed = np.bincount(codes, outcome.event, len(labels)).astype(float)
    return GroupTest.of_scores(labels, observed, expected, scores, variance)


@dataclass(frozen=True, eq=False)
class _Course:
    """One stratum, as (groups, distinct times). `free` is the chance of no event up to and including each time."""

    at_risk: Floats
    events: Floats
    competing: Floats
    free: Floats

    @classmethod
    def of(cls, y: Outcome, codes: Integers, n_groups: int) -> Self:
        times, slot = np.unique(y.left, return_inverse=True)
        cells = codes * len(times) + slot

        def count(flags: Array) -> Floats:
            return np.bincount(cells, flags, n_groups * len(times)).reshape(n_groups, -1).astype(float)

        at_risk = count(np.ones(len(y)))[:, ::-1].cumsum(axis=1)[:, ::-1]
        events = count(y.event)
        competing = count(y.had_competing)
        return cls(at_risk, events, competing, np.cumprod(1 - _ratio(events + competing, at_risk), axis=1))

    @property
    def followed(self) -> Floats:
        """How many of a group would still be followed if no event ended follow-up: Y(t) / S(t-)."""
        return _ratio(self.at_risk, _just_before(self.free))

    @property
    def pooled_steps(self) -> Floats:
        """The steps of the incidence that all groups share under the null hypothesis."""
        return _ratio(self.events.sum(axis=0), self.followed.sum(axis=0))

    def time_weights(self, rho: float) -> Floats:
        spared = _just_before(1 - self.pooled_steps.cumsum())
        return np.power(spared, rho, out=np.full_like(spared, rho == 0), where=spared > 0)

    def expected(self) -> Floats:
        """Each time's events, shared out by the numbers followed who have not had the event of interest."""
        followed = self.followed
        incidence = _ratio(self.events, followed).cumsum(axis=1)
        exposed = followed * _just_before(1 - incidence)
        return self.events.sum(axis=0) * _ratio(exposed, exposed.sum(axis=0))

    def variance(self, weight: Floats) -> Floats:
        """Each group's events move the scores at once, and later through that group's estimated curves."""
        followed = self.followed
        everyone = followed.sum(axis=0)
        steps = self.pooled_steps
        spared = 1 - steps.cumsum()
        hazard = _ratio(steps, _just_before(spared))
        all_events = self.events.sum(axis=0)
        total = np.zeros((len(followed), len(followed)))
        for group, own in enumerate(followed):
            at_once = -weight * followed * _ratio(own, everyone)
            at_once[group] += weight * own
            so_far = (at_once * hazard).cumsum(axis=1)
            later = so_far[:, -1:] - so_far
            through_curves = later * _ratio(spared, self.free[group])

            of_event = at_once + later - through_curves
            pooled_at_risk = everyone * _just_before(self.free[group])
            event_noise = _ratio(steps, own) * _for_ties(all_events, pooled_at_risk)
            competing = self.competing[group]
            competing_noise = _ratio(competing, own**2) * _for_ties(competing, self.at_risk[group])
            total += (of_event * event_noise) @ of_event.T + (through_curves * competing_noise) @ through_curves.T
        return total


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _just_before(curves: Floats) -> Floats:
    """The left limits of curves that start at 1."""
    return np.insert(curves[..., :-1], 0, 1.0, axis=-1)


def _for_ties(events: Floats, at_risk: Floats) -> Floats:
    """Tied events are drawn without replacement, which shrinks their variance."""
    return np.clip(1 - _ratio(events - 1, at_risk - 1), 0.0, 1.0)
