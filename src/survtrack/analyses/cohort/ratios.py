"""From a regression's coefficients to a table of hazard ratios, and when such a table may be given."""

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.core.arrays import Flags, Floats, Integers
from survtrack.core.privacy import is_few
from survtrack.core.training import Features
from survtrack.stats.imputation import Pooled

MOST_COLUMNS_UNASKED = 40
EVENTS_PER_TERM = 3


def ratio_table(pooled: Pooled, scales: Floats, is_stabilised: Flags) -> pd.DataFrame:
    """A row for each prepared column. `pooled` is in the user's units."""
    # A round step near the column's spread, so that its ratio neither hugs 1 nor explodes.
    step = 10 ** np.round(np.log10(scales))
    log_ratio = pooled.estimates * step
    margin = stats.t.isf(0.025, pooled.freedom) * pooled.errors * step
    table = pd.DataFrame(
        {
            "hazard_ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - margin),
            "high": np.exp(log_ratio + margin),
            "p": 2 * stats.t.sf(np.abs(pooled.estimates) / pooled.errors, pooled.freedom),
        }
    )
    table[is_stabilised] = np.nan
    return table.assign(per=step)


def has_too_few_events(features: Features, happened: Flags, notes: list[str]) -> bool:
    """If so, the user is told."""
    n_terms = len(features.names)
    events = happened.sum()
    if 0 < EVENTS_PER_TERM * n_terms <= events:
        return False
    notes.append(f"Hazard ratios are left out: {events} events for {n_terms} terms.")
    return True


def sets_few_apart(features: Features, subjects: Integers) -> Flags:
    """For each term. The ratio of a flag that few subjects have would tell of their outcomes."""
    return np.array([is_few(subjects[term != np.median(term)]) for term in features.values.T])
