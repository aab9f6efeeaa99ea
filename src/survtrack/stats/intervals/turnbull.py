"""Turnbull's intervals, the only places where the NPMLE can put mass, and its likelihood on them."""

from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Turnbull:
    """With a hazard h[j] in each interval, the log-likelihood is concave:

        sum_s weight[s] log(1 - exp(-sum of h[start[s]:stop[s]]))  -  sum_j survivors[j] h[j]

    A span s merges the subjects whose events lie in the same intervals; spans are sorted by start.
    An interval that nobody is seen to survive has infinite hazard, so spans that hold one are left out.
    """

    left: Floats
    right: Floats
    survivors: Floats
    start: Integers
    stop: Integers
    weight: Floats
    # For each subject: the intervals it covers, and its span (-1 if it has none).
    subject_start: Integers
    subject_stop: Integers
    subject_span: Integers


def turnbull(y: Outcome, weights: Floats) -> Turnbull:
    lower = y.open_left
    upper = y.right
    if y.entry is not None:
        # Hazard is cheapest just before someone enters, so an entry closes an interval too.
        upper = np.concatenate((upper, y.at_risk_after))
    by_lower = np.argsort(lower)
    opener, right, starts, stops = _find_intervals(lower, by_lower, upper, np.argsort(upper))
    n = len(y)
    m = len(right)
    survivors = _count_survivors(starts, stops[n:], weights, m)
    start, stop, weight, span = _merge_subjects(starts, stops[:n], weights, by_lower, survivors)
    return Turnbull(y.left[opener], right, survivors, start, stop, weight, starts, stops[:n], span)


@compiled()
def _find_intervals(
    lower: Floats, by_lower: Integers, upper: Floats, by_upper: Integers
) -> tuple[Integers, Floats, Integers, Integers]:
    """An interval is a lower bound directly followed by an upper bound.

    Returns the row that opens each, its right end, and how many intervals precede each bound.
    """
    opener = np.empty(len(lower), np.int64)
    right = np.empty(len(lower))
    starts = np.empty(len(lower), np.int64)
    stops = np.empty(len(upper), np.int64)
    m = i = 0
    for row in by_upper:
        seen = i
        while i < len(lower) and lower[by_lower[i]] < upper[row]:
            starts[by_lower[i]] = m
            i += 1
        if i > seen:
            opener[m] = by_lower[i - 1]
            right[m] = upper[row]
            m += 1
        stops[row] = m
    return opener[:m], right[:m], starts, stops


@compiled()
def _count_survivors(starts: Integers, entered: Integers, weights: Floats, m: int) -> Floats:
    """The weight of subjects seen to live through each interval: entered[i] <= j < starts[i]."""
    change = np.zeros(m + 1)
    heads = np.zeros(m + 1, np.int64)
    for i in range(len(starts)):
        since = entered[i] if len(entered) else 0
        change[starts[i]] += weights[i]
        change[since] -= weights[i]
        heads[starts[i]] += 1
        heads[since] -= 1
    survivors = np.zeros(m)
    total = 0.0
    count = 0
    for j in range(m - 1, -1, -1):
        count += heads[j + 1]
        # Whole counts say when nobody is left; sums of weights may not cancel exactly.
        total = total + change[j + 1] if count else 0.0
        survivors[j] = total
    return survivors


@compiled()
def _merge_subjects(
    starts: Integers, stops: Integers, weights: Floats, by_start: Integers, survivors: Floats
) -> tuple[Integers, Integers, Floats, Integers]:
    n = len(starts)
    m = len(survivors)
    fatal = np.zeros(m + 1, np.int64)
    for j in range(m):
        fatal[j + 1] = fatal[j] + (survivors[j] == 0)
    start = np.empty(n, np.int64)
    stop = np.empty(n, np.int64)
    weight = np.zeros(n)
    span = np.full(n, -1)
    latest = np.full(m + 1, -1)
    count = 0
    for i in by_start:
        if fatal[stops[i]] > fatal[starts[i]]:
            continue
        s = latest[stops[i]]
        if s < 0 or start[s] != starts[i]:
            s = latest[stops[i]] = count
            start[s] = starts[i]
            stop[s] = stops[i]
            count += 1
        weight[s] += weights[i]
        span[i] = s
    return start[:count], stop[:count], weight[:count], span
