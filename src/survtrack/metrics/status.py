"""How much each subject counts as a case, and as a control, at a given time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.curve import SurvivalCurve
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.stats.kaplan_meier import censoring_curve
from survtrack.stats.npmle import npmle


@dataclass(frozen=True, eq=False)
class Status:
    """(n, len(times)) weights of having had the event by each time, and of not having had it."""

    case: Floats
    control: Floats

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.case[rows], self.control[rows])


def status_at(y: Outcome, times: Floats, reference: Outcome | None = None) -> Status:
    """Inverse-censoring weights. An event whose interval straddles a time is shared out by the NPMLE.

    Both come from `reference`, by default `y` itself, and never from the model that is being scored.
    """
    require_observed_from_zero(y, "A score at fixed times")
    reference = y if reference is None else reference
    case = (y.right[:, None] <= times).astype(float)
    if reference.has_intervals:
        rows, columns = np.nonzero(y.event[:, None] & (y.left[:, None] < times) & (case == 0))
        survival = npmle(reference).survival
        at_left = survival(y.left[rows])
        within = np.maximum(at_left - survival(y.right[rows]), 1e-12)
        case[rows, columns] = (at_left - survival(times[columns])) / within
    control = np.where(y.event[:, None], 1 - case, y.left[:, None] > times)
    followed = censoring_curve(Outcome.right_censored(reference.midpoint, reference.event))
    beyond = followed.survival(times)
    if not beyond.all():
        raise UndefinedScoreError(f"nobody is followed beyond time {times[beyond == 0].min():g}")
    until_event = followed_until(followed, np.minimum(y.midpoint, times.max()))
    return Status(case / np.maximum(until_event[:, None], beyond), control / beyond)


def followed_until(censoring: SurvivalCurve, times: Floats) -> Floats:
    """G(t-): the chance of being followed up to each time, though perhaps no further."""
    chance = np.append(1.0, censoring.after)[np.searchsorted(censoring.right, times)]
    if not chance.all():
        raise UndefinedScoreError(f"nobody is followed up to time {times[chance == 0].min():g}")
    return chance


def require_observed_from_zero(y: Outcome, score: str) -> None:
    if y.entry is not None:
        raise UndefinedScoreError(f"{score} does not handle delayed entry")
