"""Out-of-bag permutation importance: how far each tree's C falls when a column is shuffled."""

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.training import TrainingSet
from survtrack.models.forest.pair_sweep import Sweep, agreeing, leaf_levels, narrowed, sweep_of
from survtrack.models.forest.planting import trees_a_batch
from survtrack.models.forest.shuffling import Tree, shuffled_levels, shuffled_rows
from survtrack.models.forest.threads import in_batches
from survtrack.models.forest.trees import Trees
from survtrack.stats.trees.draws import Bagging, kernel, out_of_bag


def permutation_falls(
    trees: Trees, data: TrainingSet, unit: Integers, bagging: Bagging, seeds: Integers, threads: int
) -> tuple[Floats, Floats]:
    """Raw and normalised importances. Columns with the same `unit` are shuffled together."""
    values = np.ascontiguousarray(data.features.values, np.float32)
    sweep = sweep_of(data.outcome, data.weights)
    bounds = np.column_stack((trees.roots, np.append(trees.roots[1:], len(trees.skip))))
    nodes = trees.column, trees.threshold, trees.skip, trees.risk

    def batch(some: slice) -> tuple[Floats, int]:
        return _falls(values, unit, out_of_bag(seeds[some], bagging), sweep, seeds[some], bounds[some], nodes)

    sums, counts = zip(*in_batches(batch, len(seeds), trees_a_batch(len(data)), threads), strict=True)
    scored = max(sum(counts), 1)
    mean, mean_square = np.sum(sums, axis=0) / scored
    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / scored)
    return mean, np.divide(mean, error, out=np.zeros_like(mean), where=error > 0)


@kernel
def _falls(
    values: Array,
    unit: Integers,
    unseen: Flags,
    sweep: Sweep,
    seeds: Integers,
    bounds: Integers,
    nodes: tuple[Array, Array, Array, Array],
) -> tuple[Floats, int]:
    """Each unit's sum of falls and of their squares, and the number of trees that had a pair to compare."""
    n, p = values.shape
    sums = np.zeros((2, p))
    scored = 0
    place = np.zeros(n, np.int64)
    line_of = np.zeros(p, np.uint32)
    unit_of = np.empty(p + 1, np.int64)
    for t in range(len(seeds)):
        rows = shuffled_rows(unseen[t], seeds[t], place)
        own_sweep, pairs = narrowed(sweep, unseen[t], place)
        if pairs < 1e-6:
            continue
        own = slice(bounds[t, 0], bounds[t, 1])
        column = nodes[0][own]
        threshold = nodes[1][own]
        skip = nodes[2][own]
        risk = nodes[3][own]
        lines = np.zeros(len(skip), np.uint32)
        n_lines = 1
        for node in range(len(skip)):
            shuffled = unit[column[node]]
            if skip[node] and not line_of[shuffled]:
                line_of[shuffled] = n_lines
                unit_of[n_lines] = shuffled
                n_lines = n_lines + 1
            lines[node] = line_of[shuffled]
        tree = Tree(column, threshold, skip, leaf_levels(skip, risk), lines)
        totals = agreeing(shuffled_levels(values, rows, tree, n_lines, seeds[t]), own_sweep)
        for line in range(1, n_lines):
            fall = (totals[0] - totals[line]) / pairs
            sums[0, unit_of[line]] += fall
            sums[1, unit_of[line]] += fall * fall
            line_of[unit_of[line]] = 0
        scored += 1
    return sums, scored
