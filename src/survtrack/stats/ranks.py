"""Comparing models over several data sets by their ranks (Demšar, 2006)."""

import numpy as np
from scipy import stats

from survtrack.core.arrays import Floats

_PERMUTATIONS = 20_000


def ranks_within_rows(scores: Floats) -> Floats:
    """1 for the highest score of each row. Ties share their ranks."""
    return stats.rankdata(-scores, axis=1)


def friedman(ranks: Floats) -> tuple[float, float]:
    """Friedman's statistic, corrected for ties, and its p-value. `ranks` has a row for each data set.

    The chi-squared approximation is poor for a handful of data sets, so p comes from permuting each row's ranks.
    """
    n_sets, n_models = ranks.shape
    if n_sets < 2 or n_models < 2:
        return np.nan, np.nan
    centred = ranks - (n_models + 1) / 2
    spread = np.square(centred).sum()
    if spread == 0:
        return 0.0, 1.0
    observed = np.square(centred.sum(axis=0)).sum()
    rng = np.random.default_rng(0)
    totals = sum(rng.permuted(np.tile(row, (_PERMUTATIONS, 1)), axis=1) for row in centred)
    as_extreme = np.count_nonzero(np.square(totals).sum(axis=1) >= observed)
    return float((n_models - 1) * observed / spread), (as_extreme + 1) / (_PERMUTATIONS + 1)


def critical_difference(n_sets: int, n_models: int) -> float:
    """Nemenyi's: the least gap between two mean ranks that is significant at 5%, over all pairs."""
    if n_models < 2:
        return np.nan
    quantile = stats.studentized_range.ppf(0.95, n_models, np.inf)
    return float(quantile * np.sqrt(n_models * (n_models + 1) / (12 * n_sets)))


def alike_spans(ordered_ranks: Floats, difference: float) -> list[tuple[int, int]]:
    """The first and last place of each longest run of sorted mean ranks that lie within `difference`."""
    spans: list[tuple[int, int]] = []
    for first, rank in enumerate(ordered_ranks):
        last = int(np.searchsorted(ordered_ranks, rank + difference)) - 1
        if last > first and (not spans or last > spans[-1][1]):
            spans.append((first, last))
    return spans
