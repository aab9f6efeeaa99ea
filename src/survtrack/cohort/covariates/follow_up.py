"""How a column relates to the end of follow-up among the censored.

A risk factor foretells events, and a year of entry foretells censoring. A column that foretells both, as a count of
visits does, was recorded while follow-up ran.
"""

import numpy as np

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.outcome import Outcome

_TRACKING = 0.7
# Age and calendar year fall as follow-up rises, and may foretell both to a degree.
_TRACKING_INVERSELY = 0.8
_STANDARD_ERRORS = 3
_FEW_VALUES = 10
_FEWEST_BY_CHANCE = 15
_MOST_EXITS = 200
_MOST_OTHERS = 400


def tracks_follow_up(values: Floats, y: Outcome) -> bool:
    """Do those who are followed for longer have larger values, both after an event and after a censoring?"""
    is_known = np.isfinite(values)
    found = []
    for exits in (~y.event & ~y.had_competing, y.event):
        concordance, error = _concordance(values, y, np.flatnonzero(exits & is_known), np.flatnonzero(is_known))
        if abs(concordance - 0.5) < max(_TRACKING - 0.5, _STANDARD_ERRORS * error):
            return False
        found.append(concordance)
    return min(found) > _TRACKING or max(found) < 1 - _TRACKING_INVERSELY


def ends_with_follow_up(values: Floats, y: Outcome) -> bool:
    """Is it never above a subject's own time, though often above another's? So is the time of any earlier event."""
    rows = np.isfinite(values) & (values > 0)
    # With delayed entry, an honest age at entry is never above the age at exit.
    if y.entry is not None:
        return False
    time = np.where(y.event, y.right, y.left)[rows]
    ordered = np.sort(values[rows])
    if np.count_nonzero(ordered[1:] > ordered[:-1]) < _FEW_VALUES:
        return False
    by_chance = np.searchsorted(np.sort(time), ordered).sum() / len(time)
    above = np.count_nonzero(values[rows] > time)
    return bool(by_chance >= max(_FEWEST_BY_CHANCE, 0.05 * len(time)) and above <= 0.02 * by_chance)


def outlasts_follow_up(values: Floats, y: Outcome) -> bool:
    """Is it never below a subject's own time, though often below another's? So is the time of a later death."""
    rows = np.isfinite(values)
    time = np.where(y.event, y.right, y.left)[rows]
    by_chance = (len(time) - np.searchsorted(np.sort(time), values[rows], side="right")).sum() / max(len(time), 1)
    is_below = (values[rows] < time).sum()
    return bool(by_chance >= max(_FEWEST_BY_CHANCE, 0.05 * len(time)) and is_below <= 0.02 * by_chance)


def expected_censorings(rows: Flags, y: Outcome) -> float:
    """How many of these rows would be censored, at the whole cohort's rate, in the time that they were followed."""
    time = y.midpoint
    censored = time[~y.event]

    def at_risk(among: Flags) -> Integers:
        entered = np.searchsorted(np.sort(y.at_risk_after[among]), censored)
        return entered - np.searchsorted(np.sort(time[among]), censored)

    return float((at_risk(rows) / np.maximum(at_risk(np.ones(len(y), bool)), 1)).sum())


def spread(rows: Integers, most: int) -> Integers:
    """Up to `most` of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def _concordance(values: Floats, y: Outcome, exits: Integers, others: Integers) -> tuple[float, float]:
    """The share of those still followed at an exit whose value is the larger, and its standard error by chance."""
    exits = spread(exits, _MOST_EXITS)
    others = spread(others, _MOST_OTHERS)
    time = y.midpoint
    is_followed = (time[others] > time[exits, None]) & (y.at_risk_after[others] < time[exits, None])
    pairs = np.count_nonzero(is_followed, axis=1)
    if not pairs.any():
        return 0.5, np.inf
    larger = np.count_nonzero(is_followed & (values[others] > values[exits, None]))
    smaller = np.count_nonzero(is_followed & (values[others] < values[exits, None]))
    concordance = 0.5 + 0.5 * (larger - smaller) / pairs.sum()
    # Each exit's rank among those still followed is uniform, with a variance of (n + 2) / 12n.
    return concordance, np.sqrt((pairs * (pairs + 2)).sum() / 12) / pairs.sum()
