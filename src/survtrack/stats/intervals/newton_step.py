"""One Newton step for the NPMLE, bent so that no hazard becomes negative."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.stats.intervals.laplacian import solve_laplacian


@compiled(error_model="numpy")
def feasible_move(a: Integers, b: Integers, curvature: Floats, slope: Floats, h: Floats) -> Floats:
    """A change in cumulative hazard that raises the quadratic model and leaves no hazard negative.

    Hazards that the Newton step would make negative are held at zero and the rest solved again. Holding them all
    at once is quick; where that gains nothing, the first to reach zero is held, one at a time, which always gains.
    """
    k = len(h)
    newton = solve_laplacian(a, b, curvature, slope)
    for at_once in (True, False):
        move = newton
        reached = h.copy()
        free = np.ones(k)
        held = 0
        while True:
            share = 1.0
            first = -1
            for j in range(k):
                aim = h[j] + move[j + 1] - move[j]
                if free[j] and aim < 0:
                    if first < 0 or reached[j] / (reached[j] - aim) < share:
                        share = reached[j] / (reached[j] - aim)
                        first = j
                    if at_once or reached[j] == 0:
                        free[j] = 0.0
            if first < 0:
                break
            for j in range(k):
                reached[j] += share * (h[j] + move[j + 1] - move[j] - reached[j])
            free[first] = 0.0
            held += 1
            move = _move_with_zeros(a, b, curvature, slope, h, free)
        if held == 0:
            break
        gain = 0.0
        for j in range(1, k + 1):
            gain += slope[j] * move[j]
        for s in range(len(a)):
            gain -= curvature[s] * (move[b[s]] - move[a[s]]) ** 2 / 2
        if gain > 0:
            break
    return move


@compiled(error_model="numpy")
def _move_with_zeros(a: Integers, b: Integers, curvature: Floats, slope: Floats, h: Floats, free: Floats) -> Floats:
    """The best move under the quadratic model that takes every hazard not `free` to zero."""
    k = len(h)
    move = np.zeros(k + 1)
    node = np.zeros(k + 1, np.int64)
    for j in range(k):
        move[j + 1] = move[j] - h[j] * (1 - free[j])
        node[j + 1] = node[j] + (free[j] > 0)
    if node[k] == 0:
        return move
    target = np.zeros(node[k] + 1)
    for j in range(k + 1):
        target[node[j]] += slope[j]
    first = np.empty_like(a)
    last = np.empty_like(b)
    stiffness = np.empty_like(curvature)
    for s in range(len(a)):
        first[s] = node[a[s]]
        last[s] = node[b[s]]
        stiffness[s] = curvature[s] * (first[s] != last[s])
        flow = curvature[s] * (move[b[s]] - move[a[s]])
        target[last[s]] -= flow
        target[first[s]] += flow
    rest = solve_laplacian(first, last, stiffness, target)
    for j in range(k + 1):
        move[j] += rest[node[j]]
    return move
