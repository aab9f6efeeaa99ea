"""Survival by group, as one table that holds no subject's own time."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import last_sound_time
from survtrack.stats.group_scores import coded_groups
from survtrack.stats.incidence import spared_band
from survtrack.stats.kaplan_meier import confidence_band, numbers_at_risk
from survtrack.stats.npmle import marginal_curve

_MOST_TICKS = 7
_POINTS_PER_TICK = 50


def group_curves(
    y: Outcome, groups: ArrayLike, end: float | None = None, weights: Floats | None = None
) -> pd.DataFrame:
    """Columns `group`, `subjects`, `time`, `survival`, `low`, `high`, `at_risk` and `is_tick`, on a fine grid.

    `is_tick` marks a few round times. A curve stops where its group's follow-up does. Interval data get the
    NPMLE, which has no band. Nor has a curve with sampling `weights`, whose counts are still of subjects.
    Where events compete, `survival` is 1 less the incidence of the event of interest. Illness-death has no band.
    """
    codes, labels = coded_groups(groups, len(y))
    times, is_tick = _grid(y.origin, last_sound_time(y) if end is None else end)
    has_band = weights is None and not y.has_intervals and y.end is None
    band = confidence_band if y.competing is None else spared_band
    tables = []
    for code, label in enumerate(labels):
        own = y[codes == code]
        own_weights = None if weights is None else weights[codes == code]
        low, high = band(own, times) if has_band else np.full((2, len(times)), np.nan)
        table = pd.DataFrame({"survival": marginal_curve(own, own_weights).survival(times), "low": low, "high": high})
        table[(times > own.follow_up) & (table["survival"] > 0)] = np.nan
        head = pd.DataFrame({"group": str(label), "subjects": len(own), "time": times})
        tables.append(head.join(table).assign(at_risk=numbers_at_risk(own, times), is_tick=is_tick))
    return pd.concat(tables, ignore_index=True)


def round_times(start: float, end: float, most: int = _MOST_TICKS) -> Floats:
    """The multiples, from `start` to `end`, of the smallest round step that spans them in `most` steps."""
    power = 10.0 ** math.floor(math.log10((end - start) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= end - start)
    return np.round(np.arange(math.ceil(start / step), math.floor(end / step + 1e-9) + 1) * step, 12)


def _grid(start: float, end: float) -> tuple[Floats, np.ndarray]:
    ticks = round_times(start, end)
    times = np.union1d(np.round(np.linspace(start, end, _MOST_TICKS * _POINTS_PER_TICK), 12), ticks)
    return times, np.isin(times, ticks)
