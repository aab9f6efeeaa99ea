"""A Cholesky factor L that gains and loses rows, in the top left corner of a larger array."""

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.kernels import compiled

# Sums may be reordered, so that they use vector instructions.
kernel = compiled(error_model="numpy", fastmath={"reassoc", "contract"})

_LEAST_PIVOT = 1e-10


@kernel
def row_dot(matrix: Floats, row: int, vector: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += matrix[row, i] * vector[i]
    return total


@kernel
def add_row(matrix: Floats, row: int, times: float, vector: Floats, length: int) -> None:
    for i in range(length):
        vector[i] += times * matrix[row, i]


@kernel
def append(factor: Floats, size: int, column: Floats) -> None:
    """Extend L L' by `column`, whose entry `size` is the new diagonal. A dependent column gets a tiny pivot."""
    pivot = column[size]
    for a in range(size):
        factor[size, a] = column[a] = (column[a] - row_dot(factor, a, column, a)) / factor[a, a]
        pivot -= column[a] ** 2
    factor[size, size] = np.sqrt(max(pivot, _LEAST_PIVOT))


@kernel
def remove(factor: Floats, size: int, gone: int) -> None:
    """Take row and column `gone` out of L L'. Givens rotations make the later rows triangular again."""
    cosines = np.empty(size)
    sines = np.empty(size)
    for a in range(gone, size - 1):
        for b in range(gone):
            factor[a, b] = factor[a + 1, b]
        carried = factor[a + 1, gone]
        for b in range(gone, a):
            following = factor[a + 1, b + 1]
            factor[a, b] = cosines[b] * carried + sines[b] * following
            carried = cosines[b] * following - sines[b] * carried
        factor[a, a] = np.sqrt(carried**2 + factor[a + 1, a + 1] ** 2)
        cosines[a] = carried / factor[a, a]
        sines[a] = factor[a + 1, a + 1] / factor[a, a]


@kernel
def solve(factor: Floats, size: int, right: Floats) -> Floats:
    """The x of L L' x = right."""
    x = np.empty(size)
    for a in range(size):
        x[a] = (right[a] - row_dot(factor, a, x, a)) / factor[a, a]
    for a in range(size - 1, -1, -1):
        x[a] /= factor[a, a]
        add_row(factor, a, -x[a], x, a)
    return x
