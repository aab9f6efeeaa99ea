"""Whether a column differs between groups."""

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.core.arrays import Array, Floats


def ancova_p(values: Floats, groups: Array, covariates: Floats) -> float:
    """The F test of adding `groups` to a linear model on `covariates`; with none, one-way ANOVA.

    Rows with a gap are left out. NaN where nothing is left to test.
    """
    is_whole = ~np.isnan(values) & ~np.isnan(covariates).any(axis=1)
    values = values[is_whole]
    covariates = covariates[is_whole]
    if len(np.unique(values)) < 2:
        return np.nan
    spread = covariates.std(axis=0)
    without = np.column_stack(
        (np.ones(len(values)), (covariates - covariates.mean(axis=0)) / np.where(spread, spread, 1))
    )
    squares = []
    ranks = []
    for design in (without, np.hstack((without, pd.get_dummies(groups[is_whole]).to_numpy(float)))):
        coefficients, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-10)
        squares.append(np.square(values - design @ coefficients).sum())
        ranks.append(rank)
    added = ranks[1] - ranks[0]
    left = len(values) - ranks[1]
    if not added or not left or squares[0] < 1e-20 * np.square(values).sum():
        return np.nan
    return float(stats.f.sf((squares[0] - squares[1]) / added / (max(squares[1], 1e-300) / left), added, left))


def chi_square_p(counts: Array) -> tuple[float, bool]:
    """Pearson's test without a continuity correction, and whether over a fifth of cells expect fewer than 5."""
    filled = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(filled.shape) < 2:
        return np.nan, False
    found = stats.chi2_contingency(filled, correction=False)
    return float(found.pvalue), bool((found.expected_freq < 5).mean() > 0.2)
