"""Random draws that depend on a tree's seed alone, so that no thread or batch can change them."""

from typing import NamedTuple

import numba
import numpy as np

from survtrack.core.arrays import Array, Flags, Integers
from survtrack.core.kernels import compiled

kernel = compiled(nogil=True, error_model="numpy")
# A call counts references to each array that it passes, which costs as much as a small node's rows do.
inlined = numba.njit(inline="always", error_model="numpy")

# Where each use of a seed starts counting, so that no two share a draw.
BAGGING = 0
SPLITTING = 1 << 40
PERMUTING = 2 << 40
NEXT_POOL = 4 << 40


class Bagging(NamedTuple):
    """Each tree draws `n_draws` of `n_groups` groups. `group` is each row's."""

    group: Integers
    n_groups: int
    n_draws: int
    with_replacement: bool


@kernel
def draw(seed: int, counter: int, limit: int) -> np.int64:
    """A whole number below `limit`: output number `counter` of the SplitMix64 generator."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def times_drawn(seed: int, bagging: Bagging) -> Array:
    """How often each group is in a tree's bag."""
    counts = np.zeros(bagging.n_groups, np.int32)
    if bagging.with_replacement:
        for i in range(bagging.n_draws):
            counts[draw(seed, BAGGING + i, bagging.n_groups)] += 1
    else:
        wanted = bagging.n_draws
        for i in range(bagging.n_groups):
            counts[i] = draw(seed, BAGGING + i, bagging.n_groups - i) < wanted
            wanted -= counts[i]
    return counts


@kernel
def out_of_bag(seeds: Integers, bagging: Bagging) -> Flags:
    """(trees, rows): whether the tree was grown without the row's group."""
    unseen = np.empty((len(seeds), len(bagging.group)), np.bool_)
    for tree in range(len(seeds)):
        counts = times_drawn(seeds[tree], bagging)
        for row in range(len(bagging.group)):
            unseen[tree, row] = counts[bagging.group[row]] == 0
    return unseen
