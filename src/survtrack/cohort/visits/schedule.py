"""When predictions are made and how far ahead, and what becomes of the outcome at each such landmark."""

import math
from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import default_horizon, last_sound_time, rounded_down
from survtrack.core.times.units import DAYS_IN

_WINDOWS_IN_FOLLOW_UP = 3
_MOST_STEPS = 7
_FEWEST_EVENTS = 10


def is_at_risk(y: Outcome, landmark: float) -> Flags:
    """Under observation then and later, with no event found so far.

    Someone whose onset lies between the visits on either side is among them. To leave them out would take a look at
    the later visit, and would drop those at the highest risk.
    """
    return (y.entries <= landmark) & (y.undiagnosed_until > landmark)


def from_landmarks(y: Outcome, landmarks: Floats, window: float) -> Outcome:
    """The outcome of rows that are at risk, each on a clock that starts at its landmark.

    Exact times are censored at the window's end. Intervals are not: only those that lie wholly past the end could be,
    which would bias the fit.
    """
    end = None if y.end is None else y.end - landmarks
    own = replace(y, left=np.maximum(y.left - landmarks, 0.0), right=y.right - landmarks, end=end, entry=None)
    if y.has_intervals:
        return own
    is_later = y.left > landmarks + window
    competing = None if own.competing is None else np.where(is_later, 0, own.competing)
    left = np.minimum(own.left, window)
    return replace(own, left=left, right=np.where(y.event & ~is_later, left, np.inf), competing=competing)


def default_window(y: Outcome, landmarks: list[float]) -> float:
    """A third of the usual follow-up, or what the last landmark leaves of it."""
    usual = (default_horizon(y) - y.origin) / _WINDOWS_IN_FOLLOW_UP
    room = last_sound_time(y) - max(landmarks, default=y.origin)
    if min(usual, room) <= 0:
        raise InputError(f"Too few subjects are followed past {last_sound_time(y):g}. Give earlier --landmarks.")
    return _round_duration(min(usual, room), y.unit)


def default_landmarks(y: Outcome, window: float, last_visit: float) -> list[float]:
    """Evenly spaced, for as long as there are visits to learn from and events to score."""
    span = min(last_visit, max(default_horizon(y) - window, y.origin + window)) - y.origin
    step = _round_duration(2 * span / _MOST_STEPS, y.unit) if span > 0 else window
    first = math.ceil(y.origin / step)
    steps = [float(f"{step * number:.10g}") for number in range(first, first + int(max(span, 0) // step) + 1)]
    sound = [landmark for landmark in steps if not fault(y, landmark, window, _FEWEST_EVENTS)]
    if not sound:
        raise InputError(
            f"No landmark has {_FEWEST_EVENTS} events within a window of {window:g}, and subjects who are followed "
            "through it. Give --landmarks, or another --window."
        )
    return sound


def _round_duration(longest: float, unit: str | None) -> float:
    """The longest that is 1, 2, 3 or 5 times a power of ten: of years, if it is a year or more."""
    year = math.floor(DAYS_IN["years"] / DAYS_IN[unit] + 1e-9) if unit else math.inf
    base = year if longest >= year else 1
    power = base * 10.0 ** math.floor(math.log10(longest / base))
    multiple = max((step for step in (2, 3, 5) if step * power <= longest), default=1)
    return float(f"{multiple * power:.10g}")


def fault(y: Outcome, landmark: float, window: float, fewest_events: int = 1) -> str | None:
    """Why predictions at that landmark could not be scored, with a remedy."""
    at_risk = y[is_at_risk(y, landmark)]
    if not (at_risk.left > landmark).any():
        return f"Nobody is followed from landmark {landmark:g} on. Check --landmarks, and their unit."
    own = from_landmarks(at_risk, np.full(len(at_risk), landmark), window)
    if (limit := last_sound_time(own)) < window:
        return (
            f"Few subjects are followed for {window:g} after landmark {landmark:g}, so scores there are unsound. "
            f"Take it out of --landmarks, or keep --window at or below {rounded_down(limit):g}."
        )
    if (own.event & (own.left <= window)).sum() < fewest_events:
        return (
            f"No event falls within {window:g} of landmark {landmark:g}. Give other --landmarks or a longer --window."
        )
    return None
