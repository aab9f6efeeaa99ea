"""Harrell's and Uno's concordance, in n log n time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats, Integers, as_vector
from survtrack.core.errors import InputError, UndefinedScoreError
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Part, Predictions
from survtrack.metrics.status import followed_until, require_observed_from_zero
from survtrack.metrics.truth import Truth
from survtrack.stats.kaplan_meier import censoring_curve


def concordance(y: Any, risk: ArrayLike) -> float:
    """Harrell's C: among pairs whose order of events is known, the share that `risk` orders rightly.

    Tied risks count a half. An event precedes a censoring at the same time, and tied events are not compared.
    Intervals are compared when they do not overlap. With delayed entry, the later subject must have
    entered before the earlier one's event.

    Args:
        y: An `Outcome`, or scikit-survival's structured array.
        risk: A number for each subject. Higher means an earlier event.

    Example:
        >>> round(st.concordance(y, X["pnodes"]), 3)
        0.645
    """
    outcome = as_outcome(y)
    return _weighted_concordance(outcome, risk, np.inf, None)


def uno_concordance(y: Any, risk: ArrayLike, horizon: float = np.inf, reference: Any = None) -> float:
    """Uno's C: Harrell's over events up to `horizon`, each weighted by 1 / G(t-)^2.

    Args:
        y: A right-censored `Outcome`, or scikit-survival's structured array.
        risk: A number for each subject. Higher means an earlier event.
        horizon: Later events are not compared.
        reference: The outcomes from which G, the chance of being still followed, is estimated. By default `y`.

    Example:
        >>> round(st.uno_concordance(y, X["pnodes"], horizon=1825), 3)
        0.63
    """
    outcome = as_outcome(y)
    require_observed_from_zero(outcome, "Uno's C")
    if outcome.has_intervals:
        raise UndefinedScoreError("it has no form for interval-censored data")
    return _weighted_concordance(outcome, risk, horizon, outcome if reference is None else as_outcome(reference))


def _weighted_concordance(y: Outcome, risk: ArrayLike, horizon: float, reference: Outcome | None) -> float:
    scores = as_vector(risk, "risk", len(y))
    if np.isnan(scores).any():
        raise InputError("risk has missing values.")
    rank = _dense_ranks(scores, np.argsort(scores))
    lower = y.open_left
    by_lower = np.argsort(lower)
    by_upper = np.argsort(y.right) if y.has_intervals else by_lower
    earlier = by_upper[(y.event & (y.right <= horizon))[by_upper]]
    ends = y.right[earlier]
    weights = np.ones(len(ends)) if reference is None else followed_until(censoring_curve(reference), ends) ** -2
    if y.entry is not None and y.has_intervals:
        agreeing, pairs = _count_entered_pairs(y.left[earlier], ends, rank[earlier], lower, y.at_risk_after, rank)
    else:
        agreeing, pairs = _count_pairs(ends, rank[earlier], weights, lower[by_lower], rank[by_lower])
        if y.entry is not None:
            by_entry = np.argsort(y.at_risk_after)
            not_entered = _count_pairs(ends, rank[earlier], weights, y.at_risk_after[by_entry], rank[by_entry])
            agreeing = agreeing - not_entered[0]
            pairs = pairs - not_entered[1]
    if pairs == 0:
        raise UndefinedScoreError("no pair of subjects has a known order of events")
    return agreeing / pairs


@compiled()
def _dense_ranks(values: Floats, order: Integers) -> Integers:
    """1 for the least value, and the same rank for equal values."""
    rank = np.ones(len(values), np.int64)
    for i in range(1, len(order)):
        rank[order[i]] = rank[order[i - 1]] + (values[order[i]] != values[order[i - 1]])
    return rank


@compiled()
def _count_pairs(
    ends: Floats, end_rank: Integers, weights: Floats, begins: Floats, begin_rank: Integers
) -> tuple[float, float]:
    """Over pairs with ends[i] <= begins[j], both sorted: the weight of those that agree, and of all.

    Sweeping back in time, a Fenwick tree holds how many later subjects have each rank.
    """
    size = begin_rank.max() + 1
    tree = np.zeros(size, np.int32)
    tied = np.zeros(size, np.int32)
    j = len(begins)
    agreeing = pairs = 0.0
    for i in range(len(ends) - 1, -1, -1):
        while j > 0 and begins[j - 1] >= ends[i]:
            j -= 1
            node = begin_rank[j]
            tied[node] += 1
            while node < size:
                tree[node] += 1
                node += node & -node
        lower = 0
        node = end_rank[i] - 1
        while node > 0:
            lower += tree[node]
            node &= node - 1
        agreeing += weights[i] * (lower + tied[end_rank[i]] / 2)
        pairs += weights[i] * (len(begins) - j)
    return agreeing, pairs


@compiled()
def _count_entered_pairs(
    opens: Floats, ends: Floats, end_rank: Integers, begins: Floats, entries: Floats, rank: Integers
) -> tuple[float, float]:
    """The same over pairs that also have entries[j] <= opens[i]. Three orderings rule out one sweep."""
    halves = pairs = 0
    for i in range(len(ends)):
        for j in range(len(begins)):
            comparable = (begins[j] >= ends[i]) & (entries[j] <= opens[i]) & (entries[j] < ends[i])
            pairs += comparable
            halves += comparable * ((rank[j] < end_rank[i]) + (rank[j] <= end_rank[i]))
    return halves / 2, float(pairs)


def _harrell_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    return concordance(truth.outcome[rows], predicted.risk)


def _uno_of_rows(truth: Truth, rows: Integers, predicted: Predictions) -> float:
    return uno_concordance(truth.outcome[rows], predicted.risk, truth.timeline.horizon, truth.outcome)


HARRELL_C = Metric("c_index", "Harrell C", higher_is_better=True, needs=Part.RISK, compute=_harrell_of_rows)
UNO_C = Metric("uno_c", "Uno C", higher_is_better=True, needs=Part.RISK, compute=_uno_of_rows)
