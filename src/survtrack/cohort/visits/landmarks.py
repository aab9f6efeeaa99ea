"""Landmarking: from a cohort with visits to a cohort with a row for each subject and time of prediction."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.recipe import Recipe, VisitRecipe
from survtrack.cohort.visits import schedule
from survtrack.cohort.visits.followed import Followed
from survtrack.core.arrays import Floats, Integers
from survtrack.core.cache import fingerprint
from survtrack.core.errors import InputError, listed
from survtrack.core.history import LANDMARK, Visits
from survtrack.core.outcome import Outcome
from survtrack.core.splits import group_codes
from survtrack.files.table import Step


@dataclass(frozen=True, eq=False, kw_only=True)
class LandmarkCohort(Cohort):
    """Its outcome counts from each row's landmark. `whole` has a row for each subject, and `origins` each row's in it.

    `followed` has those subjects' visits before their event or the end of their follow-up.
    """

    whole: Cohort
    followed: Followed
    origins: Integers
    window: float
    reading: VisitRecipe

    @property
    def landmarks(self) -> Floats:
        return self.features[LANDMARK].to_numpy(float)

    @property
    def at_baseline(self) -> Cohort:
        return self.whole

    @cached_property
    def fingerprint(self) -> str:
        visits = self.followed.visits
        values = pd.util.hash_pandas_object(visits.values, index=False).to_numpy()
        schedule = [self.followed.markers, self.window]
        return fingerprint(self.whole.fingerprint, schedule, self.landmarks, visits.subjects, visits.times, values)


def landmarked(cohort: Cohort, visits: Visits, reading: VisitRecipe, needs_visit: bool = False) -> LandmarkCohort:
    """`reading` has any landmarks and window that were asked for. `needs_visit` leaves out rows before the first."""
    y = cohort.outcome
    notes = list(cohort.notes)
    visits = _during_follow_up(visits, y, notes)
    followed = Followed(cohort.features.drop(columns=visits.values.columns, errors="ignore"), visits)
    window = reading.window or schedule.default_window(y, reading.landmarks)
    times = sorted(set(reading.landmarks)) or schedule.default_landmarks(y, window, visits.times.max())
    is_at_risk = np.column_stack([schedule.is_at_risk(y, time) for time in times])
    if needs_visit:
        is_at_risk &= followed.first_times[:, None] <= times
    for time, members in zip(times, is_at_risk.T, strict=True):
        if problem := schedule.fault(y[members], time, window):
            raise InputError(problem)
    origins, places = np.nonzero(is_at_risk)
    landmarks = np.array(times, float)[places]
    settled = reading.model_copy(
        update={"markers": followed.markers, "landmarks": times, "window": window, "unit": y.unit}
    )
    notes += _described(reading, settled, len(origins), visits)
    count = int(is_at_risk.any(axis=1).sum())
    never = [Step("Subjects at risk at no landmark", count, len(y) - count)] if count < len(y) else []
    return LandmarkCohort(
        ids=cohort.ids[origins],
        features=followed.at(origins, landmarks),
        outcome=schedule.from_landmarks(y[origins], landmarks, window),
        groups=group_codes(len(cohort), cohort.groups)[origins],
        omics=cohort.omics,
        blocks=cohort.blocks,
        parts=cohort.parts,
        id_column=cohort.id_column,
        notes=tuple(notes),
        flow=(*cohort.flow, *never),
        left_out=cohort.left_out,
        recipe=(cohort.recipe or Recipe()).model_copy(update={"visits": settled}),
        weights=cohort.weights_of(origins),
        subjects=origins,
        whole=replace(cohort, features=_at_entry(cohort, followed)),
        followed=followed,
        origins=origins,
        window=window,
        reading=settled,
    )


def _at_entry(cohort: Cohort, followed: Followed) -> pd.DataFrame:
    known = followed.last_values(np.arange(len(cohort)), cohort.outcome.entries)
    return pd.concat([followed.fixed, known], axis=1)


def _during_follow_up(visits: Visits, y: Outcome, notes: list[str]) -> Visits:
    """A visit at the time of the event may only have been made because of it."""
    is_late = visits.times >= y.undiagnosed_until[visits.subjects]
    is_beyond_all = visits.times > 2 * y.follow_up
    if is_late.all() or is_beyond_all.mean() > 0.25 or 0 < visits.times.max() < y.follow_up / 300:
        raise InputError(
            f"The visits are at times from {visits.times.min():g} to {visits.times.max():g}, and follow-up ends at "
            f"{y.follow_up:g}. Write --visit-time on the outcome's clock, in its unit."
        )
    if is_late.any():
        notes.append(f"Visits at or after a subject's event or end of follow-up, and not used: {is_late.sum():,}.")
    return visits[~is_late]


def _described(asked: VisitRecipe, settled: VisitRecipe, rows: int, visits: Visits) -> list[str]:
    unit = f" {settled.unit}" if settled.unit else ""
    times = listed((f"{time:g}" for time in settled.landmarks), 12)
    notes = [
        f"Markers, from {len(visits):,} visits: {listed(settled.markers, 30)}.",
        f"Predictions are made at landmark {times}{unit}, for the {settled.window:g}{unit} that follow. Each subject "
        f"has a row, and any event is counted, at every landmark at which they are at risk: {rows:,} rows.",
    ]
    if chosen := [f"--{name}" for name in ("landmarks", "window") if not getattr(asked, name)]:
        notes.append(f"These times were chosen to suit the follow-up. Set your own with {' and '.join(chosen)}.")
    return notes
