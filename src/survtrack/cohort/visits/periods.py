"""A cohort's visits as start-stop rows."""

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.visits.landmarks import LandmarkCohort
from survtrack.core.outcome import Outcome
from survtrack.core.splits import group_codes


def as_periods(cohort: Cohort) -> Cohort:
    """A row from entry and from each later visit, with the markers' last values. Competing events are censored."""
    if not isinstance(cohort, LandmarkCohort):
        return cohort
    whole = cohort.whole
    y = whole.outcome
    visits = cohort.followed.visits
    is_later = visits.times > y.entries[visits.subjects]
    subjects = np.append(np.arange(len(y)), visits.subjects[is_later])
    starts = np.append(y.entries, visits.times[is_later])
    order = np.lexsort((starts, subjects))
    subjects = subjects[order]
    starts = starts[order]
    is_last = np.diff(subjects, append=len(y)) > 0
    stops = np.where(is_last, y.left[subjects], np.roll(starts, -1))
    fixed = cohort.followed.fixed.drop(columns=list(cohort.omics)).iloc[subjects].reset_index(drop=True)
    return Cohort(
        ids=whole.ids[subjects],
        features=pd.concat([fixed, cohort.followed.last_values(subjects, starts)], axis=1),
        outcome=Outcome.right_censored(stops, is_last & y.event[subjects], starts, y.unit),
        groups=group_codes(len(whole), whole.groups)[subjects],
        weights=whole.weights_of(subjects),
        subjects=subjects,
        has_periods=True,
    )
