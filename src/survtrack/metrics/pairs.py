"""The pairs of subjects whose order of events is known, counted in n log n time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome


@dataclass(frozen=True, eq=False)
class _Side:
    """The earlier or the later members of pairs, in the order of their `times`."""

    rows: Integers
    times: Floats
    rank: Integers
    weights: Array

    def mirrored(self, top_rank: int) -> Self:
        """With time and risk reversed, later members are earlier ones."""
        return type(self)(self.rows[::-1], -self.times[::-1], top_rank + 1 - self.rank[::-1], self.weights[::-1].copy())


class Pairs:
    """A case is paired with all who outlast it, and with all who had a competing event before it.

    A pair weighs the product of its members' `weights`, over the chance that both were `followed` for long enough.
    That is given at each subject's own event, and is infinite for one that does not count.
    """

    def __init__(self, y: Outcome, risk: Floats, weights: Floats | None, followed: Floats | None) -> None:
        self.y = y
        self.rank = _dense_ranks(risk, np.argsort(risk))
        self.top_rank = int(self.rank.max())
        # Whole numbers make a smaller tree, which is faster.
        self.weights = np.ones(len(y), np.int32) if weights is None else weights
        lower = y.open_left
        by_lower = np.argsort(lower)
        by_upper = np.argsort(y.right) if y.has_intervals else by_lower
        once, twice = (self.weights if followed is None else self.weights / followed**power for power in (1, 2))
        cases = by_upper[y.event[by_upper]]
        self.earlier = self._side(cases, y.right, twice)
        self.later = self._side(by_lower, lower, self.weights)
        # With time reversed, those who had a competing event before a case are later than it.
        removed = by_lower[y.had_competing[by_lower]]
        self.cases_reversed = self._side(cases[::-1], -y.open_left, once) if len(removed) else None
        self.removed = self._side(removed[::-1], -y.left, once)
        self.of_earlier = self._count(from_later=False)
        self.with_removed = self._count_removed(from_later=False)
        agreeing, self.total = self.of_earlier.sum(axis=1) + self.with_removed.sum(axis=1)
        if self.total <= 1e-9 * self.weights.min() ** 2:
            raise UndefinedScoreError("no pair of subjects has a known order of events")
        self.concordance = float(agreeing / self.total)

    def derivatives(self) -> tuple[Floats, Floats]:
        """Of the concordance: by the logarithm of each subject's weight, and by minus that of its `followed`."""
        contrast = np.array([1, -self.concordance]) / self.total
        as_earlier = np.zeros(len(self.y))
        as_earlier[self.earlier.rows] = contrast @ self.of_earlier
        with_removed = np.zeros(len(self.y))
        if self.cases_reversed:
            with_removed[self.cases_reversed.rows] = contrast @ self.with_removed
            with_removed[self.removed.rows[::-1]] = contrast @ self._count_removed(from_later=True)
        as_later = contrast @ self._count(from_later=True)
        return as_earlier + as_later + with_removed, 2 * as_earlier + with_removed

    def _count_removed(self, from_later: bool) -> Floats:
        if self.cases_reversed is None:
            return np.zeros((2, 0))
        one = self.removed.mirrored(self.top_rank) if from_later else self.cases_reversed
        other = self.cases_reversed.mirrored(self.top_rank) if from_later else self.removed
        return _sweep(one.times, one.rank, other.times, other.rank, other.weights, self.top_rank) * one.weights

    def _side(self, rows: Integers, times: Floats, weights: Array) -> _Side:
        return _Side(rows, times[rows], self.rank[rows], weights[rows])

    def _count(self, from_later: bool) -> Floats:
        """The weight of agreeing pairs, and of all: for each of `earlier`, or else for each subject as the later."""
        y = self.y
        if y.entry is None:
            return self._between(self.later, from_later)
        if y.has_intervals:
            return self._between(self.later, from_later, checks_entry=True)
        entries = self._side(np.argsort(y.at_risk_after), y.at_risk_after, self.weights)
        return self._between(self.later, from_later) - self._between(entries, from_later)

    def _between(self, later: _Side, from_later: bool, checks_entry: bool = False) -> Floats:
        one = later.mirrored(self.top_rank) if from_later else self.earlier
        other = self.earlier.mirrored(self.top_rank) if from_later else later
        sides = (one.times, one.rank, other.times, other.rank, other.weights)
        if not checks_entry:
            counts = _sweep(*sides, self.top_rank)
        elif from_later:
            counts = _each_pair(*sides, -self.y.at_risk_after[one.rows], -self.y.open_left[other.rows])
        else:
            counts = _each_pair(*sides, self.y.open_left[one.rows], self.y.at_risk_after[other.rows])
        counts *= one.weights
        return counts[:, np.argsort(one.rows)] if from_later else counts


@compiled()
def _dense_ranks(values: Floats, order: Integers) -> Integers:
    """1 for the least value, and the same rank for equal values."""
    rank = np.ones(len(values), np.int64)
    for i in range(1, len(order)):
        rank[order[i]] = rank[order[i - 1]] + (values[order[i]] != values[order[i - 1]])
    return rank


@compiled()
def _sweep(ends: Floats, end_rank: Integers, begins: Floats, rank: Integers, weights: Array, top_rank: int) -> Floats:
    """For each i, among the j with ends[i] <= begins[j], both sorted: the weight of lower ranks, and of all.

    Sweeping back in time, a Fenwick tree holds the weight of later subjects at each rank.
    """
    tree = np.zeros(top_rank + 1, weights.dtype)
    tied = np.zeros(top_rank + 1, weights.dtype)
    counts = np.empty((2, len(ends)))
    j = len(begins)
    total = 0.0
    for i in range(len(ends) - 1, -1, -1):
        while j > 0 and begins[j - 1] >= ends[i]:
            j -= 1
            node = rank[j]
            weight = weights[j]
            total += weight
            tied[node] += weight
            while node <= top_rank:
                tree[node] += weight
                node += node & -node
        lower = tied[end_rank[i]] / 2
        node = end_rank[i] - 1
        while node > 0:
            lower += tree[node]
            node &= node - 1
        counts[0, i] = lower
        counts[1, i] = total
    return counts


@compiled()
def _each_pair(
    ends: Floats, end_rank: Integers, begins: Floats, rank: Integers, weights: Array, opens: Floats, entries: Floats
) -> Floats:
    """The same among the j that also have entries[j] <= opens[i]. Three orderings rule out one sweep."""
    counts = np.empty((2, len(ends)))
    for i in range(len(ends)):
        halves = pairs = weights[0] * 0
        for j in range(len(begins)):
            weight = weights[j] * ((begins[j] >= ends[i]) & (entries[j] <= opens[i]))
            pairs += weight
            halves += weight * ((rank[j] < end_rank[i]) + (rank[j] <= end_rank[i]))
        counts[0, i] = halves / 2
        counts[1, i] = pairs
    return counts
