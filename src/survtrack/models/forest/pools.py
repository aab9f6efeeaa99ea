"""The pools from which a node draws the columns that it tries: one for all columns, or one for each block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Integers


class Pools(NamedTuple):
    """Pool k is columns[starts[k]:starts[k + 1]], of which a node tries `tried[k]`."""

    columns: Integers
    starts: Integers
    tried: Integers


def pools_of(labels: Integers, how_many: Callable[[int], int]) -> Pools:
    """Columns with the same label share a pool. `how_many` gives the number to try in a pool of some size."""
    sizes = np.unique(labels, return_counts=True)[1]
    tried = [min(how_many(size), size) for size in sizes.tolist()]
    return Pools(np.argsort(labels, kind="stable"), np.append(0, sizes.cumsum()), np.array(tried, np.int64))
