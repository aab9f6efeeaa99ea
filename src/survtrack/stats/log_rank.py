"""The log-rank test of whether groups share one survival curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, xlogy

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.stats.kaplan_meier import risk_table
from survtrack.stats.npmle import npmle


@dataclass(frozen=True, eq=False)
class LogRank:
    """`observed` and `expected` count events in each of `groups`. With nothing to compare, `p` is NaN."""

    groups: Array
    observed: Floats
    expected: Floats
    statistic: float
    degrees_of_freedom: int
    p: float


def log_rank(y: Any, groups: ArrayLike) -> LogRank:
    """Two or more groups, with delayed entry if the outcome has it.

    Interval data use Finkelstein's scores from the pooled NPMLE, with their permutation variance.
    """
    outcome = as_outcome(y)
    codes, labels = coded_groups(groups, len(outcome))
    observed = np.bincount(codes, outcome.event, len(labels)).astype(float)
    excess, variance = (_interval_scores if outcome.has_intervals else _risk_set_scores)(outcome, codes, len(labels))
    spreads, axes = np.linalg.eigh(variance)
    informative = spreads > 1e-10 * max(spreads.max(), 1.0)
    statistic = float((np.square(excess @ axes[:, informative]) / spreads[informative]).sum())
    rank = int(informative.sum())
    p = float(chdtrc(rank, statistic)) if rank else np.nan
    return LogRank(labels, observed, observed - excess, statistic, rank, p)


def coded_groups(groups: ArrayLike, n_subjects: int) -> tuple[Integers, Array]:
    """Each subject's group as 0, 1, 2, ..., and the labels: sorted, or in a categorical's own order."""
    codes, labels = pd.factorize(pd.Series(groups), sort=True)
    if len(codes) != n_subjects or (codes < 0).any():
        raise InputError(f"groups must give each of the {n_subjects} subjects a label, none of them missing.")
    return codes, np.asarray(labels)


def _risk_set_scores(y: Outcome, codes: Integers, n_groups: int) -> tuple[Floats, Floats]:
    """Observed minus expected events, and their hypergeometric covariance."""
    table = risk_table(y)
    dying = table.events > 0
    events = table.events[dying]
    at_risk = table.at_risk[dying]
    # A subject is at risk at the event times from `first` up to, but not including, `stop`.
    stop = np.cumsum(dying)[table.slot]
    first = np.searchsorted(table.times[dying], y.at_risk_after, side="right") if y.entry is not None else 0
    size = len(events) + 1
    entering, leaving = (np.bincount(codes * size + at, minlength=n_groups * size) for at in (first, stop))
    share = (entering - leaving).reshape(n_groups, size).cumsum(axis=1)[:, :-1] / at_risk
    spread = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    excess = np.bincount(codes, y.event, n_groups) - share @ events
    return excess, np.diag(share @ spread) - (share * spread) @ share.T


def _interval_scores(y: Outcome, codes: Integers, n_groups: int) -> tuple[Floats, Floats]:
    if y.entry is not None:
        raise InputError("The log-rank test does not take delayed entry together with interval-censored outcomes.")
    curve = npmle(y)
    before = curve.survival(y.open_left)
    after = np.where(y.event, curve.survival(y.right), 0.0)
    scores = (xlogy(before, before) - xlogy(after, after)) / (before - after)
    scores -= scores.mean()
    sizes = np.bincount(codes)
    variance = scores @ scores / max(len(y) - 1, 1) * (np.diag(sizes) - np.outer(sizes, sizes) / len(y))
    return scores @ np.eye(n_groups)[codes], variance


def log_rank_p(y: Outcome, groups: ArrayLike) -> float:
    """For a figure's title: NaN where the test does not apply."""
    return np.nan if y.has_intervals and y.entry is not None else log_rank(y, groups).p
