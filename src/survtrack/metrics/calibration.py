"""Whether predicted chances of the event match what happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.splits import bootstrap_rows
from survtrack.metrics.status import require_observed_from_zero, status_at
from survtrack.stats.kaplan_meier import confidence_band
from survtrack.stats.newton import newton_maximum
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.paired import Z_95

_EDGE = 1e-6
_MOST_BINS = 10
_EVENTS_PER_BIN = 20
_BOOTSTRAP_ROWS = 1_000_000
D_BINS = 10


@dataclass(frozen=True)
class Ratio:
    """A value that is 1 for a calibrated model, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_one(self) -> bool:
        return self.low > 1 or self.high < 1


def calibration_curve(y: Outcome, predicted: Floats, time: float) -> pd.DataFrame:
    """In equal bins of the predicted chance of an event by `time`: its mean, and the observed chance."""
    bins = int(np.clip((y.right <= time).sum() // _EVENTS_PER_BIN, 3, _MOST_BINS))
    bin_of = np.searchsorted(np.quantile(predicted, np.linspace(0, 1, bins + 1)[1:-1]), predicted)
    rows = []
    for number in np.unique(bin_of):
        own = y[bin_of == number]
        (lowest,), (highest,) = np.full((2, 1), np.nan) if y.has_intervals else confidence_band(own, np.array([time]))
        survival = marginal_curve(own).survival([time])[0]
        observed = np.nan if own.follow_up < time and survival > 0 else 1 - survival
        rows.append((predicted[bin_of == number].mean(), observed, 1 - highest, 1 - lowest))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])


def observed_over_expected(y: Outcome, predicted: Floats, time: float, groups: Integers) -> Ratio:
    """The observed chance of an event by `time` over the mean predicted one, with a bootstrap over groups."""
    require_observed_from_zero(y, "The observed/expected ratio")

    def ratio(rows: Integers) -> float:
        return (1 - marginal_curve(y[rows]).survival([time])[0]) / max(predicted[rows].mean(), _EDGE)

    if not (value := ratio(np.arange(len(y)))):
        raise UndefinedScoreError("no event is observed by then")
    rng = np.random.default_rng(0)
    resamples = int(np.clip(_BOOTSTRAP_ROWS // len(y), 40, 200))
    spread = np.std([ratio(bootstrap_rows(len(y), groups, rng)) for _ in range(resamples)], ddof=1)
    margin = np.exp(Z_95 * spread / value)
    return Ratio(value, value / margin, value * margin)


def calibration_slope(y: Outcome, predicted: Floats, time: float, groups: Integers) -> Ratio:
    """The weighted logistic slope of status on the predicted log odds. Below 1, predictions are too extreme."""
    status = status_at(y, np.array([time]))
    case = status.case[:, 0]
    control = status.control[:, 0]
    log_odds = special.logit(np.clip(predicted, _EDGE, 1 - _EDGE))
    if np.ptp(log_odds) < 1e-9 or not case.any() or not control.any():
        raise UndefinedScoreError("predictions or statuses do not vary")
    x = np.column_stack((np.ones(len(case)), log_odds - log_odds.mean()))

    def residuals(beta: Floats) -> Floats:
        return case - (case + control) * special.expit(x @ beta)

    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        linear = x @ beta
        chance = special.expit(x @ beta)
        value = case @ special.log_expit(linear) + control @ special.log_expit(-linear)
        return value, residuals(beta) @ x, (x.T * (case + control) * chance * (1 - chance)) @ x

    fit = newton_maximum(likelihood, np.zeros(2), np.zeros((2, 2)))
    influence = residuals(fit.parameters) * (x @ fit.covariance[1])
    slope = fit.parameters[1]
    margin = Z_95 * np.linalg.norm(np.bincount(groups, influence))
    return Ratio(slope, slope - margin, slope + margin)


def d_calibration(at_left: Floats, at_right: Floats) -> tuple[Floats, float]:
    """The share of subjects whose S(T) falls in each tenth of [0, 1], and a chi-square p-value for evenness.

    The arguments are each subject's own curve at its bounds. A censored subject is spread evenly between
    them, which pulls the shares towards even and makes the test conservative.
    """
    edges = np.linspace(0, 1, D_BINS + 1)[1:-1]
    below = np.clip((edges - at_right[:, None]) / np.maximum(at_left - at_right, 1e-12)[:, None], 0, 1)
    shares = np.diff([0.0, *below.mean(axis=0), 1.0])
    return shares, float(stats.chisquare(shares * len(at_left)).pvalue)


def own_survival(survival: Floats, times: Floats, at: Floats) -> Floats:
    """Each subject's curve at its own time, with a constant hazard between `times`. 0 at infinity."""
    hazard = -np.log(np.maximum(survival, 1e-300))
    j = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
    share = np.clip((at - times[j]) / (times[j + 1] - times[j]), 0, 1)
    rows = np.arange(len(at))
    return np.exp(-hazard[rows, j] * (1 - share) - hazard[rows, j + 1] * share) * np.isfinite(at)
