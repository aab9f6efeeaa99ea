"""Columns that give the outcome away, found by their values.

Strength alone is no sign of a leak. The tests ask for near certainty, or for a pattern that nothing known at baseline
gives, and for more of either than chance could.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

from survtrack.cohort.covariates.follow_up import ends_with_follow_up, expected_censorings, spread, tracks_follow_up
from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.times.units import DAYS_IN

_CERTAIN = 0.98
_CHANCE = 1e-7
_MOST_ROWS = 20_000
_MOST_PAIRED_ROWS = 400
_FEWEST_ROWS = 12
_MOST_LEVELS = 20
_NARROW = 300
_SCREENED_ROWS = 100
_SCREENED_COLUMNS = 2000
_MOST_SUSPECTS = 20
_EARLIER = 0.67
# The share of the censored that a level with no events must hold. One sex may well be spared a competing cause.
_SPARED = 0.5
_SPARED_BY_OTHERS = 0.9
_ROUNDING = 0.002
_UNIT_RATIOS = np.unique([a / b for a in DAYS_IN.values() for b in DAYS_IN.values()])


def find_leaks(features: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """The reason for each column that restates the outcome: the event, a competing event, or the first of them."""
    reasons = _leaks_of(features, y, _SPARED)
    for other in _other_endpoints(y):
        reasons |= _leaks_of(features.drop(columns=list(reasons)), other, _SPARED_BY_OTHERS)
    return reasons


def _other_endpoints(y: Outcome) -> list[Outcome]:
    """Death; or any event, and then each competing cause with the rest competing with it."""
    if y.end is not None and y.died is not None:
        found = [Outcome.right_censored(y.end, y.died, y.entry)]
    elif y.causes is not None:
        ended = y.of_any_cause
        causes = (y.of_cause(place) for place in range(1, len(y.causes)))
        found = [ended, *(replace(own, competing=(ended.event & ~own.event).astype(np.int64)) for own in causes)]
    else:
        found = []
    return [other for other in found if other.event.any()]


def _leaks_of(features: pd.DataFrame, y: Outcome, spared: float) -> dict[str, str]:
    rows = spread(np.arange(len(y)), _MOST_ROWS)
    if len(rows) < len(y):
        features = features.iloc[rows]
        y = y[rows]
    numeric = np.array([dtype.kind in "iuf" for dtype in features.dtypes], bool)
    numbers = features.loc[:, numeric]
    numbers = numbers.iloc[:, _suspects_of(numbers.to_numpy(), y)]
    found = {name: _reason(features[name], y, spared) for name in [*numbers, *features.columns[~numeric]]}
    reasons = {name: reason for name, reason in found.items() if reason}
    return reasons | _differences(numbers.drop(columns=list(reasons), errors="ignore"), y)


def suspects(numbers: Array, y: Outcome) -> Integers:
    """Of thousands of genes, the few worth a full test: a look at some rows finds any near copy of the outcome."""
    return np.unique(np.concatenate([_suspects_of(numbers, each) for each in (y, *_other_endpoints(y))]))


def _suspects_of(numbers: Array, y: Outcome) -> Integers:
    if numbers.shape[1] <= _NARROW:
        return np.arange(numbers.shape[1])
    events, others = (spread(np.flatnonzero(part), _SCREENED_ROWS // 2) for part in (y.event, ~y.event))
    rows = np.concatenate([events, others])
    strength = np.zeros(numbers.shape[1])
    event = y.event[rows].astype(float)
    time = y.midpoint[events]
    for start in range(0, len(strength), _SCREENED_COLUMNS):
        values = numbers[rows, start : start + _SCREENED_COLUMNS].astype(float)
        found = [_correlations(values[: len(events)], time), _correlations(values, event)]
        if (gaps := np.isnan(values)).any():
            found.append(_correlations(gaps.astype(float), event))
        strength[start : start + _SCREENED_COLUMNS] = np.abs(found).max(axis=0)
    strong = np.flatnonzero(strength > 0.6)
    return np.sort(strong[np.argsort(-strength[strong])[:_MOST_SUSPECTS]])


def restates_time(values: Floats, y: Outcome) -> bool:
    """Whether a column is a copy of the time, or grows with it as only a later record can."""
    rows = spread(np.arange(len(y)), _MOST_ROWS)
    return any(_time_reason(values[rows], each[rows]) for each in (y, *_other_endpoints(y)))


def _reason(column: pd.Series, y: Outcome, spared: float) -> str | None:
    present = column.notna().to_numpy()
    codes = pd.factorize(column)[0] + 1
    has_levels = codes.max() <= _MOST_LEVELS
    values = column.to_numpy(float) if column.dtype.kind in "iuf" else None
    if values is not None and (reason := _time_reason(values, y)):
        return reason
    if _decides(present, y.event) or _only_with_events(present, y) or _only_with_events(~present, y):
        return "filled or empty according to the event"
    if _follows(present.astype(float), y.midpoint, y.event):
        return "filled or empty according to the time"
    if not present.any():
        return None
    if has_levels and _decides(codes[present], y.event[present]):
        return "restates the event"
    if values is not None and _separates(values[present], y.event[present]):
        return "restates the event"
    if _marks_events(codes, y, spared):
        return "restates the event"
    if values is None and has_levels:
        by_time = pd.Series(y.midpoint).groupby(codes).transform("mean").where(present).to_numpy()
        if _follows(by_time, y.midpoint, y.event):
            return "restates the time"
    return None


def _time_reason(values: Floats, y: Outcome) -> str | None:
    times = [y.left, y.right] if y.has_intervals else [y.left]
    if any(_equals(values, time) or _follows(values, time, y.event) for time in times):
        return "restates the time"
    is_later = tracks_follow_up(values, y) or ends_with_follow_up(values, y)
    return "tracks follow-up, as if recorded later" if is_later else None


def _equals(values: Floats, time: Floats) -> bool:
    """Is it the time, in any unit, for a good share of rows? Time to recurrence is, in those who had none."""
    rows = np.isfinite(values) & np.isfinite(time) & (time > 0)
    if rows.sum() < _FEWEST_ROWS:
        return False
    values = values[rows]
    time = time[rows]
    same = _shares_at_unit_ratios(values / time)
    best = same.argmax()
    if same[best] < max(0.25, 6 / len(time)):
        return False
    by_chance = _shares_at_unit_ratios(values / np.roll(time, len(time) // 2))[best]
    return same[best] >= min(10 * by_chance, 0.95) and by_chance < 0.5


def _shares_at_unit_ratios(quotients: Floats) -> Floats:
    """For each ratio of two units of time, the share of `quotients` that are all but equal to it."""
    ordered = np.sort(quotients)
    below = np.searchsorted(ordered, _UNIT_RATIOS * (1 - _ROUNDING), side="right")
    up_to = np.searchsorted(ordered, _UNIT_RATIOS * (1 + _ROUNDING))
    return (up_to - below) / len(ordered)


def _follows(values: Floats, time: Floats, event: Flags) -> bool:
    """Only events count: among the censored, an honest year of entry does fix the time."""
    return _in_step(values[event], time[event])


def _in_step(a: Floats, b: Floats) -> bool:
    """Do nearly all pairs of rows that differ in both stand in the same order, or all in the opposite?"""
    rows = spread(np.flatnonzero(np.isfinite(a) & np.isfinite(b)), _MOST_PAIRED_ROWS)
    if len(rows) < _FEWEST_ROWS:
        return False
    a = a[rows]
    b = b[rows]
    if a.min() == a.max():
        return False
    above = a[:, None] > a
    agree = np.count_nonzero(above & (b[:, None] > b))
    disagree = np.count_nonzero(above & (b[:, None] < b))
    return bool(abs(agree - disagree) > _CERTAIN * (agree + disagree) and stats.kendalltau(a, b).pvalue < _CHANCE)


def _decides(codes: Array, event: Flags) -> bool:
    """Does each level's commoner status get nearly all events right, and nearly all the others?"""
    events, others = (np.bincount(codes[rows].astype(int), minlength=_MOST_LEVELS + 1) for rows in (event, ~event))
    called = events > others
    if not events.any() or not others.any() or (events + others > 0).sum() > len(codes) / 5:
        return False
    is_right = min(events[called].sum() / events.sum(), others[~called].sum() / others.sum()) >= _CERTAIN
    return bool(is_right and special.comb(len(codes), events.sum()) > 2.0 ** (events + others > 0).sum() / _CHANCE)


