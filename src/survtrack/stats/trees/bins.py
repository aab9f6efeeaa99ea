"""Columns as quantile bins, so that finding a split needs no sorting."""

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.stats.trees.draws import kernel

# One bit of a 64-bit word for each.
BINS = 64
_VALUES_AT_ONCE = 1 << 16


def binned(values: Floats, order: Integers) -> tuple[Array, Array]:
    """Codes (columns, rows in `order`) and edges (columns, BINS): code <= b exactly where value <= edges[b].

    Values are compared in single precision, here and in prediction, as shap compares them.
    """
    n, p = values.shape
    codes = np.empty((p, n), np.uint8)
    edges = np.full((p, BINS), np.inf, np.float32)
    width = max(_VALUES_AT_ONCE // n, 1)
    for start in range(0, p, width):
        block = slice(start, start + width)
        columns = values[:, block].astype(np.float32)[order].T.copy()
        _place_edges(np.sort(columns), edges[block])
        _encode(columns, edges[block], codes[block])
    return codes, edges


@kernel
def _place_edges(ordered: Array, edges: Array) -> None:
    """Edges lie midway between values. Each value has its own bin if it can; else bins share the rows evenly."""
    n = ordered.shape[1]
    for j in range(len(ordered)):
        column = ordered[j]
        distinct = 1
        for i in range(n - 1):
            distinct += column[i] != column[i + 1]
        filled = 0
        for b in range(BINS - 1):
            filled += 1 if distinct <= BINS else max((n - filled) // (BINS - b), 1)
            while filled < n and column[filled] == column[filled - 1]:
                filled += 1
            if filled >= n:
                break
            below = column[filled - 1]
            above = column[filled]
            middle = np.float32(0.5 * below + 0.5 * above)
            edges[j, b] = middle if middle < above else below


@kernel
def _encode(columns: Array, edges: Array, codes: Array) -> None:
    """A value's code is the number of edges below it."""
    for j in range(len(columns)):
        for i in range(columns.shape[1]):
            code = np.uint8(0)
            value = columns[j, i]
            for b in range(BINS):
                code = np.uint8(code + np.uint8(edges[j, b] < value))
            codes[j, i] = code
