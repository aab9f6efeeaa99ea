"""How much each subject counts as a case, and as a control, at a given time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import since_entry
from survtrack.metrics.censoring import Censoring
from survtrack.metrics.shares import Shares


@dataclass(frozen=True, eq=False)
class Status:
    """(n, len(times)) weights of having had the event by each time, and of not having had it."""

    case: Floats
    control: Floats

    def weighted(self, weights: Floats) -> Status:
        return Status(self.case * weights[:, None], self.control * weights[:, None])

    def __getitem__(self, rows: Any) -> Status:
        return Status(self.case[rows], self.control[rows])


@dataclass(frozen=True, eq=False)
class TimedStatus(Status):
    """A whole cohort's. The steps say where in `censoring` each weight was read.

    A subject that `is_settled`, as by a competing event, has its weight as a control read where a case's would be.
    """

    censoring: Censoring
    shares: Shares
    case_steps: Integers
    control_steps: Integers
    is_settled: Flags

    def influence(self, rows: Integers, by_case: Floats, by_control: Floats) -> Floats:
        """On a score with these derivatives by the logarithms of the rows' case and control weights."""
        case_steps = np.minimum(self.case_steps[rows, None], self.control_steps)
        by_settled = by_control * self.is_settled[rows, None]
        through_events = self.censoring.influence(case_steps, by_case + by_settled)
        through_controls = self.censoring.influence(self.control_steps, (by_control - by_settled).sum(axis=0))
        return through_events + through_controls + self.shares.influence(rows, by_case, by_control)


def status_at(y: Outcome, times: Floats, weights: Floats | None = None) -> TimedStatus:
    """Inverse-censoring weights. An event whose interval straddles a time is shared out by a smooth hazard.

    Both come from `y`, under its sampling `weights`, and never from the model that is being scored.
    """
    require_observed_from_zero(y, "A score at fixed times")
    weights = np.ones(len(y)) if weights is None else weights
    if y.end is not None:
        return _status_of_illness(y, times, weights)
    censoring = Censoring(y, weights)
    before = censoring.steps_before(times)
    through = censoring.steps_through(times)
    # Where follow-up was cut at a time, those who reached it are known to be event-free through it.
    is_cut = censoring.followed[through] < censoring.followed[before] / 2
    control_steps = np.where(is_cut, before, through)
    followed = censoring.followed[control_steps]
    shares = Shares(y, times, weights)
    case = shares.values
    is_later = np.where(is_cut, y.left[:, None] >= times, y.left[:, None] > times)
    control = np.where(y.event[:, None], 1 - case, is_later)
    if not followed.all():
        raise UndefinedScoreError(f"nobody is followed beyond time {times[followed == 0].min():g}")
    case_steps = censoring.steps_before(y.midpoint)
    until_event = np.maximum(censoring.followed[case_steps, None], followed)
    # After a competing event, a subject is known to be a control for good.
    control = np.where(y.had_competing[:, None], 1 / until_event, control / followed)
    return TimedStatus(case / until_event, control, censoring, shares, case_steps, control_steps, y.had_competing)


def status_since_entry(y: Outcome, times: Floats, weights: Floats) -> TimedStatus:
    """As `status_at`, at times that count from each subject's entry."""
    return status_at(since_entry(y), times, weights) if y.end is None else _status_of_illness(y, times, weights)


def _status_of_illness(y: Outcome, times: Floats, weights: Floats) -> TimedStatus:
    """Those who are followed to a time, a diagnosis or death stand in for those who were lost before.

    Each is a case by its chance of having fallen ill, under the model with no covariates on the outcome's own clock.
    """
    is_settled = y.event | y.died_undiagnosed
    followed = status_at(Outcome.right_censored(y.undiagnosed_until - y.entries, is_settled), times, weights)
    weight = followed.case + followed.control
    shares = Shares(y, y.entries[:, None] + times, weights)
    ill = shares.values
    return replace(followed, case=weight * ill, control=weight * (1 - ill), shares=shares, is_settled=is_settled)


def require_observed_from_zero(y: Outcome, score: str) -> None:
    if y.entry is not None:
        raise UndefinedScoreError(f"{score} does not handle delayed entry")
