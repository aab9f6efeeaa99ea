"""Products and decompositions that several regressions share."""

import numpy as np

from survtrack.core.arrays import Floats


def weighted_gram(x: Floats, weights: Floats) -> Floats:
    """x' diag(weights) x. Where it can be written as z' z, NumPy computes only half of it."""
    if weights.min(initial=0.0) < 0:
        return (x.T * weights) @ x
    rooted = x * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def spectrum(gram: Floats, negligible: float = 1e-9) -> tuple[Floats, Floats]:
    """The square roots of the eigenvalues that are more than rounding, the largest first, and their vectors."""
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(eigenvalues > negligible * eigenvalues.max(initial=negligible))[::-1]
    return np.sqrt(eigenvalues[kept]), vectors[:, kept]


def exact_axes(x: Floats, most: int) -> Floats:
    """(columns, components): the leading principal axes of a centred matrix, found on its shorter side."""
    if x.shape[1] <= len(x):
        return spectrum(x.T @ x)[1][:, :most]
    lengths, vectors = spectrum(x @ x.T)
    return x.T @ (vectors[:, :most] / lengths[:most])
