"""Times at which a cohort supports estimates: well inside its follow-up."""

import math
from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome

_STILL_OBSERVED = 10
_HORIZON_QUANTILE = 0.8
_THICK_QUANTILE = 0.9
_DEFAULT_TAUS = 3
_RISK_TIMES = 12


def last_sound_time(y: Outcome) -> float:
    """The latest time up to which ten subjects (a tenth, in a small cohort) are known to be event-free."""
    seen = _event_free_until(y)
    return float(np.sort(seen)[-min(_STILL_OBSERVED, math.ceil(len(seen) / 10))])


def thick_follow_up(y: Outcome) -> float:
    """The last sound time, or else the time that a tenth of subjects reach. Failing both, the end of follow-up."""
    if not y.left.any():
        return y.follow_up
    end = min(last_sound_time(y), float(np.quantile(_event_free_until(y), _THICK_QUANTILE, method="lower")))
    return end if end > y.origin else y.follow_up


def since_entry(y: Outcome) -> Outcome:
    """The same outcome, on a clock that starts at each subject's entry."""
    if y.entry is None:
        return y
    end = None if y.end is None else y.end - y.entry
    return replace(y, left=y.left - y.entry, right=y.right - y.entry, end=end, entry=None)


def default_horizon(y: Outcome) -> float:
    """The 80th percentile of the times up to which subjects are known to be event-free."""
    return rounded_down(float(np.quantile(_event_free_until(y), _HORIZON_QUANTILE, method="lower")))


def default_taus(y: Outcome, horizon: float | None = None) -> Floats:
    """Three evenly spaced RMST times, the last at the horizon."""
    return spaced_up_to(y.origin, default_horizon(y) if horizon is None else horizon)


def risk_times(y: Outcome) -> Floats:
    """Times that are spread as the events are. A model's risk may be its mean chance of the event over them."""
    return np.quantile(y.midpoint[y.event], np.linspace(0, 1, _RISK_TIMES + 1)[1:])


def spaced_up_to(start: float, end: float) -> Floats:
    earlier = np.linspace(start, end, _DEFAULT_TAUS + 1)[1:-1]
    return np.unique([*map(rounded_down, earlier), end])


def _event_free_until(y: Outcome) -> Floats:
    seen = y.left[y.left > 0]
    if not len(seen):
        raise InputError("No subject is known to be event-free after time 0. Check the outcome's columns.")
    return seen


def rounded_down(time: float) -> float:
    """Two significant digits read better in a table than a raw quantile."""
    digits = 1 - math.floor(math.log10(time))
    return round(math.floor(time * 10**digits + 1e-9) / 10**digits, digits)
