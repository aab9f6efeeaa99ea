"""Grows a batch of trees."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.stats.trees.bins import BINS
from survtrack.stats.trees.draws import NEXT_POOL, SPLITTING, Bagging, inlined, kernel, times_drawn
from survtrack.stats.trees.logrank import Exits, node_events
from survtrack.stats.trees.pools import Pools
from survtrack.stats.trees.splitting import LANES, Rules, best_cut, pack


class Grown(NamedTuple):
    """The trees' nodes, end to end. A node's rows are members[start:stop], in time order if it is a leaf.

    Its left child is `skip` nodes on, and the right one follows. A leaf has a skip of 0.
    """

    sizes: Integers
    column: Array
    last_bin: Array
    skip: Array
    statistic: Array
    start: Integers
    stop: Integers
    members: Array
    member_weights: Floats


@kernel
def grow(
    codes: Array, exits: Exits, row_weights: Floats, bagging: Bagging, rules: Rules, pools: Pools, seeds: Integers
) -> Grown:
    p, n = codes.shape
    most = len(seeds) * (2 * (n // rules.min_leaf) + 1)
    column = np.zeros(most, np.uint32)
    last_bin = np.zeros(most, np.uint8)
    skip = np.zeros(most, np.uint32)
    statistic = np.zeros(most, np.float32)
    depth = np.zeros(most, np.int32)
    start = np.empty(most, np.int64)
    stop = np.empty(most, np.int64)
    sizes = np.empty(len(seeds), np.int64)
    members = np.empty(len(seeds) * n, np.uint32)
    member_weights = np.empty(len(seeds) * n)
    weights = np.empty(n)
    observed = np.empty(n)
    expected = np.empty(n)
    work = np.empty((2, n + 1))
    packed = np.empty(n, np.int64)
    sums = np.zeros(2 * LANES * BINS, np.int64)
    spare = np.empty(n, np.uint32)
    columns = np.empty(p, np.uint32)
    node = n_members = 0
    for tree in range(len(seeds)):
        root = node
        start[node] = n_members
        counts = times_drawn(seeds[tree], bagging)
        for row in range(n):
            weights[row] = row_weights[row] * counts[bagging.group[row]]
            members[n_members] = row
            n_members += weights[row] > 0
        for j in range(p):
            columns[j] = pools.columns[j]
        # Uneven weights, as from a bootstrap, inflate the statistic of noise by this much.
        inflation = _weighted_mean_weight(weights)
        stop[node] = n_members
        n_nodes = node + 1
        while node < n_nodes:
            rows = members[start[node] : stop[node]]
            may_split = len(rows) >= rules.min_split and depth[node] < rules.max_depth
            events = node_events(rows, weights, exits, observed, expected, work) if may_split else 0.0
            if events > 0:
                width = pack(len(rows), observed, expected, events, packed)
                seed = seeds[tree] + SPLITTING + node - root
                found, cut, gain, best = -1, 0, 0.0, -np.inf
                for pool in range(len(pools.tried)):
                    own = columns[pools.starts[pool] : pools.starts[pool + 1]]
                    tried = pools.tried[pool]
                    offer = best_cut(codes, rows, packed, width, rules, own, tried, sums, seed + pool * NEXT_POOL)
                    merit = offer[2] * events - inflation * pools.handicaps[pool]
                    if offer[0] >= 0 and merit > best:
                        found, cut, gain = offer
                        best = merit
                if found >= 0:
                    column[node] = found
                    last_bin[node] = cut
                    skip[node] = n_nodes - node
                    statistic[node] = gain * events
                    middle = start[node] + _partition(rows, codes[found], cut, spare)
                    start[n_nodes] = start[node]
                    stop[n_nodes] = middle
                    start[n_nodes + 1] = middle
                    stop[n_nodes + 1] = stop[node]
                    depth[n_nodes] = depth[n_nodes + 1] = depth[node] + 1
                    n_nodes += 2
            node += 1
        for i in range(start[root], n_members):
            member_weights[i] = weights[members[i]]
        sizes[tree] = node - root
    return Grown(
        sizes,
        column[:node],
        last_bin[:node],
        skip[:node],
        statistic[:node],
        start[:node],
        stop[:node],
        members[:n_members],
        member_weights[:n_members],
    )


@inlined
def _weighted_mean_weight(weights: Floats) -> float:
    total = squares = 0.0
    for weight in weights:
        total += weight
        squares += weight * weight
    return squares / total


@inlined
def _partition(rows: Array, codes: Array, last_bin: int, spare: Array) -> int:
    """Moves the rows that go left to the front, and counts them. Both sides stay in time order."""
    n_left = n_right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        goes_left = np.uint64(codes[row] <= last_bin)
        rows[n_left] = spare[n_right] = row
        n_left += goes_left
        n_right += np.uint64(1) - goes_left
    for i in range(n_right):
        rows[n_left + np.uint64(i)] = spare[i]
    return int(np.int64(n_left))
