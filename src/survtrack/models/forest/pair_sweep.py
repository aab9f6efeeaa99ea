"""One tree's Harrell C on its out-of-bag rows, quick enough to repeat for every column."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.stats.trees.draws import kernel

# A tree's leaves are ranked in this many levels, so that counting pairs takes a few vector additions a row.
LEVELS = 64
_CREDIT = (np.sign(np.arange(LEVELS) - np.arange(LEVELS)[:, None]) + 1).astype(np.float32) / 2


class Sweep(NamedTuple):
    """Going back in time, at each step a row joins or leaves those who outlast the present, or has its event."""

    row: Integers
    joining: Array
    failing: Array


def sweep_of(y: Outcome, weights: Floats) -> Sweep:
    weights = weights / weights.mean()
    rows = np.arange(len(y))
    late = rows[y.at_risk_after >= 0]
    events = rows[y.event]
    row = np.concatenate((rows, late, events))
    joining = np.concatenate((weights, -weights[late], np.zeros(len(events))))
    failing = np.concatenate((np.zeros(len(rows) + len(late)), weights[events]))
    order = np.argsort(-np.concatenate((y.open_left, y.at_risk_after[late], y.right[events])), kind="stable")
    return Sweep(row[order], joining[order].astype(np.float32), failing[order].astype(np.float32))


@kernel
def narrowed(sweep: Sweep, is_kept: Flags, place: Integers) -> tuple[Sweep, float]:
    """The steps of some rows, renumbered by `place`, and the weight of their comparable pairs."""
    row = np.empty_like(sweep.row)
    joining = np.empty_like(sweep.joining)
    failing = np.empty_like(sweep.failing)
    n = np.uint64(0)
    later = 0.0
    pairs = 0.0
    for i in range(len(row)):
        row[n] = place[sweep.row[i]]
        joining[n] = sweep.joining[i]
        failing[n] = sweep.failing[i]
        n += np.uint64(is_kept[sweep.row[i]])
    for i in range(n):
        later += joining[i]
        pairs += failing[i] * later
    return Sweep(row[:n], joining[:n], failing[:n]), pairs


@kernel
def leaf_levels(skip: Array, risk: Array) -> Array:
    """Each leaf's rank by risk, from 0 to LEVELS - 1. Ranks merge only in a tree with more leaves than levels."""
    leaves = np.flatnonzero(skip == 0)
    by_risk = leaves[np.argsort(risk[leaves])]
    level = np.zeros(len(skip), np.uint8)
    for rank in range(1, len(leaves)):
        leaf = by_risk[rank]
        lower = by_risk[rank - 1]
        level[leaf] = level[lower] if risk[leaf] == risk[lower] else rank * LEVELS // len(leaves)
    return level


@kernel
def agreeing(levels: Array, sweep: Sweep) -> Floats:
    """For each line of `levels`, the weight of pairs whose earlier event has the higher level. Ties count a half."""
    below = np.zeros((len(levels), LEVELS), np.float32)
    totals = np.zeros(len(levels))
    for i in range(len(sweep.row)):
        row = np.uint64(sweep.row[i])
        joining = sweep.joining[i]
        failing = sweep.failing[i]
        if failing:
            for line in range(len(levels)):
                totals[line] += failing * below[line, levels[line, row]]
        else:
            for line in range(len(levels)):
                level = levels[line, row]
                for k in range(LEVELS):
                    below[line, k] += joining * _CREDIT[level, k]
    return totals
