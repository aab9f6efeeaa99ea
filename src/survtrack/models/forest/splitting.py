"""The best cut of one node."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.models.forest.draws import draw, kernel


class Rules(NamedTuple):
    max_features: int
    min_leaf: int
    min_split: int
    max_depth: int
    cuts_at_random: bool


@kernel
def pack(m: int, observed: Floats, expected: Floats, total: float, packed: Integers) -> int:
    """Puts each row's observed events, expected events and a 1 in one integer, so that one addition sums all three.

    Events are in fixed point, with `total` as 2^(width - 1). Rounding running sums keeps errors from adding up.
    Returns the width of the two event fields; the count has the bits below them.
    """
    count_width = 1
    while m >> count_width:
        count_width += 1
    width = (63 - count_width) // 2
    scale, observed_sum, expected_sum, before = (1 << (width - 1)) / total, 0.5, 0.5, 0
    for i in range(m):
        observed_sum += observed[i] * scale
        expected_sum += expected[i] * scale
        running = (int(observed_sum) << (63 - width)) + (int(expected_sum) << (63 - 2 * width))
        packed[i], before = running - before + 1, running
    return width


@kernel
def best_cut(
    codes: Array, rows: Array, packed: Integers, width: int, rules: Rules, columns: Array, sums: Integers, seed: int
) -> tuple[int, int, float]:
    """The column, the last bin that goes left, and the statistic for each event; the column is -1 if none will do.

    With O and E the left side's shares of observed and expected events, that is (O - E)^2 / (E (1 - E)): the
    log-rank statistic with its Poisson variance. A column that is constant here does not count as tried.
    """
    m, p = len(rows), len(columns)
    whole, field, count_field = 1 << (width - 1), (1 << width) - 1, (1 << (63 - 2 * width)) - 1
    best_column, best_bin, best_above, best, tried = -1, 0, np.uint64(0), 1e-9, 0
    for k in range(p):
        other = k + draw(seed, 2 * k, p - k)
        column = columns[other]
        columns[other], columns[k] = columns[k], column
        occupied = np.uint64(0)
        for i in range(m):
            own = codes[column, rows[i]]
            sums[own] += packed[i]
            occupied |= np.uint64(1) << np.uint64(own)
        tried += (occupied & (occupied - np.uint64(1))) != 0
        least, most = rules.min_leaf, m - rules.min_leaf
        aim = least + draw(seed, 2 * k + 1, most - least + 1) if rules.cuts_at_random else 0
        left, chosen, chosen_bin, chosen_above = 0, 0, 0, np.uint64(0)
        while occupied:
            code = int(np.int64(trailing_zeros(occupied)))
            occupied &= occupied - np.uint64(1)
            left += sums[code]
            sums[code] = 0
            count = left & count_field
            is_allowed = (count >= least) & (count <= most)
            if rules.cuts_at_random:
                if is_allowed & ((chosen & count_field) < aim):
                    chosen, chosen_bin, chosen_above = left, code, occupied
                continue
            squared, variance = _statistic(left, width, field, whole)
            if is_allowed & (squared > best * variance) and variance > 0:
                best_column, best_bin, best_above, best = column, code, occupied, squared / variance
        squared, variance = _statistic(chosen, width, field, whole)
        if variance > 0 and squared > best * variance:
            best_column, best_bin, best_above, best = column, chosen_bin, chosen_above, squared / variance
        if tried == rules.max_features:
            break
    # Halfway across the bins that no row here fills.
    return best_column, (best_bin + int(np.int64(trailing_zeros(best_above))) - 1) // 2, best


@kernel
def _statistic(left: int, width: int, field: int, whole: int) -> tuple[float, float]:
    observed, expected = left >> (63 - width), (left >> (63 - 2 * width)) & field
    return float((observed - expected) ** 2), float(expected * (whole - expected))
