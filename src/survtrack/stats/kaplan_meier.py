"""Kaplan-Meier curves of the event time and of the censoring time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from survtrack.core.arrays import Flags, Floats, Integers, as_weights
from survtrack.core.curve import SurvivalCurve
from survtrack.core.errors import InputError
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome, as_outcome


@dataclass(frozen=True, eq=False)
class RiskTable:
    """Weighted counts at each distinct exit time. `slot` is each subject's position in `times`."""

    times: Floats
    at_risk: Floats
    events: Floats
    censored: Floats
    slot: Integers


def risk_table(y: Outcome, weights: Floats | None = None) -> RiskTable:
    if y.has_intervals:
        raise InputError("Kaplan-Meier needs exact or right-censored times. Use npmle for interval data.")
    weights = np.ones(len(y)) if weights is None else weights
    times, events, censored, slot = _tally(y.left, y.event, weights, np.argsort(y.left))
    at_risk = np.cumsum((events + censored)[::-1])[::-1].copy()
    if y.entry is not None:
        first_slot = np.searchsorted(times, y.at_risk_after, side="right")
        at_risk -= np.cumsum(np.bincount(first_slot, weights, len(times) + 1)[::-1])[::-1][1:]
    return RiskTable(times, at_risk, events, censored, slot)


def kaplan_meier(y: Any, sample_weight: ArrayLike | None = None) -> SurvivalCurve:
    """The product-limit estimate, with delayed entry if the outcome has it. It is of being free of every event.

    Args:
        y: A right-censored `Outcome`, or scikit-survival's structured array.
        sample_weight: A weight for each subject.

    Example:
        >>> st.kaplan_meier(y).survival([365, 1825]).round(3)
        array([0.916, 0.492])
    """
    outcome = as_outcome(y).of_any_cause
    table = risk_table(outcome, as_weights(sample_weight, len(outcome)))
    return _product_limit(table.times, table.events, table.at_risk)


def confidence_band(y: Outcome, times: Floats, level: float = 0.95) -> tuple[Floats, Floats]:
    """Pointwise limits for S(t): Greenwood's variance on the log(-log S) scale. NaN once the curve reaches 0.

    The NPMLE of interval data has no such limits, and gets NaN throughout.
    """
    if y.has_intervals:
        return np.full(len(times), np.nan), np.full(len(times), np.nan)
    table = risk_table(y)
    steps = table.events > 0
    events = table.events[steps]
    at_risk = table.at_risk[steps]
    passed = np.searchsorted(table.times[steps], times, side="right")
    with np.errstate(divide="ignore", invalid="ignore"):
        hazard = np.append(0.0, -np.log1p(-events / at_risk).cumsum())[passed]
        variance = np.append(0.0, (events / at_risk / (at_risk - events)).cumsum())[passed]
        factor = np.where(passed > 0, np.exp(ndtri((1 + level) / 2) * np.sqrt(variance) / hazard), 1.0)
    return np.exp(-hazard * factor), np.exp(-hazard / factor)


def numbers_at_risk(y: Outcome, times: Floats) -> Integers:
    """How many subjects are under observation, and known to be event-free, just before each time."""
    return np.searchsorted(np.sort(y.at_risk_after), times) - np.searchsorted(np.sort(y.left), times)


def censoring_curve(y: Outcome, weights: Floats | None = None) -> SurvivalCurve:
    """G(t) = P(still followed after t). At a tied time, events come before censorings."""
    table = risk_table(y.of_any_cause, weights)
    return _product_limit(table.times, table.censored, table.at_risk - table.events)


def _product_limit(times: Floats, losses: Floats, at_risk: Floats) -> SurvivalCurve:
    steps = np.flatnonzero((losses > 0) & (at_risk > 0))
    after = np.cumprod(np.maximum(1 - losses[steps] / at_risk[steps], 0.0), dtype=np.float64)
    return SurvivalCurve(times[steps], times[steps], after)


@compiled()
def _tally(time: Floats, event: Flags, weights: Floats, order: Integers) -> tuple[Floats, Floats, Floats, Integers]:
    """Distinct times in order, the weight of events and of censorings at each, and each row's slot."""
    n = len(time)
    times = np.empty(n)
    events = np.zeros(n)
    censored = np.zeros(n)
    slot = np.empty(n, np.int64)
    j = -1
    for row in order:
        if j < 0 or time[row] != times[j]:
            j += 1
            times[j] = time[row]
        events[j] += weights[row] * event[row]
        censored[j] += weights[row] * (1 - event[row])
        slot[row] = j
    return times[: j + 1], events[: j + 1], censored[: j + 1], slot
