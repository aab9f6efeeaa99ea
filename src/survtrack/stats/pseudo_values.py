"""Exact jackknife pseudo-values of the restricted mean survival time, and of the time lost to each cause."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Flags, Floats, Integers, as_times
from survtrack.core.cache import cached, fingerprint
from survtrack.core.errors import InputError
from survtrack.core.kernels import compiled
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.core.source import source_hash, with_imports
from survtrack.stats.fast_pseudo import fast_pseudo_rmst
from survtrack.stats.incidence import pseudo_time_lost
from survtrack.stats.intervals.jackknife import interval_leave_one_out
from survtrack.stats.kaplan_meier import risk_table
from survtrack.stats.npmle import npmle

RMST_PREFIX = "rmst-"
TIME_LOST_PREFIX = "time-lost-"
# Values that other code stored must not pass for this code's.
_SOURCE = source_hash(with_imports(Path(__file__)))
# The exact jackknife of interval data takes time in proportion to the square of the rows.
_MOST_EXACT_ROWS = 20_000


def pseudo_rmst(y: Any, taus: ArrayLike) -> Floats:
    """Exact jackknife pseudo-values, as (subjects, taus): n RMST(everyone) - (n - 1) RMST(without the subject).

    Args:
        y: An `Outcome` without delayed entry.
        taus: The times up to which the mean is restricted.

    Example:
        With no censoring, they are the subjects' own times, cut at tau.

        >>> st.pseudo_rmst(st.Outcome.right_censored([1, 2, 6], [1, 1, 1]), [4]).ravel()
        array([1., 2., 4.])
    """
    outcome = as_outcome(y).of_any_cause
    limits = as_times(taus, "taus")
    n = len(outcome)
    _require_jackknife(outcome)
    if n < 2:
        raise InputError("Pseudo-values need at least two subjects.")
    if outcome.has_intervals:
        return n * npmle(outcome).rmst(limits) - (n - 1) * interval_leave_one_out(outcome, limits)
    table = risk_table(outcome)
    return _kaplan_meier_jackknife(table.times, table.at_risk, table.events, table.slot, outcome.event, limits)


def pseudo_refusal(y: Outcome) -> str | None:
    """What it is about `y` that rules out pseudo-values, if anything."""
    if y.end is not None:
        return "illness seen at visits, with death"
    if y.entry is not None:
        return "delayed entry"
    if y.competing is not None and y.has_intervals:
        return "competing risks with interval censoring"
    return None


def pseudo_key(y: Outcome, taus: Floats) -> str:
    """That of the values which train a network: of RMST, or where causes compete of the time lost to each."""
    if y.causes is None:
        return RMST_PREFIX + fingerprint(_SOURCE, y, taus)
    return TIME_LOST_PREFIX + fingerprint(_SOURCE, y, taus, len(y.causes))


def cached_pseudo_rmst(y: Outcome, taus: Floats) -> Floats:
    """What studies and models use: exact values, or FastPseudo's for interval data of over 20,000 rows."""
    y = y.of_any_cause
    method = fast_pseudo_rmst if y.has_intervals and len(y) > _MOST_EXACT_ROWS else pseudo_rmst
    return cached(pseudo_key(y, taus), lambda: method(y, taus))


def cached_pseudo_time_lost(y: Outcome, taus: Floats) -> Floats:
    """(subjects, causes, taus), for competing risks."""
    _require_jackknife(y)
    as_table = cached(pseudo_key(y, taus), lambda: pseudo_time_lost(y, taus).reshape(len(y), -1))
    return as_table.reshape(len(y), -1, len(taus))


def _require_jackknife(y: Outcome) -> None:
    if refused := pseudo_refusal(y):
        raise InputError(f"Pseudo-values do not handle {refused}: the jackknife is biased or undefined there.")


@compiled(error_model="numpy")
def _kaplan_meier_jackknife(
    times: Floats, at_risk: Floats, events: Floats, slot: Integers, event: Flags, taus: Floats
) -> Floats:
    """Without a subject who exits at t_j, every risk set up to t_j is one smaller and the later ones stand:

    RMST = area of the reduced curve before t_j + its height after t_j x the full curve's mean residual life.
    """
    n = len(slot)
    m = len(times)
    by_exit = np.empty((m, 2, len(taus)))
    residual = np.empty(m)
    for t, tau in enumerate(taus):
        ahead = 0.0
        following = tau
        for j in range(m - 1, -1, -1):
            now = min(times[j], tau)
            residual[j] = following - now + ahead
            ahead = residual[j] * (1 - events[j] / at_risk[j])
            following = now
        everyone = following + ahead
        area = 0.0
        height = 1.0
        previous = 0.0
        for j in range(m):
            now = min(times[j], tau)
            area += height * (now - previous)
            drop = height / max(at_risk[j] - 1, 1.0)
            height = height - drop * events[j]
            previous = now
            by_exit[j, 0, t] = n * everyone - (n - 1) * (area + height * residual[j])
            by_exit[j, 1, t] = n * everyone - (n - 1) * (area + (height + drop) * residual[j])
    pseudo = np.empty((n, len(taus)))
    for i in range(n):
        for t in range(len(taus)):
            pseudo[i, t] = by_exit[slot[i], int(event[i]), t]
    return pseudo
