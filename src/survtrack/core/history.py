"""What was measured at visits, and the part of it that a row of a landmark table may read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers

# Columns of a landmark table. Each marker has two more: its last value under its own name, and `at_baseline`.
LANDMARK = "landmark"
HISTORY = "visits so far"


def at_baseline(marker: str) -> str:
    return f"{marker} at baseline"


@dataclass(frozen=True, eq=False)
class Visits:
    """A row for each visit, in the order of `subjects` and then of `times`. `values` has a column for each marker."""

    subjects: Integers
    times: Floats
    values: pd.DataFrame

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.subjects[rows], self.times[rows], self.values.iloc[rows].reset_index(drop=True))


@dataclass(frozen=True, eq=False, slots=True)
class Past:
    """A cell of the column HISTORY: one subject's visits up to a landmark, as rows `start` to `stop` of `visits`."""

    visits: Visits
    start: int
    stop: int

    def __repr__(self) -> str:
        return f"{self.stop - self.start} visits"


@dataclass(frozen=True, eq=False)
class Pasts:
    """A column of `Past` cells, as arrays. `rows` says for each of the `places` in `visits` whose it is."""

    visits: Visits
    rows: Integers
    places: Integers
    count: int

    @classmethod
    def of(cls, column: pd.Series, once_a_subject: bool = False) -> Self:
        """With `once_a_subject`, only the longest of each subject's pasts is kept."""
        cells = column.tolist()
        sources = list(dict.fromkeys(cell.visits for cell in cells))
        offsets = dict(zip(sources, np.cumsum([0, *map(len, sources)]).tolist(), strict=False))
        starts = np.array([offsets[cell.visits] + cell.start for cell in cells], np.int64)
        lengths = np.array([cell.stop - cell.start for cell in cells], np.int64)
        if once_a_subject:
            longest = pd.Series(lengths).groupby(starts).max()
            starts = longest.index.to_numpy()
            lengths = longest.to_numpy()
        rows = np.repeat(np.arange(len(starts)), lengths)
        within = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        return cls(_joined(sources), rows, starts[rows] + within, len(starts))

    def measured(self, marker: str) -> Measurements:
        values = self.visits.values[marker].to_numpy(float)[self.places]
        is_known = ~np.isnan(values)
        return Measurements(self.rows[is_known], self.visits.times[self.places[is_known]], values[is_known], self.count)

    def last_time(self, marker: str | None = None) -> Floats:
        """For each row, when the marker was last measured, or with none when the last visit was."""
        is_known = slice(None) if marker is None else self.visits.values[marker].notna().to_numpy()[self.places]
        latest = np.full(self.count, np.nan)
        np.fmax.at(latest, self.rows[is_known], self.visits.times[self.places[is_known]])
        return latest


@dataclass(frozen=True, eq=False)
class Measurements:
    """One marker's known values, in the order of `rows`, of which there are `count`, and then of `times`."""

    rows: Integers
    times: Floats
    values: Floats
    count: int

    def total(self, terms: Floats) -> Floats:
        """The sum for each row."""
        return np.bincount(self.rows, terms, self.count).astype(float, copy=False)

    def change(self) -> Floats:
        """For each row, its last value less its first."""
        firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        lasts = np.flatnonzero(np.diff(self.rows, append=self.count))
        change = np.full(self.count, np.nan)
        change[self.rows[firsts]] = self.values[lasts] - self.values[firsts]
        return change


def _joined(sources: list[Visits]) -> Visits:
    """Rows of several landmark tables may have been put together."""
    if len(sources) == 1:
        return sources[0]
    subjects = np.concatenate([source.subjects for source in sources])
    times = np.concatenate([source.times for source in sources])
    return Visits(subjects, times, pd.concat([source.values for source in sources], ignore_index=True))
