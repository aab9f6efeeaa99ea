"""Tests of paired differences between two models' scores."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from survtrack.core.arrays import Floats

Z_95 = 1.959964
TRAINING_ALLOWANCE = 1.15
# What the folds learn from each other's test rows at worst doubles the variance of a difference. It does so where all
# that sets two models apart is learned by chance: between like flexible models, or between `km` and a model of noise.
WIDEST_ALLOWANCE = 2**0.5


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval, and the two-sided p-value against zero. NaN where there are too few values."""

    mean: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan

    def within(self, least: float, most: float) -> Estimate:
        """With the interval cut to the values that the quantity can take."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return Estimate(self.mean, low, high, self.p)


def corrected_t(values: Floats, test_to_train: float) -> Estimate:
    """Nadeau and Bengio: J overlapping splits give a variance of (1 / J + n_test / n_train) s^2."""
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan)
    error = np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1))
    return _t_estimate(float(values.mean()), error, len(values) - 1)


def from_subjects(
    values: Floats, influence: Floats, weights: Floats | None = None, allowance: float = TRAINING_ALLOWANCE
) -> Estimate:
    """The mean of a score's `values` over splits. `influence` has each independent subject's part in its error.

    Those parts leave out that the splits' models learn from each other's test rows, for which the error is widened.
    It is never less than the spread between splits implies, which covers models that vary much from fit to fit.
    """
    count = len(influence)
    mean = float(np.average(values, weights=weights)) if len(values) else np.nan
    if count < 2 or not len(values):
        return Estimate(mean)
    error = float(np.linalg.norm(influence)) * (count / (count - 1)) ** 0.5
    if len(values) > 1:
        shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
        between = np.sqrt(shares**2 @ (values - mean) ** 2 / (1 - shares @ shares))
        error = max(allowance * error, between)
    return _t_estimate(mean, error, count - 1)


def from_bootstrap(observed: float, resampled: Floats, share: float = 1.0) -> Estimate:
    """A normal interval from the spread of the resampled values, each of which had `share` of the subjects."""
    if len(resampled) < 2:
        return Estimate(observed)
    return _t_estimate(observed, resampled.std(ddof=1) * share**0.5, np.inf)


def wilcoxon_p(differences: Floats) -> float:
    if len(differences) < 2:
        return np.nan
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p_values: Floats) -> Floats:
    """P-values adjusted for all of them having been looked at. NaNs stay, and do not count."""
    order = np.argsort(p_values)
    factors = np.isfinite(p_values).sum() - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * p_values[order]), 1.0)
    return adjusted


def _t_estimate(mean: float, error: float, freedom: float) -> Estimate:
    if error <= 1e-12 * abs(mean) or error < 1e-15:
        # Equal values, as from a few tiny folds, say nothing of the uncertainty.
        return Estimate(mean) if abs(mean) > 1e-15 else Estimate(0.0, 0.0, 0.0, 1.0)
    margin = float(stats.t.isf(0.025, freedom) * error)
    return Estimate(mean, mean - margin, mean + margin, float(2 * stats.t.sf(abs(mean) / error, freedom)))
