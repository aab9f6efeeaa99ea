"""Out-of-bag permutation importance: how far each tree's C falls when a column is shuffled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.training import TrainingSet
from survtrack.models.forest.draws import PERMUTING, Bagging, draw, kernel, out_of_bag
from survtrack.models.forest.planting import trees_a_batch
from survtrack.models.forest.threads import in_batches
from survtrack.models.forest.trees import Trees

# A tree's leaves are ranked in this many levels, so that counting pairs takes a few vector additions a row.
LEVELS = 64
_CREDIT = (np.sign(np.arange(LEVELS) - np.arange(LEVELS)[:, None]) + 1).astype(np.float32) / 2


@dataclass(frozen=True, eq=False)
class OutOfBagImportance:
    """`raw` is the mean fall in a tree's C, and `normalised` is that over its standard error among the trees."""

    names: Array
    raw: Floats
    normalised: Floats


class Sweep(NamedTuple):
    """Going back in time, at each step a row joins or leaves those who outlast the present, or has its event."""

    row: Integers
    joining: Array
    failing: Array


def permutation_falls(
    trees: Trees, data: TrainingSet, unit: Integers, bagging: Bagging, seeds: Integers, threads: int
) -> tuple[Floats, Floats]:
    """Raw and normalised importances. Columns with the same `unit` are shuffled together."""
    values, sweep = np.ascontiguousarray(data.features.values, np.float32), _sweep(data)
    bounds = np.append(trees.roots, len(trees.skip))

    def batch(some: slice) -> tuple[Floats, int]:
        nodes = (bounds[:-1][some], bounds[1:][some], trees.column, trees.threshold, trees.skip, trees.risk)
        return _falls(values, unit, out_of_bag(seeds[some], bagging), sweep, seeds[some], *nodes)

    sums, counts = zip(*in_batches(batch, len(seeds), trees_a_batch(len(data)), threads), strict=True)
    scored = max(sum(counts), 1)
    mean, mean_square = np.sum(sums, axis=0) / scored
    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / scored)
    return mean, np.divide(mean, error, out=np.zeros_like(mean), where=error > 0)


def _sweep(data: TrainingSet) -> Sweep:
    y, weights, rows = data.outcome, data.weights / data.weights.mean(), np.arange(len(data))
    late, events = rows[y.at_risk_after >= 0], rows[y.event]
    row = np.concatenate((rows, late, events))
    joining = np.concatenate((weights, -weights[late], np.zeros(len(events))))
    failing = np.concatenate((np.zeros(len(rows) + len(late)), weights[events]))
    order = np.argsort(-np.concatenate((y.open_left, y.at_risk_after[late], y.right[events])), kind="stable")
    return Sweep(row[order], joining[order].astype(np.float32), failing[order].astype(np.float32))


@kernel
def _falls(
    values: Array,
    unit: Integers,
    unseen: Flags,
    sweep: Sweep,
    seeds: Integers,
    starts: Integers,
    stops: Integers,
    column: Array,
    threshold: Array,
    skip: Array,
    risk: Array,
) -> tuple[Floats, int]:
    """Each unit's sum of falls and of their squares, and the number of trees that had a pair to compare."""
    n, p = values.shape
    sums, scored = np.zeros((2, p)), 0
    rows, place, line = np.empty(n, np.uint32), np.empty(n, np.int64), np.zeros(p, np.int64)
    own = Sweep(np.empty_like(sweep.row), np.empty_like(sweep.joining), np.empty_like(sweep.failing))
    for tree in range(len(seeds)):
        nodes = slice(starts[tree], stops[tree])
        m = _shuffled(unseen[tree], seeds[tree], rows, place)
        n_steps, pairs = _own_sweep(sweep, unseen[tree], place, own)
        if pairs < 1e-6:
            continue
        scored += 1
        # Line 0 is for the rows as they are, and each unit that the tree uses gets another.
        units, n_lines = np.empty(stops[tree] - starts[tree] + 1, np.int64), 1
        for node in range(starts[tree], stops[tree]):
            if skip[node] and not line[unit[column[node]]]:
                line[unit[column[node]]], units[n_lines] = n_lines, unit[column[node]]
                n_lines += 1
        tree_nodes = column[nodes], threshold[nodes], skip[nodes], _levels(skip[nodes], risk[nodes])
        levels = _permuted_levels(values, rows[:m], unit, line, n_lines, seeds[tree], *tree_nodes)
        before = _agreeing(levels[0], own, n_steps)
        for k in range(1, n_lines):
            fall = (before - _agreeing(levels[k], own, n_steps)) / pairs
            sums[0, units[k]] += fall
            sums[1, units[k]] += fall * fall
            line[units[k]] = 0
    return sums, scored


