"""A screen that keeps a few columns where the signal is sparse, and many where it is spread."""

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.stats.screens.score_test import forward_screen, score_tests
from survtrack.stats.screens.sieve import Sieve

_MOST_FORWARD = 30
_SPREAD_SIGNAL = 3.0


def adaptive_screen(sieve: Sieve, z: Floats, x: Floats, most: int, groups: Array | None = None) -> Integers:
    """The forward screen's columns. If the rest still predict together, the best of them too, up to `most` in all."""
    chosen = forward_screen(sieve, z, x, min(most, _MOST_FORWARD), groups)
    null = sieve.fit(z)
    if global_score(null.residual, z, np.delete(x, chosen, axis=1)) < _SPREAD_SIGNAL:
        return chosen
    evidence = score_tests(null, x, False, groups).evidence
    evidence[chosen] = np.inf
    return np.argsort(-evidence, kind="stable")[:most]


def global_score(residual: Floats, z: Floats, x: Floats) -> float:
    """|x'r|^2 / |r|^2, net of `z`, in standard deviations from its mean over residuals r of random direction."""
    axes = np.linalg.qr(np.column_stack((np.ones(len(z)), z)))[0]
    x = x - axes @ (axes.T @ x)
    residual = residual - axes @ (axes.T @ residual)
    freedom = len(z) - axes.shape[1]
    gram = x.T @ x if x.shape[1] < len(x) else x @ x.T
    trace = np.trace(gram)
    length = residual @ residual
    if freedom < 2 or (spread := np.square(gram).sum() - trace**2 / freedom) <= 0 or length == 0:
        return 0.0
    excess = np.square(residual @ x).sum() / length - trace / freedom
    return float(excess / np.sqrt(2 * spread / (freedom * (freedom + 2))))
