"""The part of a subject's page that needs their visits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survtrack.cohort.recipe import VisitRecipe
from survtrack.cohort.visits.followed import Followed
from survtrack.cohort.visits.landmarks import LandmarkCohort
from survtrack.cohort.visits.schedule import is_at_risk
from survtrack.compose.gate.gate import Gate
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.history import Visits


@dataclass(frozen=True, eq=False)
class SubjectHistory:
    """One of the `followed` subjects, as known at the time `now`."""

    followed: Followed
    subject: int
    now: float
    reading: VisitRecipe

    @classmethod
    def in_study(cls, cohort: LandmarkCohort, row: int, given: float | None) -> Self:
        """By default, at the last landmark at which the subject of that row was at risk."""
        subject = int(cohort.origins[row])
        now = float(cohort.landmarks[cohort.origins == subject].max()) if given is None else given
        cohort.reading.check_landmark(now)
        if not is_at_risk(cohort.whole.outcome, now)[subject]:
            raise InputError(f"Subject {cohort.ids[row]} was not at risk at time {now:g}. Give another --given.")
        return cls(cohort.followed, subject, now, cohort.reading)

    @classmethod
    def of_new(cls, followed: Followed, subject: int, given: float | None, reading: VisitRecipe) -> Self:
        """By default, at the subject's last visit."""
        last_visit = followed.visits.times[followed.visits.subjects == subject].max(initial=0.0)
        now = float(last_visit) if given is None else given
        reading.check_landmark(now)
        return cls(followed, subject, now, reading)

    @property
    def visits(self) -> Visits:
        every = self.followed.visits
        return every[(every.subjects == self.subject) & (every.times <= self.now)]

    def row(self) -> pd.DataFrame:
        return self.followed.at(np.array([self.subject]), np.array([self.now]))

    def risks(self, model: Pipeline, gate: Gate, horizon: float) -> pd.Series:
        """Within `horizon` of each visit at which the model can predict, and of `now`."""
        risks = {}
        for time in np.union1d(self.visits.times, self.now).tolist():
            if self.reading.covers(time):
                # One row at a time, since the gate would judge several as a cohort.
                admitted = gate.admit(self.followed.at(np.array([self.subject]), np.array([time])))
                if admitted.is_usable[0]:
                    risks[time] = 1 - model.spared(admitted.features, np.array([horizon]))[0, 0]
        return pd.Series(risks)