@kernel
def _shuffled(unseen: Flags, seed: int, rows: Array, place: Integers) -> int:
    m = 0
    for row in range(len(unseen)):
        rows[m] = row
        m += unseen[row]
    for i in range(m):
        other = i + draw(seed, PERMUTING + i, m - i)
        rows[i], rows[other] = rows[other], rows[i]
        place[rows[i]] = i
    return m


@kernel
def _own_sweep(sweep: Sweep, unseen: Flags, place: Integers, own: Sweep) -> tuple[int, float]:
    """Keeps the steps of one tree's rows. Returns their number, and the weight of comparable pairs."""
    n_steps, later, pairs = 0, 0.0, 0.0
    for i in range(len(sweep.row)):
        own.row[n_steps] = place[sweep.row[i]]
        own.joining[n_steps], own.failing[n_steps] = sweep.joining[i], sweep.failing[i]
        n_steps += unseen[sweep.row[i]]
    for i in range(n_steps):
        later += own.joining[i]
        pairs += own.failing[i] * later
    return n_steps, pairs


@kernel
def _levels(skip: Array, risk: Array) -> Array:
    """Each leaf's rank by risk, from 0 to LEVELS - 1. Ranks merge only in a tree with more leaves than levels."""
    leaves = np.flatnonzero(skip == 0)
    ordered = np.sort(risk[leaves])
    level = np.zeros(len(skip), np.uint8)
    for leaf in leaves:
        level[leaf] = np.searchsorted(ordered, risk[leaf]) * LEVELS // len(leaves)
    return level


@kernel
def _permuted_levels(
    values: Array,
    rows: Array,
    unit: Integers,
    line: Integers,
    n_lines: int,
    seed: int,
    column: Array,
    threshold: Array,
    skip: Array,
    level: Array,
) -> Array:
    """(lines, rows). A unit's values move round the shuffled rows, and a row drops again from where it meets it."""
    m = len(rows)
    levels, met, shift = np.empty((n_lines, m), np.uint8), np.full(n_lines, -1), np.empty(n_lines, np.int64)
    for k in range(n_lines):
        shift[k] = 1 + draw(seed, PERMUTING + m + k, max(m - 1, 1))
    path = np.empty(len(skip), np.uint32)
    for i in range(m):
        row, node, depth = rows[i], np.uint64(0), 0
        while skip[node]:
            path[depth], depth = node, depth + 1
            node += skip[node] + np.uint64(values[row, column[node]] > threshold[node])
        for k in range(n_lines):
            levels[k, i] = level[node]
        for step in range(depth):
            node = np.uint64(path[step])
            shuffled = unit[column[node]]
            k = line[shuffled]
            if met[k] != i:
                met[k], donor = i, rows[i + shift[k] - m * (i + shift[k] >= m)]
                while skip[node]:
                    source = donor if unit[column[node]] == shuffled else row
                    node += skip[node] + np.uint64(values[source, column[node]] > threshold[node])
                levels[k, i] = level[node]
    return levels


@kernel
def _agreeing(levels: Array, sweep: Sweep, n_steps: int) -> float:
    """The weight of comparable pairs in which the earlier event has the higher level, ties counting a half."""
    below, total = np.zeros(LEVELS, np.float32), 0.0
    for i in range(n_steps):
        level, joining = levels[np.uint64(sweep.row[i])], sweep.joining[i]
        total += sweep.failing[i] * below[level]
        for k in range(LEVELS):
            below[k] += joining * _CREDIT[level, k]
    return total
