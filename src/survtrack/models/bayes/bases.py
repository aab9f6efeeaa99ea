"""Functions of the prepared columns, learned without the outcome, for the dense models to weigh."""

import numpy as np
from scipy import special
from sklearn.utils.extmath import randomized_svd

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable, Stored
from survtrack.stats.matrices import exact_axes

_LARGEST_EXACT = 800
_QUANTILES = np.array([0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.995])
_WAVES = 4


def principal_axes(x: Floats, most: int, seed: int) -> Floats:
    """(columns, components) of a centred matrix, the largest first. The cost is linear in rows and in columns."""
    if min(x.shape) > min(_LARGEST_EXACT, 8 * most):
        return randomized_svd(x, most, n_iter=2, random_state=seed)[2].T
    return exact_axes(x, most)


class NormalScores(Storable):
    """Makes each column about normal, so that a skewed marker acts as its logarithm would. Indicators stay."""

    stored = Stored("knots", "levels", "can_bend")

    def __init__(self, x: Floats) -> None:
        self.knots = []
        self.levels = []
        for column in x.T:
            values, counts = np.unique(column, return_counts=True)
            ranks = (counts.cumsum() - counts / 2) / len(column)
            kept = np.unique(np.searchsorted(counts.cumsum(), _QUANTILES * len(column)))
            is_indicator = len(values) < 3
            self.knots.append(values if is_indicator else values[kept])
            self.levels.append(values - column.mean() if is_indicator else special.ndtri(ranks[kept]))
        self.can_bend = np.array([len(knots) > 2 for knots in self.knots], bool)

    def __call__(self, x: Floats) -> Floats:
        out = np.empty(x.shape)
        for j, (knots, levels) in enumerate(zip(self.knots, self.levels, strict=True)):
            out[:, j] = np.interp(x[:, j], knots, levels)
        return out


def bends(scores: Floats) -> Floats:
    """Cosines over the range of one column's normal scores. The faster ones are smaller, and so shrunk harder."""
    waves = np.arange(2, 2 + _WAVES)
    return np.cos(np.outer(np.clip(scores / 6 + 0.5, 0, 1), np.pi * waves)) * (2 / waves) ** 1.5


def products(scores: Floats) -> Floats:
    first, second = np.triu_indices(scores.shape[1], 1)
    return scores[:, first] * scores[:, second]
