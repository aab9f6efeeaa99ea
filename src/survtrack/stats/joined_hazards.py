"""From the cumulative hazards of competing events to their absolute risks."""

import numpy as np

from survtrack.core.arrays import Array, Floats
from survtrack.core.kernels import compiled


def between_steps(values: Floats, grid: Floats, times: Floats) -> Floats:
    """Along the last axis of `values`, which follows `grid`: straight between its times, and level outside them."""
    place = np.interp(times, grid, np.arange(len(grid)))
    before = place.astype(int)
    after = np.minimum(before + 1, len(grid) - 1)
    return values[..., before] + (place - before) * (values[..., after] - values[..., before])


def incidences_of(hazards: Floats, grid: Floats, times: Floats) -> Floats:
    """(subjects, causes, times), from cumulative hazards as (causes, subjects, grid)."""
    passed = np.searchsorted(grid, times, side="right")
    needed = hazards[:, :, : passed.max(initial=0) + 1]
    joined = np.concatenate((needed, between_steps(hazards, grid, times)), axis=2)
    return shared_out(np.ascontiguousarray(joined, float), passed)


@compiled()
def shared_out(hazards: Floats, passed: Array) -> Floats:
    """Over a step, F_k grows by S (1 - exp(-sum dH)) dH_k / sum dH, so that the risks and S add up to 1.

    `hazards` is (causes, subjects, steps and then times), and `passed` counts the steps up to each time.
    """
    causes, n, width = hazards.shape
    steps = width - len(passed)
    result = np.empty((n, causes, len(passed)))
    so_far = np.zeros((width + 1, causes))
    free = np.ones(width + 1)
    rates = np.empty(width)
    gained = np.empty(causes)
    for i in range(n):
        for j in range(width):
            start = j if j < steps else passed[j - steps]
            total = 0.0
            for k in range(causes):
                gained[k] = max(hazards[k, i, j] - (hazards[k, i, start - 1] if start else 0.0), 0.0)
                total += gained[k]
            lost = -free[start] * np.expm1(-total)
            free[j + 1] = free[start] - lost
            rates[j] = lost / total if total > 0 else 0.0
            # Part of a step goes at the whole step's rate, which keeps every risk rising.
            rate = rates[start] if start < steps else rates[j]
            for k in range(causes):
                so_far[j + 1, k] = so_far[start, k] + rate * gained[k]
                if j >= steps:
                    result[i, k, j - steps] = min(so_far[j + 1, k], 1.0)
    return result
