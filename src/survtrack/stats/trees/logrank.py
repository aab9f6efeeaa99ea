"""Observed and expected events, from which every split's log-rank statistic follows."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats
from survtrack.core.outcome import Outcome
from survtrack.stats.intervals.turnbull import turnbull
from survtrack.stats.npmle import fitted_hazard
from survtrack.stats.trees.draws import inlined, kernel

# The lines of `work`, which has a place for each slot.
_AT_RISK, _HAZARD = range(2)


class Exits(NamedTuple):
    """Rows in time order. `slot` and `entered` count the event times up to a row's exit and up to its entry.

    `entered` is empty without delayed entry, and `expected` without intervals.
    """

    event: Floats
    slot: Array
    entered: Array
    expected: Floats


def exits_of(y: Outcome, weights: Floats, times: Floats) -> Exits:
    slot = np.searchsorted(times, y.left, side="right")
    entered = np.searchsorted(times, () if y.entry is None else y.at_risk_after, side="right")
    expected = expected_events(y, weights) if y.has_intervals else np.empty(0)
    return Exits(y.event.astype(np.float64), slot.astype(np.uint32), entered.astype(np.uint32), expected)


def expected_events(y: Outcome, weights: Floats) -> Floats:
    """Each subject's event flag less its log-rank score under the NPMLE.

    With a = H(left) - H(entry) and d = H(right) - H(left), the score is d / (e^d - 1) - a.
    """
    problem = turnbull(y, weights)
    cumulative = np.append(0.0, fitted_hazard(problem).cumsum())
    entered = np.searchsorted(problem.right, y.at_risk_after, side="right")
    survived = cumulative[problem.subject_start] - cumulative[entered]
    within = np.maximum(cumulative[problem.subject_stop] - cumulative[problem.subject_start], 1e-12)
    is_bounded = problem.subject_span >= 0
    return survived + y.event * (1 - is_bounded * within / np.expm1(within))


@inlined
def node_events(rows: Array, weights: Floats, exits: Exits, observed: Floats, expected: Floats, work: Floats) -> float:
    """Fills in each row's observed and expected events, and returns the total that both add up to.

    Expected events are the node's own Nelson-Aalen hazard over the row's time at risk. With intervals they are
    the NPMLE's, times the node's relative risk.
    """
    m = len(rows)
    total = 0.0
    at_risk = 0.0
    (event, slot) = exits[:2]
    for back in range(m):
        place = np.uint64(m - 1 - back)
        row = rows[place]
        observed[place] = weights[row] * event[row]
        total += observed[place]
        at_risk += weights[row]
        # Of tied rows, the last to write has counted them all. That spares a branch that cannot be foreseen.
        work[_AT_RISK, slot[row]] = at_risk
    if total == 0:
        return total
    if len(exits.expected):
        under_npmle = 1e-300
        for i in range(m):
            expected[i] = weights[rows[i]] * exits.expected[rows[i]]
            under_npmle += expected[i]
        for i in range(m):
            expected[i] = expected[i] / under_npmle * total
    elif len(exits.entered):
        _expect_after_entry(rows, weights, exits, observed, expected)
    else:
        hazard = 0.0
        for i in range(m):
            hazard += observed[i] / work[_AT_RISK, slot[rows[i]]]
            work[_HAZARD, slot[rows[i]]] = hazard
        for i in range(m):
            expected[i] = weights[rows[i]] * work[_HAZARD, slot[rows[i]]]
    return total


@kernel
def _expect_after_entry(rows: Array, weights: Floats, exits: Exits, observed: Floats, expected: Floats) -> None:
    m = len(rows)
    first = np.empty(m, np.int64)
    arriving = np.zeros(m + 1)
    cumulative = np.zeros(m + 1)
    for i in range(m):
        low = 0
        high = m
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if exits.slot[rows[middle]] > exits.entered[rows[i]] else (middle + 1, high)
        first[i] = low
        arriving[low] += weights[rows[i]]
    start = 0
    at_risk = 0.0
    while start < m:
        stop = start
        events = 0.0
        leaving = 0.0
        while stop < m and exits.slot[rows[stop]] == exits.slot[rows[start]]:
            events = events + observed[stop]
            leaving = leaving + weights[rows[stop]]
            stop = stop + 1
        at_risk += arriving[start]
        hazard = cumulative[start] + (events / max(at_risk, events) if events else 0.0)
        for i in range(start, stop):
            cumulative[i + 1] = hazard
        at_risk = at_risk - leaving
        start = stop
    for i in range(m):
        expected[i] = weights[rows[i]] * (cumulative[i + 1] - cumulative[first[i]])
