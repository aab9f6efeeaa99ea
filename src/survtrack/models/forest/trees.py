"""Fitted trees, and what they predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.curve import SurvivalCurve
from survtrack.core.stored import Storable
from survtrack.models.forest.pieces import Pieces
from survtrack.models.forest.threads import in_batches
from survtrack.stats.trees.draws import kernel

_LEAVES_AT_ONCE = 1 << 21
_LOCKSTEP_ROWS = 16
# Few enough to stay in the processor's cache while every tree reads them.
_VALUES_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Trees(Storable):
    """All trees' nodes, end to end. A row moves `skip` nodes on, and one more if its value is above `threshold`.

    A leaf has no skip and an infinite threshold. Its curve falls by `drop[s]` across the piece of time numbered
    `slot[s]`, for s in first_step[leaf]:first_step[leaf + 1]. Pieces end at `ends`. Within one, a leaf follows the
    cohort's `curve`; without that, it takes a sheer step at the end.
    """

    roots: Integers
    column: Array
    threshold: Array
    skip: Array
    statistic: Array
    n_rows: Array
    risk: Array
    first_step: Integers
    slot: Array
    drop: Array
    curve: SurvivalCurve | None
    ends: Floats

    def leaves(self, values: Floats) -> Array:
        """(trees, rows): the node at which each row ends."""

        def reached(rows: slice) -> Array:
            single = np.ascontiguousarray(values[rows], np.float32)
            return _descend(single, self.roots, self.column, self.threshold, self.skip)

        size = max(_VALUES_AT_ONCE // values.shape[1], 2 * _LOCKSTEP_ROWS)
        return np.hstack(in_batches(reached, len(values), size, 1))

    def average(
        self, values: Floats, total: Callable[[Array], Floats], threads: int = 1, counted: Flags | None = None
    ) -> Floats:
        """The mean of a leaf quantity over the trees, or over those `counted` for each row; NaN if there are none."""

        def mean(rows: slice) -> Floats:
            leaves = self.leaves(values[rows])
            if counted is None:
                return total(leaves) / len(leaves)
            leaves[~counted[:, rows]] = len(self.skip)
            with np.errstate(invalid="ignore"):
                return (total(leaves).T / counted[:, rows].sum(axis=0)).T

        return np.concatenate(in_batches(mean, len(values), _LEAVES_AT_ONCE // len(self.roots), threads))

    def splitting_on(self, columns: Integers) -> Self:
        """Only those trees that split on one of these columns."""
        splits = np.isin(self.column, columns) & (self.skip > 0)
        return replace(self, roots=self.roots[np.logical_or.reduceat(splits, self.roots)])

    def summed(self, values: Floats, total: Callable[[Array], Floats]) -> Floats:
        """A leaf quantity's sum over the trees, for each row."""
        size = _LEAVES_AT_ONCE // max(len(self.roots), 1)
        return np.concatenate(in_batches(lambda rows: total(self.leaves(values[rows])), len(values), size, 1))

    def total_risk(self, leaves: Array) -> Floats:
        """For each column of `leaves`, the sum of their risks. Here and below, a node past the last adds nothing."""
        return _sum_risks(leaves, self.risk)

    def total_fallen(self, leaves: Array, times: Floats) -> Floats:
        """(columns of `leaves`, times): the sum of 1 - S(t)."""
        if self.curve is None:
            return self._falls_by(leaves, times, np.ones(len(self.ends)))
        return self._falls_in_each_piece(leaves) @ Pieces(self.curve, self.ends).fallen(times)

    def total_lost(self, leaves: Array, taus: Floats) -> Floats:
        """The same for the time lost before each tau, which is the area above the curve."""
        if self.curve is None:
            return self.total_fallen(leaves, taus) * taus - self._falls_by(leaves, taus, self.ends)
        return self._falls_in_each_piece(leaves) @ Pieces(self.curve, self.ends).lost(taus)

    def _falls_in_each_piece(self, leaves: Array) -> Floats:
        return self._falls(leaves, np.arange(len(self.ends)), np.ones(len(self.ends)), len(self.ends))

    def _falls_by(self, leaves: Array, times: Floats, worth: Floats) -> Floats:
        distinct, place = np.unique(times, return_inverse=True)
        falls = self._falls(leaves, np.searchsorted(distinct, self.ends), worth, len(distinct) + 1)
        return falls.cumsum(axis=1, out=falls).take(place, axis=1)

    def _falls(self, leaves: Array, cell: Integers, worth: Floats, n_cells: int) -> Floats:
        return _sum_drops(leaves, self.first_step, self.slot, self.drop, cell.astype(np.uint32), worth, n_cells)


@kernel
def _descend(values: Array, roots: Integers, column: Array, threshold: Array, skip: Array) -> Array:
    """Rows go down in lockstep, a few at a time, so that none waits on another's memory."""
    n = len(values)
    leaves = np.empty((len(roots), n), np.uint32)
    for tree in range(len(roots)):
        for row in range(n):
            leaves[tree, row] = roots[tree]
        for first in range(0, n, _LOCKSTEP_ROWS):
            moving = np.uint32(1)
            while moving:
                moving = np.uint32(0)
                for row in range(np.uint64(first), np.uint64(min(first + _LOCKSTEP_ROWS, n))):
                    node = leaves[tree, row]
                    moving |= skip[node]
                    leaves[tree, row] = node + skip[node] + np.uint32(values[row, column[node]] > threshold[node])
    return leaves


@kernel
def _sum_risks(leaves: Array, risk: Array) -> Floats:
    totals = np.zeros(leaves.shape[1])
    for tree in range(len(leaves)):
        for row in range(len(totals)):
            if leaves[tree, row] < len(risk):
                totals[row] += risk[leaves[tree, row]]
    return totals


@kernel
def _sum_drops(
    leaves: Array, first_step: Integers, slot: Array, drop: Array, cell: Array, worth: Floats, n_cells: int
) -> Floats:
    """Adds each step's drop, times its slot's worth, to its slot's cell."""
    n = leaves.shape[1]
    totals = np.zeros((n, n_cells))
    for first in range(0, n, 512):
        for tree in range(len(leaves)):
            for row in range(np.uint64(first), np.uint64(min(first + 512, n))):
                leaf = leaves[tree, row]
                if leaf < len(first_step) - 1:
                    for step in range(np.uint64(first_step[leaf]), np.uint64(first_step[leaf + 1])):
                        totals[row, cell[slot[step]]] += drop[step] * worth[slot[step]]
    return totals
