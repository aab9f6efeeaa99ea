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
    """Inverse-censoring weights, or for interval data each status's chance under the NPMLE.

    Either comes from `reference`, by default `y` itself, and never from the model that is being scored.
    """
    require_observed_from_zero(y, "A score at fixed times")
    reference = y if reference is None else reference
    is_case = y.right[:, None] <= times
    is_control = y.left[:, None] > times
    if reference.has_intervals:
        curve = npmle(reference)
        at_left = np.where(y.left == 0, 1.0, curve.survival(y.left))[:, None]
        at_right = np.where(y.event, curve.survival(y.right), 0.0)[:, None]
        within = (curve.survival(times) - at_right) / np.maximum(at_left - at_right, 1e-12)
        control = np.where(is_case, 0.0, np.where(y.left[:, None] >= times, 1.0, np.clip(within, 0, 1)))
        return Status(1 - control, control)
    followed = censoring_curve(reference)
    beyond = followed.survival(times)
    if not beyond.all():
        raise UndefinedScoreError(f"nobody is followed beyond time {times[beyond == 0].min():g}")
    return Status(is_case / followed_until(followed, np.minimum(y.left, times.max()))[:, None], is_control / beyond)


def followed_until(censoring: SurvivalCurve, times: Floats) -> Floats:
    """G(t-): the chance of being followed up to each time, though perhaps no further."""
    chance = np.append(1.0, censoring.after)[np.searchsorted(censoring.right, times)]
    if not chance.all():
        raise UndefinedScoreError(f"nobody is followed up to time {times[chance == 0].min():g}")
    return chance


def require_observed_from_zero(y: Outcome, score: str) -> None:
    if y.entry is not None:
        raise UndefinedScoreError(f"{score} does not handle delayed entry")
