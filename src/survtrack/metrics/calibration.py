"""D-calibration: whether whole predicted curves match what happened."""

import numpy as np
from scipy import stats

from survtrack.core.arrays import Floats

D_BINS = 10


def d_calibration(at_left: Floats, at_right: Floats, weights: Floats | None = None) -> tuple[Floats, float]:
    """The share of subjects whose S(T) falls in each tenth of [0, 1], and a chi-square p-value for evenness.

    The arguments are each subject's own curve at its bounds. A censored subject is spread evenly between
    them, which pulls the shares towards even and makes the test conservative. The test has no weighted form,
    so with `weights` the p-value is NaN.
    """
    edges = np.linspace(0, 1, D_BINS + 1)[1:-1]
    below = np.clip((edges - at_right[:, None]) / np.maximum(at_left - at_right, 1e-12)[:, None], 0, 1)
    shares = np.diff([0.0, *np.average(below, axis=0, weights=weights), 1.0])
    if weights is not None:
        return shares, np.nan
    return shares, float(stats.chisquare(shares * len(at_left)).pvalue)


def own_survival(survival: Floats, times: Floats, at: Floats) -> Floats:
    """Each subject's curve at its own time, with a constant hazard between `times`. 0 at infinity."""
    hazard = -np.log(np.maximum(survival, 1e-300))
    j = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
    share = np.clip((at - times[j]) / (times[j + 1] - times[j]), 0, 1)
    rows = np.arange(len(at))
    return np.exp(-hazard[rows, j] * (1 - share) - hazard[rows, j + 1] * share) * np.isfinite(at)
