"""The pools from which a node draws the columns that it tries: one for all columns, or one for each block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Floats, Integers

# A pool with this share of the largest importance has a worth of 1.
_FULL_WORTH = 0.25
# A pool of the least worth can still win a split with a strong column.
_LEAST_WORTH = 0.02


class Pools(NamedTuple):
    """Pool k is columns[starts[k]:starts[k + 1]], of which a node tries `tried[k]`.

    Each pool offers its best cut, and the largest statistic less the pool's handicap wins.
    """

    columns: Integers
    starts: Integers
    tried: Integers
    handicaps: Floats


def pools_of(labels: Integers, how_many: Callable[[int], int]) -> Pools:
    """Columns with the same label share a pool. `how_many` gives the number to try in a pool of some size.

    The best of k columns of noise gains about 2 log k, which is the handicap, so a large pool cannot win by its size.
    """
    sizes = np.unique(labels, return_counts=True)[1]
    tried = np.array([min(how_many(size), size) for size in sizes.tolist()], np.int64)
    return Pools(np.argsort(labels, kind="stable"), np.append(0, sizes.cumsum()), tried, 2 * np.log(tried))


def weighted(pools: Pools, importances: Floats) -> Pools:
    """Pools that have shown their worth compete freely. Any other keeps its handicap, with its prior odds on top."""
    if not importances.max() > 0:
        return pools
    worth = np.clip(importances / (_FULL_WORTH * importances.max()), _LEAST_WORTH, 1)
    return pools._replace(handicaps=(1 - worth) * pools.handicaps - 2 * np.log(worth))
