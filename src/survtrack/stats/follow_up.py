"""How long subjects were followed, counted from their entry."""

import numpy as np

from survtrack.core.arrays import Flags, Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.kaplan_meier import kaplan_meier


def median_follow_up(y: Outcome) -> float | None:
    """By reverse Kaplan-Meier: an event hides how long its subject would have been followed. None if not reached."""
    times, is_cut_short = _exits(y)
    curve = kaplan_meier(Outcome.right_censored(times, ~is_cut_short))
    reached = curve.right[curve.after <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) and np.isfinite(reached[0]) else None


def mean_time_at_risk(y: Outcome) -> float:
    return float(np.mean(y.midpoint - y.entries))


def _exits(y: Outcome) -> tuple[Floats, Flags]:
    if y.end is not None:
        end, died = y.deaths
        return end - y.entries, died
    return y.undiagnosed_until - y.entries, y.event | y.had_competing
