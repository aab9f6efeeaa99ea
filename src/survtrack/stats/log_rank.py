"""The log-rank test of whether groups share one survival curve."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.stats.gray import gray_test
from survtrack.stats.group_scores import GroupTest, coded_groups
from survtrack.stats.kaplan_meier import risk_table
from survtrack.stats.npmle import npmle


def log_rank(y: Any, groups: ArrayLike) -> GroupTest:
    """Two or more groups, with delayed entry if the outcome has it.

    Interval data use Finkelstein's scores from the pooled NPMLE, with their permutation variance. Under competing
    risks this compares cause-specific hazards, and `gray_test` compares risks.
    """
    outcome = as_outcome(y)
    codes, labels = coded_groups(groups, len(outcome))
    observed = np.bincount(codes, outcome.event, len(labels)).astype(float)
    excess, variance = (_interval_scores if outcome.has_intervals else _risk_set_scores)(outcome, codes, len(labels))
    return GroupTest.of_scores(labels, observed, observed - excess, excess, variance)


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


def compare_curves(y: Outcome, groups: ArrayLike) -> GroupTest | None:
    """The test that goes with `group_curves`: Gray's under competing risks, or else log-rank. None if neither holds."""
    if y.end is not None:
        return None
    if y.competing is not None:
        return gray_test(y, groups) if y.entry is None else None
    return None if y.has_intervals and y.entry is not None else log_rank(y, groups)


def log_rank_p(y: Outcome, groups: ArrayLike) -> float:
    """For a figure's title: the p-value of `compare_curves`, or NaN where no test applies."""
    test = compare_curves(y, groups)
    return np.nan if test is None else test.p
