"""Regression trees, grown by the survival forest's kernel.

Let a row's observed events be its target, and expect the same of every row. The log-rank statistic of a cut is then
in proportion to the fall in squared error.
"""

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.stats.trees.draws import Bagging
from survtrack.stats.trees.growing import Grown, grow
from survtrack.stats.trees.logrank import Exits
from survtrack.stats.trees.pools import Pools
from survtrack.stats.trees.splitting import Rules


def grow_regression(
    codes: Array, target: Floats, bagging: Bagging, min_leaf: int, pools: Pools, seeds: Integers
) -> tuple[Grown, Floats]:
    """A tree for each seed, and each node's mean target."""
    n = len(target)
    exits = Exits(target - target.min(), np.zeros(n, np.uint32), np.empty(0, np.uint32), np.ones(n))
    grown = grow(codes, exits, np.ones(n), bagging, Rules(min_leaf, 2 * min_leaf, n, False), pools, seeds)
    sums = np.append(0.0, np.cumsum(grown.member_weights * target[grown.members]))
    sizes = np.append(0.0, np.cumsum(grown.member_weights))
    return grown, (sums[grown.stop] - sums[grown.start]) / (sizes[grown.stop] - sizes[grown.start])
