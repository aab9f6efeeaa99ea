"""The linear system of the NPMLE's Newton step.

Node j is the cumulative hazard after j intervals, and node 0 is fixed at zero. Each span is an edge between two
nodes, so the Hessian is a weighted graph Laplacian whose entries lie near the diagonal.
"""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled

_FACTOR_BUDGET = 2e7
_JITTER = 1 + 1e-13


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def solve_laplacian(start: Integers, stop: Integers, curvature: Floats, target: Floats) -> Floats:
    """Solve H x = target for x[1:], with x[0] = 0.

    A band too wide to factor cheaply is cut, and conjugate gradients make up for what was cut.
    """
    k = len(target) - 1
    widest = 0
    for s in range(len(start)):
        widest = max(widest, stop[s] - start[s] if start[s] else 0)
    width = min(widest, max(1, int(np.sqrt(_FACTOR_BUDGET / k))))
    band, reach = _factor(start, stop, curvature, k, width)
    direction = _substitute(band, reach, target)
    if width == widest:
        return direction
    x = np.zeros(k + 1)
    residual = target.copy()
    size = first_size = _dot(residual, direction)
    for _ in range(500):
        if size <= 1e-14 * first_size:
            break
        image = np.zeros(k + 1)
        for s in range(len(start)):
            flow = curvature[s] * (direction[stop[s]] - direction[start[s]])
            image[stop[s]] += flow
            image[start[s]] -= flow
        step = size / _dot(direction, image)
        for j in range(1, k + 1):
            x[j] += step * direction[j]
            residual[j] -= step * image[j]
        smoothed = _substitute(band, reach, residual)
        previous = size
        size = _dot(residual, smoothed)
        for j in range(1, k + 1):
            direction[j] = smoothed[j] + size / previous * direction[j]
    return x


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def _factor(start: Integers, stop: Integers, curvature: Floats, k: int, width: int) -> tuple[Floats, Integers]:
    """H = L D L'. Row j of the result holds 1 / D[j], then column j of L D for `reach[j]` places."""
    band = np.zeros((k + 1, width + 1))
    reach = np.zeros(k + 1, np.int64)
    for s in range(len(start)):
        a = start[s]
        gap = stop[s] - start[s]
        band[a, 0] += curvature[s] * _JITTER
        band[stop[s], 0] += curvature[s] * _JITTER
        if a and gap <= width:
            band[a, gap] -= curvature[s]
            reach[a] = max(reach[a], gap)
    for j in range(1, k + 1):
        reach[j] = max(reach[j], reach[j - 1] - 1)
        band[j, 0] = inverse = 1 / max(band[j, 0], 1e-12)
        for gap in range(1, reach[j] + 1):
            ratio = band[j, gap] * inverse
            below = band[j + gap]
            source = band[j, gap:]
            for i in range(reach[j] - gap + 1):
                below[i] -= ratio * source[i]
    return band, reach


@compiled(error_model="numpy", fastmath={"reassoc", "contract"})
def _substitute(band: Floats, reach: Integers, target: Floats) -> Floats:
    x = target.copy()
    x[0] = 0.0
    for j in range(1, len(x)):
        scaled = x[j] * band[j, 0]
        later = x[j + 1 :]
        column = band[j, 1:]
        for i in range(reach[j]):
            later[i] -= scaled * column[i]
    for j in range(len(x) - 1, 0, -1):
        total = x[j]
        later = x[j + 1 :]
        column = band[j, 1:]
        for i in range(reach[j]):
            total -= column[i] * later[i]
        x[j] = total * band[j, 0]
    return x


@compiled(fastmath={"reassoc", "contract"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(1, len(a)):
        total += a[j] * b[j]
    return total
