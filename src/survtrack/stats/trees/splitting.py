"""The best cut of one node."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.stats.trees.bins import BINS
from survtrack.stats.trees.draws import draw, inlined

LANES = 4
# A smaller statistic is rounding error.
_LEAST_KEY = int(np.float32(1e-9).view(np.int32))


class Rules(NamedTuple):
    min_leaf: int
    min_split: int
    max_depth: int
    cuts_at_random: bool


@inlined
def pack(m: int, observed: Floats, expected: Floats, total: float, packed: Integers) -> int:
    """Puts each row's observed events, expected events and a 1 in one integer, so that one addition sums all three.

    Events are in fixed point, with `total` as 2^(width - 1). Rounding running sums keeps errors from adding up.
    Returns the width of the two event fields; the count has the bits below them.
    """
    count_width = 1
    while m >> count_width:
        count_width += 1
    width = (63 - count_width) // 2
    scale = (1 << (width - 1)) / total
    observed_sum = 0.5
    expected_sum = 0.5
    before = 0
    for i in range(m):
        observed_sum += observed[i] * scale
        expected_sum += expected[i] * scale
        running = (int(observed_sum) << (63 - width)) + (int(expected_sum) << (63 - 2 * width))
        packed[i] = running - before + 1
        before = running
    return width


@inlined
def best_cut(
    codes: Array,
    rows: Array,
    packed: Integers,
    width: int,
    rules: Rules,
    columns: Array,
    wanted: int,
    sums: Integers,
    seed: int,
) -> tuple[int, int, float]:
    """The column, the last bin that goes left, and the statistic for each event; the column is -1 if none will do.

    It tries `wanted` of the `columns`, and one that is constant here does not count. `sums` is room for 2 LANES BINS
    numbers, the first half 0.
    """
    m = len(rows)
    p = len(columns)
    count_field = (1 << (63 - 2 * width)) - 1
    best_column = -1
    best_bin = 0
    best = _LEAST_KEY
    drawn = 0
    tried = 0
    while drawn < p and tried < wanted:
        lanes = min(LANES, wanted - tried, p - drawn)
        for k in range(drawn, drawn + lanes):
            other = np.uint64(k + draw(seed, 2 * k, p - k))
            columns[other], columns[k] = columns[k], columns[other]
        _sum_up_to_each_bin(codes, rows, packed, columns, drawn, lanes, sums)
        for lane in range(lanes):
            column = columns[drawn + lane]
            left = np.uint64((LANES + lane) * BINS)
            own = left + codes[column, rows[0]]
            below = sums[own - np.uint64(1)] if own > left else 0
            tried += (sums[own] - below) & count_field < m
            least = rules.min_leaf
            most = m - rules.min_leaf
            if rules.cuts_at_random:
                aim = least + draw(seed, 2 * (drawn + lane) + 1, most - least + 1)
                at = left
                for b in range(np.uint64(BINS)):
                    at += np.uint64(sums[left + np.uint64(b)] & count_field < aim)
                at -= np.uint64(at > left and sums[at] & count_field > most)
                least = max(least, sums[at] & count_field)
                most = min(most, sums[at] & count_field)
            key = _best_key(sums, left, width, least, most)
            if key > best | (BINS - 1):
                last = first = key & (BINS - 1)
                while first and sums[left + np.uint64(first - 1)] == sums[left + np.uint64(last)]:
                    first -= 1
                # Halfway across the bins that no row here fills.
                best_column = column
                best_bin = (first + last) // 2
                best = key
        drawn += lanes
    return best_column, best_bin, float(np.int32(best).view(np.float32))


@inlined
def _sum_up_to_each_bin(
    codes: Array, rows: Array, packed: Integers, columns: Array, first: int, lanes: int, sums: Integers
) -> None:
    """Four columns at a time share each row's loads, and none waits for its own last sum."""
    a = columns[first]
    b = columns[first + min(1, lanes - 1)]
    c = columns[first + min(2, lanes - 1)]
    d = columns[first + lanes - 1]
    for i in range(len(rows)):
        row = rows[i]
        own = packed[i]
        sums[codes[a, row]] += own
        sums[np.uint64(BINS) + codes[b, row]] += own
        sums[np.uint64(2 * BINS) + codes[c, row]] += own
        sums[np.uint64(3 * BINS) + codes[d, row]] += own
    w = x = y = z = 0
    for k in range(BINS):
        w = w + sums[k]
        x = x + sums[BINS + k]
        y = y + sums[2 * BINS + k]
        z = z + sums[3 * BINS + k]
        sums[4 * BINS + k] = w
        sums[5 * BINS + k] = x
        sums[6 * BINS + k] = y
        sums[7 * BINS + k] = z
    for k in range(LANES * BINS):
        sums[k] = 0


@inlined
def _best_key(sums: Integers, start: np.uint64, width: int, least: int, most: int) -> int:
    """The largest statistic among cuts with `least` to `most` rows on the left, with its bin in the lowest bits.

    With O and E the left side's shares of observed and expected events, the statistic is (O - E)^2 / (E (1 - E)):
    the log-rank one with its Poisson variance. Positive floats sort as their bits do, so the loop has no branch.
    """
    whole = 1 << (width - 1)
    field = (1 << width) - 1
    count_field = (1 << (63 - 2 * width)) - 1
    best = np.int32(0)
    for b in range(BINS):
        left = sums[start + np.uint64(b)]
        observed = left >> (63 - width)
        expected = (left >> (63 - 2 * width)) & field
        count = left & count_field
        excess = np.float32(np.int32(observed - expected))
        variance = np.float32(np.int32(expected)) * np.float32(np.int32(whole - expected))
        is_allowed = (count >= least) & (count <= most) & (variance > 0)
        bits = np.float32(excess * excess / variance).view(np.int32)
        best = max(best, np.int32((bits & -BINS | b) * is_allowed))
    return int(best)