def _separates(values: Floats, event: Flags) -> bool:
    """Are nearly all events on one side of nearly all the others? A tie is on neither side."""
    if event.all() or not event.any():
        return False
    return abs(2 * _share_above(values[event], values[~event]) - 1) > _CERTAIN and (
        stats.kendalltau(values, event).pvalue < _CHANCE
    )


def _marks_events(codes: Integers, y: Outcome, spared: float) -> bool:
    """Is it a flag for some of the events, as death from the disease is; or for all and more, as progression is?

    Code 0 is a gap.
    """
    counts = np.bincount(codes)
    counts[0] = 0
    levels = [codes == code for code in np.argsort(-counts)[:_MOST_LEVELS] if counts[code] >= _FEWEST_ROWS / 2]
    if not levels:
        return False
    is_unusual = (codes > 0) & ~levels[0]
    if any(_only_with_events(rows, y) for rows in (is_unusual, *levels)):
        return True
    return np.count_nonzero(counts) == 2 and any(_never_with_events(rows, y, spared) for rows in levels)


def _only_with_events(rows: Flags, y: Outcome) -> bool:
    """As a cause of death is: recorded for many of the dead, and for none of the living.

    All may die in a subgroup of high risk too, but then they die early, before they could be censored.
    """
    event = y.event
    both = (rows & event).sum()
    if both < 0.2 * event.sum() or (rows & ~event).sum() > 0.01 * min(both, (~event).sum()):
        return False
    if not stats.hypergeom.sf(both - 1, len(event), event.sum(), rows.sum()) < _CHANCE:
        return False
    others = y.midpoint[event & ~rows]
    if len(others) < 0.1 * event.sum() or _share_above(others, y.midpoint[event & rows]) < _EARLIER:
        return True
    return stats.poisson.cdf((rows & ~event).sum(), expected_censorings(rows, y)) < _CHANCE


