"""Columns that give the outcome away, found by their values.

The tests ask for near certainty, which no honest predictor reaches, and for more of it than chance could give.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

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
_UNIT_RATIOS = np.array([a / b for a in DAYS_IN.values() for b in DAYS_IN.values()])


def find_leaks(features: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """The reason for each column that restates the outcome."""
    rows = _spread(np.arange(len(y)), _MOST_ROWS)
    if len(rows) < len(y):
        features = features.iloc[rows]
        y = y[rows]
    numeric = np.array([dtype.kind in "iuf" for dtype in features.dtypes], bool)
    numbers = features.loc[:, numeric]
    numbers = numbers.iloc[:, suspects(numbers.to_numpy(), y)]
    found = {name: _reason(features[name], y) for name in [*numbers, *features.columns[~numeric]]}
    reasons = {name: reason for name, reason in found.items() if reason}
    return reasons | _differences(numbers.drop(columns=list(reasons), errors="ignore"), y)


def suspects(numbers: Array, y: Outcome) -> Integers:
    """Of thousands of genes, the few worth a full test: a look at some rows finds any near copy of the outcome."""
    if numbers.shape[1] <= _NARROW:
        return np.arange(numbers.shape[1])
    events, others = (_spread(np.flatnonzero(part), _SCREENED_ROWS // 2) for part in (y.event, ~y.event))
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


def _reason(column: pd.Series, y: Outcome) -> str | None:
    present = column.notna().to_numpy()
    codes = pd.factorize(column)[0] + 1
    values = column.to_numpy(float) if column.dtype.kind in "iuf" else None
    times = [y.left, y.right] if y.has_intervals else [y.left]
    if values is not None and any(_equals(values, time) or _follows(values, time, y.event) for time in times):
        return "restates the time"
    if _decides(present, y.event) or _only_with_events(present, y.event) or _only_with_events(~present, y.event):
        return "filled or empty according to the event"
    if _follows(present.astype(float), y.midpoint, y.event):
        return "filled or empty according to the time"
    if codes.max() <= _MOST_LEVELS and _decides(codes[present], y.event[present]):
        return "restates the event"
    if values is not None and _in_step(values, y.event.astype(float)):
        return "restates the event"
    if values is None and codes.max() <= _MOST_LEVELS and present.any():
        by_time = pd.Series(y.midpoint).groupby(codes).transform("mean").where(present).to_numpy()
        if _follows(by_time, y.midpoint, y.event):
            return "restates the time"
    return None


def _equals(values: Floats, time: Floats) -> bool:
    """Is it the time, in any unit, for a good share of rows? Time to recurrence is, in those who had none."""
    rows = np.isfinite(values) & np.isfinite(time) & (time > 0)
    if rows.sum() < _FEWEST_ROWS:
        return False
    values = values[rows]
    time = time[rows]
    ratios = np.unique(_UNIT_RATIOS)[:, None]
    same, by_chance = (
        (np.abs(values / (ratios * other) - 1) < 0.002).mean(axis=1) for other in (time, np.roll(time, len(time) // 2))
    )
    best = same.argmax()
    return same[best] >= max(0.25, 6 / len(time), min(10 * by_chance[best], 0.95)) and by_chance[best] < 0.5


def _follows(values: Floats, time: Floats, event: Flags) -> bool:
    """Only events count: among the censored, an honest year of entry does fix the time."""
    return _in_step(values[event], time[event])


def _in_step(a: Floats, b: Floats) -> bool:
    """Do nearly all pairs of rows that differ in both stand in the same order, or all in the opposite?"""
    rows = _spread(np.flatnonzero(np.isfinite(a) & np.isfinite(b)), _MOST_PAIRED_ROWS)
    if len(rows) < _FEWEST_ROWS:
        return False
    a = a[rows]
    b = b[rows]
    above = a[:, None] > a
    agree = (above & (b[:, None] > b)).sum()
    disagree = (above & (b[:, None] < b)).sum()
    return abs(agree - disagree) > _CERTAIN * (agree + disagree) and stats.kendalltau(a, b).pvalue < _CHANCE


def _decides(codes: Array, event: Flags) -> bool:
    """Does each level's commoner status get nearly all events right, and nearly all the others?"""
    events, others = (np.bincount(codes[rows].astype(int), minlength=_MOST_LEVELS + 1) for rows in (event, ~event))
    called = events > others
    if not events.any() or not others.any() or (events + others > 0).sum() > len(codes) / 5:
        return False
    is_right = min(events[called].sum() / events.sum(), others[~called].sum() / others.sum()) >= _CERTAIN
    return is_right and special.comb(len(codes), events.sum()) > 2.0 ** (events + others > 0).sum() / _CHANCE


def _only_with_events(rows: Flags, event: Flags) -> bool:
    """As a cause of death is: recorded for many of the dead, and for none of the living."""
    both = (rows & event).sum()
    if both < 0.2 * event.sum() or (rows & ~event).sum() > 0.01 * min(both, (~event).sum()):
        return False
    return stats.hypergeom.sf(both - 1, len(event), event.sum(), rows.sum()) < _CHANCE


def _differences(numbers: pd.DataFrame, y: Outcome) -> dict[str, str]:
    """An age at death is no copy of the time, but less the age at diagnosis it is."""
    rows = _spread(np.flatnonzero(y.event), _MOST_PAIRED_ROWS)
    values = numbers.iloc[rows].to_numpy(float)
    time = y.right[rows]
    reasons = {}
    for k, name in enumerate(numbers):
        with np.errstate(all="ignore"):
            gaps = values[:, [k]] - values
            close = _correlations(gaps, time) > 0.95
        for other in np.flatnonzero(close & ((gaps < 0).mean(axis=0) < 0.02)):
            if _in_step(gaps[:, other], time):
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


def _spread(rows: Array, most: int) -> Array:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
