"""A centre and a scale for each column that no single outlier can move."""

import numpy as np

from survtrack.core.arrays import Floats

# The widths of a standard normal's central 50% and 90%.
_NORMAL_IQR = 1.349
_NORMAL_90 = 3.290


def robust_centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """The median, and a standard deviation read off the quantiles, ignoring NaN.

    A column with two values, or nearly one, is scaled by its range. Constant and empty columns get scale 0.
    """
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    columns = np.arange(len(ordered))
    last = np.full(len(ordered), len(values) - 1)
    has_gaps = np.isnan(ordered[:, -1])
    last[has_gaps] = np.maximum((~np.isnan(ordered[has_gaps])).sum(axis=1) - 1, 0)

    places = np.outer([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1], last if has_gaps.any() else last[:1])
    below, above = (ordered[columns, rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    low, q05, q25, median, q75, q95, high = np.nan_to_num((below + above) / 2)
    spread = np.maximum((q75 - q25) / _NORMAL_IQR, (q95 - q05) / _NORMAL_90)
    below_median = ordered[columns, last // 2]
    two_valued = (below_median == low) | (below_median == high)
    some = np.flatnonzero(two_valued)
    two_valued[some] = ~((ordered[some] > low[some, None]) & (ordered[some] < high[some, None])).any(axis=1)
    return median, np.where(two_valued | (spread == 0), high - low, spread)
