"""Where one tree's out-of-bag rows end up when each column in turn is shuffled among them."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Flags, Integers
from survtrack.stats.trees.draws import PERMUTING, draw, kernel

_WALKS_AT_ONCE = 256


class Tree(NamedTuple):
    """For each node. `line`, from 1, is the same for nodes whose columns are shuffled together."""

    column: Array
    threshold: Array
    skip: Array
    level: Array
    line: Array


@kernel
def shuffled_rows(is_kept: Flags, seed: int, place: Integers) -> Array:
    """The kept rows in random order. Sets each one's `place` in it."""
    rows = np.empty(len(is_kept), np.uint32)
    m = 0
    for row in range(len(is_kept)):
        rows[m] = row
        m += is_kept[row]
    for i in range(m):
        other = i + draw(seed, PERMUTING + i, m - i)
        rows[i], rows[other] = rows[other], rows[i]
        place[rows[i]] = i
    return rows[:m]


@kernel
def shuffled_levels(values: Array, rows: Array, tree: Tree, n_lines: int, seed: int) -> Array:
    """(lines, rows): each row's level as it is in line 0, and with that line's columns shuffled in the others.

    Values move round the shuffled rows, and a row walks again only from the first node where one turns it aside.
    """
    m = len(rows)
    levels = np.empty((n_lines, m), np.uint8)
    turned = np.zeros(n_lines, np.int64)
    shift = np.empty(n_lines, np.int64)
    for line in range(n_lines):
        shift[line] = 1 + draw(seed, PERMUTING + m + line, max(m - 1, 1))
    walks = np.empty((_WALKS_AT_ONCE + n_lines, 5), np.uint32)
    n_walks = np.uint64(0)
    for i in range(m):
        row = rows[i]
        node = np.uint64(0)
        while tree.skip[node]:
            line = tree.line[node]
            column = tree.column[node]
            left = node + tree.skip[node]
            donor = rows[np.uint64(i + shift[line] - m * (i + shift[line] >= m))]
            own = values[row, column] > tree.threshold[node]
            lent = values[donor, column] > tree.threshold[node]
            walks[n_walks, 0] = left + np.uint64(lent)
            walks[n_walks, 1] = line
            walks[n_walks, 2] = i
            walks[n_walks, 3] = row
            walks[n_walks, 4] = donor
            n_walks += np.uint64((own != lent) & (turned[line] != i + 1))
            turned[line] = max(turned[line], (own != lent) * (i + 1))
            node = left + np.uint64(own)
        for line in range(n_lines):
            levels[line, i] = tree.level[node]
        if n_walks >= _WALKS_AT_ONCE or i == m - 1:
            _finish(walks, int(np.int64(n_walks)), values, tree, levels)
            n_walks = np.uint64(0)
    return levels


@kernel
def _finish(walks: Array, n_walks: int, values: Array, tree: Tree, levels: Array) -> None:
    """All walks take a step in turn, so that none waits on another's memory, and those that end drop out."""
    while n_walks:
        going = np.uint64(0)
        for w in range(n_walks):
            node = walks[w, 0]
            line = walks[w, 1]
            i = walks[w, 2]
            row = walks[w, 3]
            donor = walks[w, 4]
            source = walks[w, np.uint64(3) + np.uint64(tree.line[node] == line)]
            child = node + tree.skip[node] + np.uint64(values[source, tree.column[node]] > tree.threshold[node])
            levels[line, i] = tree.level[child]
            walks[going, 0] = child
            walks[going, 1] = line
            walks[going, 2] = i
            walks[going, 3] = row
            walks[going, 4] = donor
            going += np.uint64(tree.skip[child] != 0)
        n_walks = int(np.int64(going))
