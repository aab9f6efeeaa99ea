"""Subjects with their visits, and what was known of them at any time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import InputError, listed
from survtrack.core.history import HISTORY, LANDMARK, Past, Visits, at_baseline


@dataclass(frozen=True, eq=False)
class Followed:
    """`fixed` has a row for each subject, with the columns that do not change. `visits` numbers subjects by it."""

    fixed: pd.DataFrame
    visits: Visits

    def __post_init__(self) -> None:
        made = [LANDMARK, HISTORY, *map(at_baseline, self.markers)]
        if taken := [name for name in made if name in self.fixed or name in self.markers]:
            raise InputError(f"Column {listed(taken)} has the name of one that landmarking makes. Rename it.")

    @property
    def markers(self) -> list[str]:
        return self.visits.values.columns.tolist()

    @cached_property
    def first_times(self) -> Floats:
        """Of each subject's first visit, or infinite if there is none."""
        first = np.full(len(self.fixed), np.inf)
        np.minimum.at(first, self.visits.subjects, self.visits.times)
        return first

    def at(self, subjects: Integers, times: Floats) -> pd.DataFrame:
        """The landmark table: a row for each of these subjects and times, from the visits up to that time alone."""
        starts = np.searchsorted(self.visits.subjects, subjects)
        stops = self._stops(subjects, times)
        # Baseline is time 0, or the first visit if that is later.
        baseline_stops = self._stops(subjects, np.minimum(times, np.maximum(self.first_times[subjects], 0.0)))
        first = self._latest(starts, baseline_stops).rename(columns=at_baseline)
        pasts = [Past(self.visits, *ends) for ends in zip(starts.tolist(), stops.tolist(), strict=True)]
        timing = pd.DataFrame({LANDMARK: times, HISTORY: pd.Series(pasts, dtype=object)})
        fixed = self.fixed.iloc[subjects].reset_index(drop=True)
        return pd.concat([fixed, self._latest(starts, stops), first, timing], axis=1)

    def everyone_at(self, time: float) -> pd.DataFrame:
        return self.at(np.arange(len(self.fixed)), np.full(len(self.fixed), time))

    def last_values(self, subjects: Integers, times: Floats) -> pd.DataFrame:
        """Of each marker, carried forward."""
        return self._latest(np.searchsorted(self.visits.subjects, subjects), self._stops(subjects, times))

    def _stops(self, subjects: Integers, times: Floats) -> Integers:
        """The row of `visits` after the subject's last one at or before the time."""
        # Complex numbers sort by their real part, and then by the other.
        return np.searchsorted(self.visits.subjects + 1j * self.visits.times, subjects + 1j * times, side="right")

    def _latest(self, starts: Integers, stops: Integers) -> pd.DataFrame:
        columns = {}
        for name, column in self.visits.values.items():
            known = np.append(-1, np.flatnonzero(column.notna()))
            last = known[np.searchsorted(known, stops) - 1]
            columns[name] = column.array.take(np.where(last >= starts, last, -1), allow_fill=True)
        return pd.DataFrame(columns, pd.RangeIndex(len(starts)))


def ordered_visits(subjects: Integers, times: Floats, values: pd.DataFrame) -> Visits:
    """Rows of one subject and time are one visit, with the last known value of each marker."""
    merged = values.reset_index(drop=True).groupby([subjects, times]).last()
    numbers = merged.select_dtypes(exclude="category").columns
    keys = merged.index
    return Visits(
        keys.get_level_values(0).to_numpy(np.int64),
        keys.get_level_values(1).to_numpy(float),
        merged.astype(dict.fromkeys(numbers, float)).reset_index(drop=True),
    )