def _never_with_events(rows: Flags, y: Outcome, spared: float) -> bool:
    """A subgroup of low risk may have no events either, so it must be most of the censored, and far beyond chance."""
    event = y.event
    censored = ~event & ~y.had_competing
    both = (rows & event).sum()
    if not censored.any():
        censored = ~event
    if both > 0.01 * event.sum() or (rows & censored).sum() < spared * censored.sum():
        return False
    return stats.hypergeom.cdf(both, len(event), event.sum(), rows.sum()) < _CHANCE**3


def _share_above(first: Floats, second: Floats) -> float:
    """Of all pairs of one value from each, the share in which the first is larger. A tie counts as half."""
    first = np.sort(first)
    second = np.sort(second)
    below, not_above = (np.searchsorted(second, first, side).mean() for side in ("left", "right"))
    return (below + not_above) / 2 / len(second)


def _differences(numbers: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """An age at death is no copy of the time, but less the age at diagnosis it is."""
    rows = spread(np.flatnonzero(y.event), _MOST_PAIRED_ROWS)
    every_row = numbers.to_numpy(float)
    values = every_row[rows]
    time = y.right[rows]
    reasons = {}
    for k, name in enumerate(numbers):
        with np.errstate(all="ignore"):
            gaps = values[:, [k]] - values
            close = _correlations(gaps, time) > 0.7
        for other in np.flatnonzero(close & ((gaps < 0).mean(axis=0) < 0.02)):
            if _in_step(gaps[:, other], time) or tracks_follow_up(every_row[:, k] - every_row[:, other], y):
                reasons[name] = f"less {numbers.columns[other]}, restates the time"
    return reasons


def _correlations(columns: Floats, other: Floats) -> Floats:
    """Pearson's, over the rows that each column has; 0 where it has no value."""
    present = np.isfinite(columns)
    if present.all():
        present = present[:, :1]
    else:
        columns = np.where(present, columns, 0.0)
    count, other_total, other_squares = np.array([other**0, other, other**2]) @ present
    total, products = np.array([other**0, other]) @ columns
    with np.errstate(all="ignore"):
        spreads = (np.einsum("ij,ij->j", columns, columns) - total**2 / count) * (
            other_squares - other_total**2 / count
        )
        return np.nan_to_num((products - total * other_total / count) / np.sqrt(spreads), posinf=0, neginf=0)
